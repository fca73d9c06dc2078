#include "host/device/exit_code/exit_code.hpp"

#include <csignal>

#include "host/device/sequential.hpp"

namespace feeler {
namespace {

constexpr Duration usual_run_timeout = 2s;
/// About what it takes to start a small program.
constexpr Duration usual_run_time = 2ms;
constexpr std::size_t longest_output = 4096;

class ProgramLink final : public Link {
 public:
  explicit ProgramLink(std::string name) : name_(std::move(name)) {}
  std::string name() const override { return name_; }

 private:
  std::string name_;
};

Fault fault_of_signal(int signal) {
  // These come from outside, as from a kernel that is short of memory, so they prove nothing until
  // they happen again.
  if (signal == SIGKILL || signal == SIGTERM) return {.cause = Fault::Cause::reboot};
  return {.cause = signal == SIGABRT ? Fault::Cause::assertion : Fault::Cause::exception,
          .status = static_cast<std::uint32_t>(signal)};
}

class ExitCodeDialect final : public SequentialDialect {
 public:
  ExitCodeDialect(RealClock& clock, const DialectServices& services, ExitCodeConfig config)
      : clock_(clock), services_(services), config_(std::move(config)) {}

  std::optional<DeviceInfo> open(Link& /*link*/, Time /*deadline*/, Incident* /*incident*/) override {
    drop_outstanding();
    // A program that cannot be started must not look like a crash at the first input.
    if (!started_ || running_) const Process trial(clock_, config_.command, config_.folder);
    started_ = true;
    running_ = false;
    return DeviceInfo{.identity = config_.command.front(),
                      .max_input = config_.max_input,
                      .reset_hook = true,
                      .costs = sequential_costs(usual_run_time, {})};
  }

  LinkError explain_silence() const override {
    return {config_.command.front() + " does not run", "run it by hand to see why"};
  }

  std::optional<Incident> probe() override { return std::nullopt; }

 private:
  std::optional<Incident> run(Answer& answer, std::size_t index) override {
    const Input input = answer.query.input(index);
    const Duration timeout = services_.timeout.value_or(usual_run_timeout * patience());
    services_.gate.pass(input);
    running_ = true;
    const CommandResult done = run_command(clock_, config_.command, timeout, config_.folder, input);
    running_ = false;

    const auto incident = [&](const Fault& fault, const std::string& what) {
      services_.log(done.errors + config_.command.front() + " " + what + "\n");
      return Incident{fault, Place{0, index}};
    };
    if (!done.end)
      return incident({.cause = Fault::Cause::silence}, "did not end in " + format_duration(timeout));
    if (done.end->signal != 0) return incident(fault_of_signal(done.end->signal), done.end->describe());

    const int status = done.end->status;
    const auto listed = config_.outcomes.find(status);
    const Outcome outcome = listed != config_.outcomes.end() ? listed->second : Outcome::incorrect;
    if (outcome == Outcome::crash) {
      return incident({.cause = Fault::Cause::assertion, .status = static_cast<std::uint32_t>(status)},
                      done.end->describe());
    }
    Result& result = answer.results[index];
    result = {.outcome = outcome, .detail = static_cast<std::uint16_t>(status)};
    const Bytes printed = done.output + done.errors;
    if (printed.empty()) return std::nullopt;
    result.reply = printed.substr(0, longest_output);
    if (outcome == Outcome::incorrect) result.offset = config_.offset.find(plain_text(printed), input, 0);
    return std::nullopt;
  }

  RealClock& clock_;
  DialectServices services_;
  ExitCodeConfig config_;
  bool started_ = false;
  bool running_ = false;  ///< still set if the last input failed to start it
};

}  // namespace

std::unique_ptr<Link> make_program_link(const CommandLine& command) {
  return std::make_unique<ProgramLink>(command.at(0));
}

std::unique_ptr<Dialect> make_exit_code_dialect(RealClock& clock, const DialectServices& services,
                                                ExitCodeConfig config) {
  return std::make_unique<ExitCodeDialect>(clock, services, std::move(config));
}

}  // namespace feeler
