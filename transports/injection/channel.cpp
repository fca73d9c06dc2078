#include "transports/injection/channel.hpp"

#include <fmt/core.h>

#include <utility>

#include "transports/wrapper.hpp"

namespace feeler {
namespace {

constexpr Duration longest_absence = 3s;

class InjectingIsoTp final : public Wrapper<InjectingChannel, Channel> {
 public:
  InjectingIsoTp(Clock& clock, CanBus& bus, std::unique_ptr<Channel> channel, const IsoTpSettings& settings,
                 const std::shared_ptr<injection::Heartbeat>& heartbeat)
      : Wrapper(std::move(channel)), settings_(settings), player_(clock, bus, heartbeat) {
    if (heartbeat && !player_.await_heartbeat(clock.now() + longest_absence)) throw player_.explain_silence();
  }

  std::size_t max_message() const override { return inner().max_message(); }
  LinkStats stats() const override { return inner().stats(); }
  std::optional<Bytes> receive(Time deadline) override { return inner().receive(deadline); }
  bool send(ByteView message) override {
    holds_long_request_ = holds_long_request_ || message.size() >= classic_frame_size - 1;
    return inner().send(message);
  }

  Effect inject(ByteView input, Duration quiet) override {
    const injection::Script script = injection::script_of(input, settings_).value();
    if (injection::kind_of(input) == injection::Kind::raw)
      return {describe(script), script.frames.size(), player_.play(script, quiet)};

    // A stray consecutive frame could make the ECU run again what its buffer holds.
    if (std::exchange(holds_long_request_, false)) {
      inner().send(Bytes(settings_.format.frame_size, injection::filler));
      player_.play({}, quiet);
    }
    injection::Script whole = script;
    if (!script.request.empty()) {
      // Or the ECU would wait for flow control, and may hear no request meanwhile.
      const Bytes abort = encode(isotp::FlowControl{isotp::FlowControl::Status::overflow}, settings_.format);
      whole.frames.push_back({quiet, {settings_.tx, abort, settings_.fd, settings_.bit_rate_switch}});
    }
    return {describe(script), whole.frames.size(), player_.play(whole, quiet)};
  }

 private:
  IsoTpSettings settings_;
  injection::Player player_;
  bool holds_long_request_ = true;
};

class InjectingDoip final : public InjectingChannel {
 public:
  InjectingDoip(Clock& clock, std::function<std::unique_ptr<Stream>()> connect, const DoipSettings& settings)
      : clock_(clock), connect_(std::move(connect)), settings_(settings) {
    open();
  }

  std::string name() const override { return name_; }
  std::string diagnosis() const override { return channel_ ? channel_->diagnosis() : ""; }
  std::size_t max_message() const override { return settings_.max_message; }
  bool send(ByteView message) override { return channel().send(message); }
  std::optional<Bytes> receive(Time deadline) override { return channel().receive(deadline); }

  LinkStats stats() const override {
    LinkStats total = channel_ ? channel_->stats() : LinkStats();
    total.sent += stats_.sent;
    total.received += stats_.received;
    for (const auto& [cause, count] : stats_.faults) total.faults[cause] += count;
    return total;
  }

  Effect inject(ByteView input, Duration quiet) override {
    const Bytes bytes = injection::doip_bytes_of(input, settings_).value();
    channel();
    stats_ = stats();
    try {
      connection_->write(bytes);
    } catch (const LinkError&) {  // NOLINT(bugprone-empty-catch): an entity should hang up on a bad header
    }
    clock_.sleep_for(quiet);
    channel_.reset();
    reopen();
    return {fmt::format("DoIP header {}, and {} bytes", to_hex(bytes.substr(0, doip::header_size), " "),
                        bytes.size() - doip::header_size)};
  }

 private:
  Channel& channel() {
    if (!channel_) open();
    return *channel_;
  }

  void open() {
    auto connection = connect_();
    connection_ = connection.get();
    name_ = connection->name();
    channel_ = open_doip(clock_, std::move(connection), settings_);
  }

  /// An entity may need a moment to see that our address is free again.
  void reopen() {
    for (const Time deadline = clock_.now() + longest_absence;; clock_.sleep_for(50ms)) {
      try {
        return open();
      } catch (const LinkError&) {
        if (clock_.now() >= deadline) throw;
      }
    }
  }

  Clock& clock_;
  std::function<std::unique_ptr<Stream>()> connect_;
  DoipSettings settings_;
  std::string name_;
  Stream* connection_ = nullptr;  ///< the channel's
  std::unique_ptr<Channel> channel_;
};

}  // namespace

std::unique_ptr<InjectingChannel> open_injecting(Clock& clock, std::unique_ptr<CanBus> bus,
                                                 const IsoTpSettings& settings,
                                                 const std::shared_ptr<injection::Heartbeat>& heartbeat) {
  CanBus& lent = *bus;
  return std::make_unique<InjectingIsoTp>(clock, lent, open_isotp(clock, std::move(bus), settings), settings,
                                          heartbeat);
}

std::unique_ptr<InjectingChannel> open_injecting(Clock& clock,
                                                 std::function<std::unique_ptr<Stream>()> connect,
                                                 const DoipSettings& settings) {
  return std::make_unique<InjectingDoip>(clock, std::move(connect), settings);
}

}  // namespace feeler
