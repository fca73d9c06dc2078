#include "transports/elm327/bus.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "transports/elm327/adapter.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

class Elm327Bus final : public Wrapper<CanBus, Stream> {
 public:
  Elm327Bus(Clock& clock, std::unique_ptr<Stream> port, const Elm327BusSettings& settings)
      : Wrapper(std::move(port)),
        clock_(clock),
        extended_(settings.extended),
        adapter_(clock, inner(), stats_.faults) {
    const int protocol = 6 + (extended_ ? 1 : 0) + (settings.bitrate == 250'000 ? 2 : 0);
    // Raw frames, with no flow control of the adapter's own. ATST counts in units of 4 ms.
    adapter_.set_up({{"ATM0", false},
                     {"ATL0", false},
                     {"ATS0", false},
                     {"ATH1"},
                     {"ATAT0", false},
                     {"ATST19"},
                     {fmt::format("ATTP{}", protocol)},
                     {"ATCAF0"},
                     {"ATCFC0", false},
                     {"ATCF" + CanId{settings.filter, extended_}.text()},
                     {"ATCM" + CanId{settings.mask, extended_}.text()}});
    adapter_.monitor();
  }

  bool send(const CanFrame& frame) override {
    if (!std::exchange(is_monitoring_, false)) await_prompt();
    adapter_.finish();
    const std::string id = frame.id.text();
    const bool addressed = (!extended_ || adapter_.command("ATCP" + id.substr(0, 2))) &&
                           adapter_.command("ATSH" + id.substr(extended_ ? 2 : 0));
    // One that has reset itself would take the frame's first byte for a service, and broadcast it.
    if (!addressed || !adapter_.is_set_up()) {
      throw LinkError(fmt::format("the adapter at {} has reset itself, or refuses the id {}", name(), id),
                      "check its power, and that it has the commands of an ELM327 v1.3 or later");
    }
    adapter_.request(frame.data);
    await_prompt();
    return true;
  }

  std::optional<CanFrame> receive(Time deadline) override {
    while (frames_.empty() && take_line(deadline)) {
    }
    if (!frames_.empty()) return frames_.pop();
    // A full buffer ends the monitoring.
    if (is_monitoring_ && !adapter_.is_busy()) adapter_.monitor();
    clock_.sleep_until(is_monitoring_ ? Time{} : deadline);
    return std::nullopt;
  }

 private:
  void await_prompt() {
    for (const Time deadline = clock_.now() + 2s; clock_.now() < deadline && take_line(deadline);) {
    }
  }

  bool take_line(Time deadline) {
    const auto line = adapter_.next_data(deadline);
    if (!line) return false;
    const std::size_t digits = std::min<std::size_t>(extended_ ? 8 : 3, line->size());
    const auto id = parse_integer("0x" + line->substr(0, digits));
    const auto data = from_hex(line->substr(digits));
    if (id && data) frames_.push({{static_cast<std::uint32_t>(*id), extended_}, *data});
    return true;
  }

  Clock& clock_;
  bool extended_;
  elm327::Adapter adapter_;
  Inbox<CanFrame> frames_{stats_.faults};
  bool is_monitoring_ = true;
};

}  // namespace

std::unique_ptr<CanBus> open_elm327_bus(Clock& clock, std::unique_ptr<Stream> port,
                                        const Elm327BusSettings& settings) {
  return std::make_unique<Elm327Bus>(clock, std::move(port), settings);
}

}  // namespace feeler
