// Messages are fetched by number, with no consumer, so the server keeps nothing about a host that
// could be lost or go stale.
#include "host/share/nats_journal.hpp"

#include <fmt/core.h>
#include <nats/nats.h>
#include <sys/eventfd.h>

#include <csignal>
#include <thread>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace feeler {
namespace {

constexpr std::int64_t timeout_ms = 5000;
constexpr std::size_t page_messages = 64;

template <auto destroy>
struct Destroyer {
  template <class Object>
  void operator()(Object* object) const {
    destroy(object);
  }
};
template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroyer<destroy>>;

/// libnats blocks, so its calls run on a thread that touches nothing of the tasks', while the
/// calling task waits.
void run_on_thread(RealClock& clock, const std::function<void()>& work) {
  const Descriptor done(::eventfd(0, EFD_CLOEXEC));
  if (!done) throw LinkError("too many files are open", "raise ulimit -n");
  std::exception_ptr error;
  {
    const std::jthread thread([&] {
      // The threads that libnats starts inherit this, so Ctrl-C interrupts none of their calls.
      sigset_t all;
      ::sigfillset(&all);
      ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
      try {
        work();
      } catch (...) {
        error = std::current_exception();
      }
      ::eventfd_write(done.get(), 1);
    });
    clock.wait_readable(done.get(), never);
  }
  if (error) std::rethrow_exception(error);
}

/// libnats' own account of its last error on this thread, without the place in its source.
std::string explain(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* detail = nats_GetLastError(&last);
  std::string_view text = last == status && detail != nullptr ? detail : natsStatus_GetText(status);
  if (const std::size_t end = text.find("): "); text.starts_with('(') && end != std::string::npos)
    text.remove_prefix(end + 3);
  return escape(text.empty() ? natsStatus_GetText(status) : text);
}

class NatsJournal final : public Journal {
 public:
  NatsJournal(RealClock& clock, ShareAddress address) : clock_(clock), address_(std::move(address)) {}

  std::string name() const override { return address_.describe(); }

  Page read() override {
    Page page;
    connected([&] { page = read_page(); });
    return page;
  }

  void append(const Bytes& message) override {
    connected([&] {
      // If only the acknowledgement was lost, the server drops the repeat.
      const std::string id = fmt::format("{:016x}", stable_hash(message));
      jsPubOptions options;
      jsPubOptions_Init(&options);
      options.MsgId = id.c_str();
      check(js_Publish(nullptr, context_.get(), subject_.c_str(), message.data(),
                       static_cast<int>(message.size()), &options, nullptr));
    });
  }

 private:
  void connected(const std::function<void()>& work) {
    run_on_thread(clock_, [&] {
      try {
        if (!context_) connect();
        work();
      } catch (const Error&) {
        context_.reset();
        connection_.reset();
        throw;
      }
    });
  }

  void check(natsStatus status) const {
    if (status == NATS_OK) return;
    const std::string cause = fmt::format("{}: {}", name(), explain(status));
    switch (status) {
      case NATS_CONNECTION_AUTH_FAILED:
      case NATS_NOT_PERMITTED:
        throw UsageError(cause,
                         "check the credentials: NATS_USER and NATS_PASSWORD, NATS_TOKEN, or creds=FILE");
      case NATS_SSL_ERROR:
        throw UsageError(cause, "check ca=FILE, and cert=FILE and key=FILE if the server asks for them");
      case NATS_SECURE_CONNECTION_WANTED:
        throw UsageError(cause, "give the server a certificate, or use nats:// with no ca");
      case NATS_NO_RESPONDERS:
        throw UsageError(name() + ": the server has no JetStream", "start it with -js");
      default:
        throw LinkError(cause, "");
    }
  }

  void configure(natsOptions* options) const {
    check(natsOptions_SetURL(options, ("nats://" + address_.server).c_str()));
    check(natsOptions_SetName(options, "feeler"));
    check(natsOptions_SetTimeout(options, timeout_ms));
    check(natsOptions_SetWriteDeadline(options, timeout_ms));
    check(natsOptions_SetAllowReconnect(options, false));
    check(natsOptions_SetFailRequestsOnDisconnect(options, true));
    // The default handler writes over the status screen.
    check(natsOptions_SetErrorHandler(
        options, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr));
    if (!address_.user.empty())
      check(natsOptions_SetUserInfo(options, address_.user.c_str(), address_.password.c_str()));
    if (!address_.token.empty()) check(natsOptions_SetToken(options, address_.token.c_str()));
    if (!address_.creds.empty())
      check(natsOptions_SetUserCredentialsFromFiles(options, address_.creds.c_str(), nullptr));
    if (address_.tls) check(natsOptions_SetSecure(options, true));
    if (!address_.ca.empty()) check(natsOptions_LoadCATrustedCertificates(options, address_.ca.c_str()));
    if (!address_.cert.empty())
      check(natsOptions_LoadCertificatesChain(options, address_.cert.c_str(), address_.key.c_str()));
  }

