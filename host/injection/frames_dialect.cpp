#include "host/injection/frames_dialect.hpp"

#include "host/device/diagnostic/pulse.hpp"
#include "host/device/sequential.hpp"

namespace feeler {
namespace {

class FramesDialect final : public SequentialDialect {
 public:
  FramesDialect(const DialectServices& services, Injections injections,
                std::shared_ptr<injection::Heartbeat> heartbeat)
      : services_(services), injections_(std::move(injections)), heartbeat_(std::move(heartbeat)) {}

  std::optional<DeviceInfo> open(Link& link, Time deadline, Incident* /*incident*/) override {
    drop_outstanding();
    player_.emplace(services_.clock, dynamic_cast<CanBus&>(link), heartbeat_);
    if (!player_->await_heartbeat(deadline)) return std::nullopt;
    DiagnosticInfo info;
    info.injection = [injections = injections_](std::uint64_t seed) { return injections.make(seed); };
    return DeviceInfo{.max_input = injection::longest_input,
                      .min_input = 1,
                      .costs = sequential_costs(*heartbeat_->timeout, link.byte_time()),
                      .diagnostics = std::move(info)};
  }

  LinkError explain_silence() const override { return player_->explain_silence(); }

  std::optional<Incident> probe() override {
    const auto fault = fault_of_pulse(player_->play({}, 0s));
    return fault ? std::optional(Incident{*fault}) : std::nullopt;
  }

 private:
  std::optional<Incident> run(Answer& answer, std::size_t index) override {
    const Input input = answer.query.input(index);
    services_.gate.pass(input);
    const injection::Script script = injection::script_of(input, injections_.can).value();
    const auto fault = fault_of_pulse(player_->play(script, 0s));
    services_.gate.wait(script.frames.size() - 1);
    if (fault)
      return Incident{.fault = *fault, .place = Place{0, index}, .evidence = describe(script) + "\n"};
    answer.results[index] = {.outcome = Outcome::unknown};
    return std::nullopt;
  }

  DialectServices services_;
  Injections injections_;
  std::shared_ptr<injection::Heartbeat> heartbeat_;
  std::optional<injection::Player> player_;
};

}  // namespace

std::unique_ptr<Dialect> make_frames_dialect(const DialectServices& services, const Injections& injections,
                                             std::shared_ptr<injection::Heartbeat> heartbeat) {
  return std::make_unique<FramesDialect>(services, injections, std::move(heartbeat));
}

}  // namespace feeler
