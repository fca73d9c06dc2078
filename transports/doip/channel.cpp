#include "transports/doip/channel.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "transports/diagnosis.hpp"
#include "transports/inbox.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

using doip::Type;

enum ActivationCode : std::uint8_t { activated = 0x10, confirmation_pending = 0x11 };
constexpr Duration longest_confirmation = 10s;
constexpr Duration confirmation_pause = 500ms;
constexpr std::size_t longest_shown = 64;

struct Refusal {
  std::string_view cause, remedy;
};

Refusal activation_refusal(std::uint8_t code) {
  switch (code) {
    case 0x00:
    case 0x02:
      return {"it does not accept our address", "set \"source\" to a tester address that it knows"};
    case 0x01:
    case 0x03:
      return {"another tester is connected", "disconnect that one"};
    case 0x04:
      return {"it wants authentication", "check \"activation\" and \"activation_oem\""};
    case 0x05:
    case confirmation_pending:
      return {"it was not confirmed", "confirm it in the vehicle"};
    case 0x06:
      return {"it does not support this type", "set \"activation\""};
    case 0x07:
      return {"it wants TLS", "connect through a TLS tunnel"};
    default:
      return {"it gave a code of its maker's own", "see its manual"};
  }
}

class DoipChannel final : public Wrapper<Channel, Stream> {
 public:
  DoipChannel(Clock& clock, std::unique_ptr<Stream> connection, const DoipSettings& settings)
      : Wrapper(std::move(connection)),
        clock_(clock),
        settings_(settings),
        changed_(clock),
        reader_(clock.spawn([this] { read_forever(); })) {
    if (settings.activation) activate();
  }

  std::size_t max_message() const override { return settings_.max_message; }

  std::string diagnosis() const override {
    if (foreign_.empty()) return {};
    return fmt::format("It sent {}, which is not DoIP, so another service or TLS probably has that port",
                       quote(foreign_));
  }

  bool send(ByteView message) override {
    if (message.empty() || message.size() > max_message()) return false;
    if (failure_) throw LinkError(*failure_);
    taken_.reset();
    write(Type::diagnostic, encode(doip::Addressed{settings_.source, settings_.target, Bytes(message)}));
    stats_.sent += message.size();
    // TCP loses nothing, so an entity that says nothing has the message, and may have died of it.
    await(clock_.now() + settings_.ack_timeout, [&] { return taken_.has_value(); });
    return taken_.value_or(true);
  }

  std::optional<Bytes> receive(Time deadline) override {
    await(deadline, [&] { return !messages_.empty(); });
    return counted(messages_.pop());
  }

 private:
  void write(Type type, Bytes payload) {
    inner().write(encode(doip::Message{type, std::move(payload), settings_.version}));
  }

  /// What arrived before the connection broke still counts.
  template <class Condition>
  bool await(Time deadline, Condition condition) {
    while (!condition() && !failure_ && changed_.wait_until(deadline)) {
    }
    if (!condition() && failure_) throw LinkError(*failure_);
    return condition();
  }

  void activate() {
    const Time give_up = clock_.now() + longest_confirmation;
    for (;; clock_.sleep_for(confirmation_pause)) {
      if (activation_code_ == activated) return;
      activation_code_.reset();
      write(Type::activation_request,
            doip::activation_request(settings_.source, *settings_.activation, settings_.activation_oem));
      if (!await(clock_.now() + settings_.ack_timeout, [&] { return activation_code_.has_value(); })) {
        throw diagnosed({fmt::format("{} did not answer the DoIP routing activation", name()),
                         "check the port, or set activation = \"none\" if it wants none"},
                        *this);
      }
      if (activation_code_ == activated) return;
      if (activation_code_ != confirmation_pending || clock_.now() >= give_up) break;
    }
    const Refusal refusal = activation_refusal(*activation_code_);
    throw LinkError(fmt::format("{} refused DoIP routing with code {:#04x}: {}", name(), *activation_code_,
                                refusal.cause),
                    std::string(refusal.remedy));
  }

  void read_forever() {
    try {
      constexpr std::size_t addresses_size = 4;
      doip::Decoder decoder(addresses_size + std::max(longest_received, max_message()));
      for (;; changed_.notify()) {
        const auto skipped = decoder.skipped();
        const Bytes bytes = inner().read(never);
        if (!speaks_doip_ && foreign_.size() < longest_shown) foreign_ += bytes;
        decoder.feed(bytes);
        while (const auto message = decoder.next()) take(*message);
        if (decoder.skipped() != skipped) count_fault("damaged frames");
      }
    } catch (const LinkError& error) {
      failure_ = error;
    }
    changed_.notify();
  }

  void take(const doip::Message& message) {
    speaks_doip_ = true;
    foreign_.clear();
    const ByteView payload = message.payload;
    if (message.type == Type::alive_request) {
      write(Type::alive_response, doip::alive_response(settings_.source));
    } else if (message.type == Type::activation_response && payload.size() > 4) {
      activation_code_ = byte_at(payload, 4);
    } else if (message.type == Type::header_refusal && !payload.empty()) {
      take_header_refusal(byte_at(payload, 0));
    } else if (const auto addressed = doip::decode_addressed(payload)) {
      take_addressed(message.type, *addressed);
    }
  }

  /// Entities disagree about the addresses in an acknowledgement, so only a reply's are checked.
  void take_addressed(Type type, const doip::Addressed& payload) {
    if (type == Type::diagnostic_ack) {
      taken_ = acknowledges_ = true;
    } else if (type == Type::diagnostic_refusal) {
      take_refusal(byte_at(payload.data, 0));
    } else if (type == Type::diagnostic && payload.target == settings_.source &&
               (payload.source == settings_.target || doip::is_functional(settings_.target))) {
      if (!acknowledges_) taken_ = true;
      messages_.push(payload.data);
    }
  }

  void take_header_refusal(std::uint8_t code) {
    if (code == 0x02 || code == 0x03)
      return refused(code == 0x02 ? "messages too long for the peer" : "full gateway buffer");
    throw LinkError(fmt::format("{} rejected a DoIP header with code {:#04x}", name(), code),
                    "set \"version\" to the protocol version that it speaks");
  }

  void take_refusal(std::uint8_t code) {
    switch (code) {
      case 0x02:
        throw LinkError(fmt::format("{} does not route for the address {:#06x}", name(), settings_.source),
                        "check \"source\" and \"activation\"");
      case 0x03:
      case 0x07:
        throw LinkError(fmt::format("{} knows no ECU at {:#06x}", name(), settings_.target),
                        "set \"target\" to the ECU's logical address");
      case 0x04:
        return refused("messages too long for the peer");
      case 0x05:
        return refused("full gateway buffer");
      default:
        return refused("undelivered messages");
    }
  }

  void refused(std::string_view cause) {
    count_fault(cause);
    taken_ = false;
  }

  Clock& clock_;
  DoipSettings settings_;
  Inbox<> messages_{stats_.faults};
  std::optional<std::uint8_t> activation_code_;
  std::optional<bool> taken_;  ///< the entity's word on the last message
  bool acknowledges_ = false;  ///< until it has, a reply stands in for an acknowledgement
  bool speaks_doip_ = false;
  Bytes foreign_;  ///< what it has sent, until that holds a DoIP message
  std::optional<LinkError> failure_;
  Signal changed_;
  Task reader_;  ///< last, so that it ends first
};

}  // namespace

std::unique_ptr<Channel> open_doip(Clock& clock, std::unique_ptr<Stream> connection,
                                   const DoipSettings& settings) {
  return std::make_unique<DoipChannel>(clock, std::move(connection), settings);
}

}  // namespace feeler
