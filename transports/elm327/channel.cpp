#include "transports/elm327/channel.hpp"

#include <fmt/core.h>

#include <utility>

#include "transports/can/isotp.hpp"
#include "transports/elm327/adapter.hpp"
#include "transports/inbox.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

using Commands = std::vector<elm327::SetUpCommand>;
using isotp::FlowControl;

/// The most data that an adapter puts in a frame of its own making.
constexpr std::size_t longest_plain_request = 7;
/// The adapter's longest wait for the bus, and time for its serial line.
constexpr Duration listening_time = 1500ms;

/// What both kinds of bus share: a set-up that is renewed when the adapter loses it, and replies.
class Elm327Channel : public Wrapper<Channel, Stream> {
 public:
  Elm327Channel(Clock& clock, std::unique_ptr<Stream> port, const Commands& bus_commands)
      : Wrapper(std::move(port)), clock_(clock), adapter_(clock, inner(), stats_.faults) {
    // No memory of the protocol, no line feeds or spaces, headers shown, and the longest fixed wait.
    commands_ = {{"ATM0", false}, {"ATL0", false}, {"ATS0", false}, {"ATH1"}, {"ATAT0", false}, {"ATSTFF"}};
    commands_.insert(commands_.end(), bus_commands.begin(), bus_commands.end());
    adapter_.set_up(commands_);
  }

  /// Two digits, and a share of each line's header.
  Duration byte_time() const override { return inner().byte_time() * 3; }

  std::string diagnosis() const final {
    if (adapter_.complaint().empty()) return unless_inner("");
    return fmt::format("The adapter said {}: check \"bus\", and its bit rate or wake-up",
                       quote(adapter_.complaint()));
  }

  bool send(ByteView message) final {
    if (message.empty() || message.size() > max_message()) return false;
    finish();
    if (!adapter_.is_set_up()) {
      adapter_.set_up(commands_);
      forget_state();
    }
    if (!transmit(message)) return false;
    stats_.sent += message.size();
    return true;
  }

  std::optional<Bytes> receive(Time deadline) final {
    const Time give_up = std::max(deadline, clock_.now()) + longest_trickle;
    while (messages_.empty() && clock_.now() < give_up && take_next(std::max(deadline, reply_due_))) {
    }
    if (messages_.empty()) {
      end_silently();
      clock_.sleep_until(deadline);
      return std::nullopt;
    }
    return counted(messages_.pop());
  }

 protected:
  virtual bool transmit(ByteView message) = 0;
  virtual void take(const std::string& line) = 0;
  /// A wait for a reply has ended without one.
  virtual void end_silently() = 0;
  /// The adapter has been reset.
  virtual void forget_state() = 0;

  bool take_next(Time deadline) {
    const auto line = adapter_.next_data(deadline);
    if (line) take(*line);
    return line.has_value();
  }

  void finish() {
    adapter_.finish();
    while (take_next(Time{})) {
    }
  }

  Clock& clock_;
  elm327::Adapter adapter_;
  Inbox<> messages_{stats_.faults};
  Time reply_due_;  ///< while the adapter is known to be at work, receive() waits until then

 private:
  Commands commands_;
};

/// The adapter frames short requests, and sends the flow control for long replies. It cannot send
/// long requests, so those go through it frame by frame, with its formatting off.
class CanChannel final : public Elm327Channel {
 public:
  CanChannel(Clock& clock, std::unique_ptr<Stream> port, const Elm327CanSettings& settings)
      : Elm327Channel(clock, std::move(port), commands_for(settings)), reply_id_(settings.rx.text()) {}

  std::size_t max_message() const override { return isotp::max_short_message; }

