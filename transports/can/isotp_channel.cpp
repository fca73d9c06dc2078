#include "transports/can/isotp_channel.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "transports/inbox.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

using isotp::FlowControl;

constexpr Duration longest_bus_off = 3s;
constexpr Duration retry_pause = 1ms;
/// Enough for a frame and its flow control on the slowest bus.
constexpr Duration usual_frame_time = 30ms;
/// Bounds the work of catching up with a bus that never pauses.
constexpr unsigned most_overdue_frames = 4096;

class IsoTpChannel final : public Wrapper<Channel, CanBus> {
 public:
  IsoTpChannel(Clock& clock, std::unique_ptr<CanBus> bus, const IsoTpSettings& settings)
      : Wrapper(std::move(bus)),
        clock_(clock),
        settings_(settings),
        reassembler_({.address = settings.rx_address,
                      .block_size = settings.block_size,
                      .max_message = std::max(longest_received, settings.max_message)}) {}

  std::size_t max_message() const override { return settings_.max_message; }

  bool send(ByteView message) override {
    if (message.empty() || message.size() > max_message()) return false;
    Duration gap{};
    Time due = clock_.now() + longest_trickle + settings_.max_waits * settings_.frame_timeout;
    for (isotp::Segmenter segmenter(message, settings_.format); !segmenter.done();
         due += gap + usual_frame_time) {
      if (clock_.now() > due) {
        count_fault(name_of_refusal(FlowControl::Status::wait));
        return false;
      }
      if (segmenter.needs_flow_control()) {
        const auto flow = await_flow_control();
        if (!flow) return false;
        segmenter.proceed(*flow);
        gap = flow->gap;
      }
      // Flow control that arrives before the frame that calls for it is stale.
      gap = std::max(gap, settings_.frame_gap);
      take_frames_until(gap > 0ns ? last_sent_ + gap : Time{});
      if (!flows_.empty()) count_fault("stray flow control");
      flows_.clear();
      if (!transmit(segmenter.next())) return false;
    }
    stats_.sent += message.size();
    return true;
  }

  std::optional<Bytes> receive(Time deadline) override {
    for (unsigned overdue = 0; messages_.empty() && overdue < most_overdue_frames;) {
      const bool awaited = reassembler_.in_progress() && message_began_ <= deadline;
      if (!take_frame(awaited ? next_frame_due_ : deadline)) {
        expire_message();
        if (clock_.now() >= deadline) break;
      }
      if (!awaited && clock_.now() >= deadline) ++overdue;
    }
    if (messages_.empty()) await_bus();
    return counted(messages_.pop());
  }

 private:
  /// False at the deadline.
  bool take_frame(Time deadline) {
    const auto frame = inner().receive(deadline);
    if (frame && frame->id == settings_.rx && !frame->remote) take_data(frame->data);
    return frame.has_value();
  }

  void take_frames_until(Time until) {
    for (unsigned overdue = 0; overdue < most_overdue_frames && take_frame(until);) {
      if (clock_.now() >= until) ++overdue;
    }
    expire_message();
  }

  void take_data(ByteView data) {
    if (const auto flow = isotp::decode_flow_control(data, settings_.rx_address)) {
      return flows_.push(*flow);
    }
    const bool was_in_progress = reassembler_.in_progress();
    auto step = reassembler_.feed(data);
    if (step.fault != isotp::Fault::none) count_fault(name_of(step.fault));
    if (step.message) messages_.push(std::move(*step.message));
    if (step.reply)
      transmit(encode(FlowControl{*step.reply, settings_.block_size, settings_.st_min}, settings_.format));
    if (!step.advanced) return;
    if (!was_in_progress || step.fault == isotp::Fault::interrupted) {
      message_began_ = clock_.now();
      message_due_ = message_began_ + longest_trickle;
    }
    message_due_ += settings_.st_min + usual_frame_time;
    next_frame_due_ = std::min(message_due_, clock_.now() + settings_.frame_timeout + settings_.st_min);
  }

  void expire_message() {
    if (!reassembler_.in_progress() || clock_.now() < next_frame_due_) return;
    reassembler_.abandon();
    count_fault(name_of(isotp::Fault::interrupted));
  }

  std::optional<FlowControl> next_flow_control() {
    const Time deadline = std::max(clock_.now(), last_sent_) + settings_.frame_timeout;
    for (unsigned overdue = 0; flows_.empty() && overdue < most_overdue_frames && take_frame(deadline);) {
      if (clock_.now() >= deadline) ++overdue;
    }
    return flows_.pop();
  }

  /// Leave to send more, or nothing after counting why not.
  std::optional<FlowControl> await_flow_control() {
    auto flow = next_flow_control();
    for (unsigned waits = 0; flow && flow->status == FlowControl::Status::wait && waits < settings_.max_waits;
         ++waits) {
      flow = next_flow_control();
    }
    if (flow && flow->status == FlowControl::Status::proceed) return flow;
    count_fault(flow ? name_of_refusal(flow->status) : "missing flow control");
    return std::nullopt;
  }

  bool transmit(Bytes data) {
    const CanFrame frame{settings_.tx, std::move(data), settings_.fd, settings_.bit_rate_switch};
    await_bus();
    if (!inner().send(frame)) {
      count_fault("full transmit queue");
      const Time deadline = clock_.now() + settings_.frame_timeout;
      do {
        if (clock_.now() >= deadline) return false;
        clock_.sleep_for(retry_pause);
      } while (!inner().send(frame));
    }
    last_sent_ = std::max(clock_.now(), inner().drained_at());
    return true;
  }

  /// Frames that arrive meanwhile belong to exchanges that the outage has already broken.
  void await_bus() {
    const Time deadline = clock_.now() + longest_bus_off;
    while (inner().is_off()) {
      if (clock_.now() >= deadline) {
        throw LinkError(fmt::format("{} is bus-off", name()),
                        "check the bit rate, the wiring and the terminators, and let the interface restart "
                        "itself (restart-ms 100)");
      }
      inner().receive(clock_.now() + 10ms);
      reassembler_.abandon();
    }
  }

  Clock& clock_;
  IsoTpSettings settings_;
  isotp::Reassembler reassembler_;
  Inbox<> messages_{stats_.faults};
  Inbox<FlowControl> flows_{stats_.faults, settings_.max_waits + 1};
  Time last_sent_, message_began_, message_due_, next_frame_due_;
};

}  // namespace

std::unique_ptr<Channel> open_isotp(Clock& clock, std::unique_ptr<CanBus> bus,
                                    const IsoTpSettings& settings) {
  return std::make_unique<IsoTpChannel>(clock, std::move(bus), settings);
}

}  // namespace feeler
