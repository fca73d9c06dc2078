// One campaign on the reference rig, in simulated time. It prints a JSON object.
//
//   bench-sequences bootloader|LIBRARY sequences|single SEED SECONDS [WORK-TO-LEAVE-OUT...]
#include <dlfcn.h>
#include <fmt/format.h>

#include "host/campaign/campaign.hpp"
#include "tests/rigs/simulated_bootloader.hpp"

namespace feeler::bench {
namespace {

constexpr std::size_t planted_bugs = 4;

/// The device's time in the target. A call is part of a set-up unless a reset comes next.
struct Usage {
  static inline Duration busy{}, in_setup{}, last_call{};
  static inline void (*reset)() = nullptr;

  static SimulatedTarget measuring(SimulatedTarget target, const Rig& rig) {
    reset = std::exchange(target.reset, [] { last_call = {}, reset(); });
    target.run = [run = target.run, rig](SimulatedBoard& board, const std::uint8_t* data, std::size_t size) {
      in_setup += std::exchange(last_call, rig.per_execution + rig.per_input_byte * static_cast<long>(size));
      busy += last_call;
      return run(board, data, size);
    };
    return target;
  }
};

template <class Function>
Function* function_in(void* library, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(library, name));
}

SimulatedTarget target_in(void* library) {
  const auto run = function_in<decltype(feeler_target)>(library, "feeler_target");
  return {
      .run = [run](SimulatedBoard&, const std::uint8_t* data, std::size_t size) { return run(data, size); },
      .reset = function_in<void()>(library, "feeler_reset"),
      .cycles = function_in<std::uint32_t()>(library, "feeler_cycles"),
      .stateful = true,
      .setup_size = 1024,
      .reply = function_in<decltype(feeler_reply)>(library, "feeler_reply")};
}

void run(const std::vector<std::string>& arguments) {
  void* library = arguments[0] == "bootloader" ? nullptr : ::dlopen(arguments[0].c_str(), RTLD_NOW);
  if (library == nullptr && arguments[0] != "bootloader") throw UsageError(::dlerror(), "");
  Rig rig;
  SimulatedTarget target =
      Usage::measuring(library != nullptr ? target_in(library) : test::simulated_bootloader(), rig);
  if (arguments[1] == "single") {
    rig.assist = 1024;
    target.stateful = false;
    target.setup_size = 0;
  }

  CampaignOptions options;
  options.search.seed = std::stoull(arguments[2]);
  options.limits.time = std::chrono::seconds(std::stol(arguments[3]));
  options.limits.findings = planted_bugs;
  options.adjust = [&](SearchOptions& search) {
    search.without.assign(arguments.begin() + 4, arguments.end());
  };
  std::vector<std::string> bugs;
  options.on_finding = [&](const StoredFinding& stored) {
    const Finding& finding = stored.finding;
    if (!finding.confirmed) return;
    bugs.push_back(fmt::format(R"("{}":{{"seconds":{:.1f},"messages":{}}})",
                               finding.fault.pc.value_or(0) / test::bootloader_bug_spacing,
                               to_seconds(finding.found_after), finding.reproducer.messages().size()));
  };

  SimulatedClock clock;
  SimulatedBoard board(clock, rig, target);
  const TemporaryFolder scratch;
  CampaignStore store(scratch / "campaign");
  Campaign campaign(clock, store, options);
  campaign.add_board(board.device_config());
  campaign.run();
  fmt::print(
      R"({{"bugs":{{{}}},"edges":{},"calls":{},"busy":{:.3f},"in_setup":{:.3f},"states":{},"queue":{}}})"
      "\n",
      fmt::join(bugs, ","), library != nullptr ? function_in<std::size_t()>(library, "subject_edges")() : 0,
      board.executions(), to_seconds(Usage::busy) / to_seconds(clock.now() - Time()),
      to_seconds(Usage::in_setup) / to_seconds(Usage::busy),
      campaign.strategy()->learned().protocol.ways.size(), campaign.status().totals.queue);
}

}  // namespace
}  // namespace feeler::bench

int main(int count, char** words) {
  if (count < 5) return fmt::print(stderr, "run ./dev bench sequences\n"), 2;
  feeler::bench::run({words + 1, words + count});
}