 private:
  /// The adapter's buffer holds 512 bytes, so the ECU's frames must come no faster than their lines leave.
  static std::int64_t st_min_in_ms(const Elm327CanSettings& settings) {
    const std::int64_t line_size = std::ssize(settings.rx.text()) + std::int64_t{2 * classic_frame_size + 1};
    const Duration line_time = line_size * Duration(10s) / settings.baud;
    return std::min<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(line_time).count(), 127);
  }

  static Commands commands_for(const Elm327CanSettings& settings) {
    const std::string tx = settings.tx.text();
    // ATTP only tries a protocol; ATSP would store it.
    const int protocol = 6 + (settings.tx.extended ? 1 : 0) + (settings.bitrate == 250'000 ? 2 : 0);
    Commands commands{{fmt::format("ATTP{}", protocol)}};
    if (settings.tx.extended) commands.push_back({"ATCP" + tx.substr(0, 2)});
    commands.insert(commands.end(), {{"ATSH" + tx.substr(settings.tx.extended ? 2 : 0)},
                                     {"ATCRA" + settings.rx.text(), false},
                                     {"ATFCSH" + tx, false},
                                     {fmt::format("ATFCSD3000{:02X}", st_min_in_ms(settings)), false},
                                     {"ATFCSM1", false}});
    return commands;
  }

  bool transmit(ByteView message) override {
    drop_unfinished();
    if (message.size() > longest_plain_request) return transmit_frames(message);
    if (!set_mode("ATCAF", formats_, true) || !set_mode("ATR", listens_, true)) return false;
    adapter_.request(message);
    return true;
  }

  bool transmit_frames(ByteView message) {
    Duration gap{};
    for (isotp::Segmenter segmenter(message, {.padding = 0}); !segmenter.done();) {
      if (segmenter.needs_flow_control()) {
        const auto flow = await_flow_control();
        if (!flow) return false;
        segmenter.proceed(*flow);
        gap = flow->gap;
      }
      // A frame that is not listened after must not be interrupted: it may not have left yet.
      if (!listens_) take_next(clock_.now() + listening_time);
      finish();
      clock_.sleep_for(gap);
      const Bytes frame = segmenter.next();
      const bool answered = segmenter.done() || segmenter.needs_flow_control();
      if (!set_mode("ATCAF", formats_, false) || !set_mode("ATR", listens_, answered)) return false;
      flows_.clear();
      adapter_.request(frame);
    }
    return true;
  }

  std::optional<FlowControl> await_flow_control() {
    std::optional<FlowControl> flow;
    for (unsigned waits = 0; waits <= most_waits && (!flow || flow->status == FlowControl::Status::wait);
         ++waits) {
      const Time deadline = clock_.now() + listening_time;
      while (flows_.empty() && take_next(deadline) && clock_.now() < deadline + listening_time) {
      }
      flow = flows_.pop();
      if (!flow) {
        count_fault("missing flow control");
        return std::nullopt;
      }
    }
    if (flow->status == FlowControl::Status::proceed) return flow;
    count_fault(name_of_refusal(flow->status));
    return std::nullopt;
  }

  /// False if the adapter is not surely in that mode. One that has reset itself would take a raw
  /// frame's first byte for a service, and broadcast it.
  bool set_mode(const std::string& command, bool& mode, bool wanted) {
    if (adapter_.is_set_up() && mode != wanted && adapter_.command(command + (wanted ? "1" : "0")))
      mode = wanted;
    return adapter_.is_set_up() && mode == wanted;
  }

  void take(const std::string& line) override {
    const auto data = from_hex(std::string_view(line).substr(std::min(line.size(), reply_id_.size())));
    if (!data || data->empty() || data->size() > classic_frame_size) return count_fault("damaged frames");
    if (!line.starts_with(reply_id_)) return;
    if (const auto flow = isotp::decode_flow_control(*data, std::nullopt)) return flows_.push(*flow);
    auto step = reassembler_.feed(*data);
    if (step.fault != isotp::Fault::none) count_fault(name_of(step.fault));
    if (step.message) messages_.push(std::move(*step.message));
    if (step.advanced) reply_due_ = clock_.now() + listening_time;
    if (!reassembler_.in_progress()) reply_due_ = {};
  }

  void drop_unfinished() {
    if (reassembler_.in_progress()) count_fault(name_of(isotp::Fault::interrupted));
    reassembler_.abandon();
    reply_due_ = {};
  }

  void end_silently() override { drop_unfinished(); }
  void forget_state() override { formats_ = listens_ = true; }

  static constexpr unsigned most_waits = 32;

  std::string reply_id_;
  isotp::Reassembler reassembler_{{.max_message = longest_received}};
  Inbox<FlowControl> flows_{stats_.faults, most_waits + 1};
  bool formats_ = true, listens_ = true;
};

/// The adapter wakes the ECU by itself, at the first request after its protocol was closed.
class ElmKlineChannel final : public Elm327Channel {
 public:
  ElmKlineChannel(Clock& clock, std::unique_ptr<Stream> port, const Elm327KlineSettings& settings)
      : Elm327Channel(clock, std::move(port), commands_for(settings)), addresses_(settings.addresses) {}

  std::size_t max_message() const override { return longest_plain_request; }

 private:
  static constexpr Duration longest_idle = 5s;
  static constexpr Duration longest_wake_up = 6s;

  static Commands commands_for(const Elm327KlineSettings& settings) {
    const auto [target, source, functional] = settings.addresses;
    const bool slow = settings.init == kline::Init::slow;
    const std::string header = fmt::format("{}{:02X}{:02X}", functional ? "C1" : "81", target, source);
    // The adapter's own keep-alives are broadcasts. ATSW00 stops them, but only until the next
    // wake-up, so ATWM also makes them a "tester present" for this ECU alone.
    Commands commands{{slow ? "ATTP4" : "ATTP5"},
                      {"ATSH" + header},
                      {"ATWM" + header + "3E"},
                      {"ATSW00", false},
                      {"ATAL", false}};
    if (!slow) return commands;
    commands.push_back({fmt::format("ATIIA{:02X}", settings.init_address.value_or(target))});
    // Without this the adapter drops an ECU whose key bytes are not those of OBD.
    commands.push_back({"ATKW0", false});
    return commands;
  }

  bool transmit(ByteView message) override {
    waking_ = connection_.needs_wake_up(clock_.now());
    if (waking_ && !adapter_.command("ATPC") && !adapter_.is_set_up()) return false;
    adapter_.request(message);
    reply_due_ = waking_ ? clock_.now() + longest_wake_up : Time{};
    if (!waking_) connection_.sent(clock_.now());
    return true;
  }

  void take(const std::string& line) override {
    const auto frames = kline::decode(from_hex(line).value_or("?"));
    if (!frames) return count_fault("damaged frames");
    for (const kline::Frame& frame : *frames) {
      if (!answers(frame, addresses_)) continue;
      if (std::exchange(waking_, false) && connection_.woken(clock_.now())) ++stats_.restarts;
      connection_.received(frame.data);
      messages_.push(frame.data);
      reply_due_ = {};
    }
  }

  void end_silently() override { connection_.heard_nothing(); }
  void forget_state() override { connection_ = kline::Connection(longest_idle); }

  kline::Addresses addresses_;
  kline::Connection connection_{longest_idle};
  bool waking_ = false;
};

}  // namespace

std::unique_ptr<Channel> open_elm327(Clock& clock, std::unique_ptr<Stream> port,
                                     const Elm327CanSettings& settings) {
  return std::make_unique<CanChannel>(clock, std::move(port), settings);
}

std::unique_ptr<Channel> open_elm327(Clock& clock, std::unique_ptr<Stream> port,
                                     const Elm327KlineSettings& settings) {
  return std::make_unique<ElmKlineChannel>(clock, std::move(port), settings);
}

}  // namespace feeler