  void connect() {
    natsOptions* options = nullptr;
    check(natsOptions_Create(&options));
    const Owned<natsOptions, natsOptions_Destroy> owned(options);
    configure(options);
    natsConnection* connection = nullptr;
    const natsStatus status = natsConnection_Connect(&connection, options);
    connection_.reset(connection);
    check(status);

    jsOptions waits;
    jsOptions_Init(&waits);
    waits.Wait = timeout_ms;
    jsCtx* context = nullptr;
    check(natsConnection_JetStream(&context, connection, &waits));
    context_.reset(context);
    is_new_connection_ = true;
  }

  Owned<jsStreamInfo, jsStreamInfo_Destroy> find_or_make_stream() {
    jsStreamInfo* info = nullptr;
    natsStatus status = js_GetStreamInfo(&info, context_.get(), stream_.c_str(), nullptr, nullptr);
    if (status == NATS_NOT_FOUND) {
      jsStreamConfig config;
      jsStreamConfig_Init(&config);
      const char* subject = subject_.c_str();
      config.Name = stream_.c_str();
      config.Subjects = &subject;
      config.SubjectsLen = 1;
      config.Storage = js_FileStorage;
      config.MaxBytes = address_.max_bytes.value_or(config.MaxBytes);
      // Hosts publish again whatever the stream lacks, so dropping old messages would never end.
      config.Discard = js_DiscardNew;
      jsErrCode refusal = JSStreamCreateErr;
      status = js_AddStream(&info, context_.get(), &config, nullptr, &refusal);
      if (refusal == JSStreamMaxBytesRequiredErr) {
        throw UsageError(name() + ": the account requires a size limit on each stream",
                         "add one to the URL, as in ?max_bytes=1000000000");
      }
    }
    check(status);
    return Owned<jsStreamInfo, jsStreamInfo_Destroy>(info);
  }

  /// Nothing if it has been deleted.
  std::optional<Bytes> fetch(std::uint64_t number) {
    natsMsg* message = nullptr;
    const natsStatus status = js_GetMsg(&message, context_.get(), stream_.c_str(), number, nullptr, nullptr);
    if (status == NATS_NOT_FOUND) return std::nullopt;
    check(status);
    const Owned<natsMsg, natsMsg_Destroy> owned(message);
    const auto size = static_cast<std::size_t>(natsMsg_GetDataLength(message));
    return size == 0 ? Bytes() : Bytes(natsMsg_GetData(message), size);
  }

  Page read_page() {
    const auto info = find_or_make_stream();
    // While we were away, the server may have lost its last messages, or all, and taken others.
    const bool is_intact = last_read_ && (!is_new_connection_ || fetch(next_ - 1) == last_read_);
    Page page{.is_first = !is_intact || next_ > info->State.LastSeq + 1 || next_ <= info->State.FirstSeq};
    std::uint64_t next = page.is_first ? std::max<std::uint64_t>(info->State.FirstSeq, 1) : next_;
    std::optional<Bytes> last = page.is_first ? std::nullopt : last_read_;
    for (; next <= info->State.LastSeq && page.messages.size() < page_messages; ++next) {
      if (auto message = fetch(next)) last = page.messages.emplace_back(std::move(*message));
    }
    page.is_last = next > info->State.LastSeq;
    next_ = next;
    last_read_ = std::move(last);
    is_new_connection_ = false;
    return page;
  }

  RealClock& clock_;
  ShareAddress address_;
  std::string stream_ = "FEELER_" + address_.campaign;
  std::string subject_ = "feeler." + address_.campaign;
  Owned<natsConnection, natsConnection_Destroy> connection_;
  Owned<jsCtx, jsCtx_Destroy> context_;
  bool is_new_connection_ = false;
  std::uint64_t next_ = 1;
  std::optional<Bytes> last_read_;
};

}  // namespace

std::unique_ptr<Journal> make_nats_journal(RealClock& clock, ShareAddress address) {
  return std::make_unique<NatsJournal>(clock, std::move(address));
}

}  // namespace feeler
