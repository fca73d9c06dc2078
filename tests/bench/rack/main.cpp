// One campaign, with its folder, on a rack of reference rigs in simulated time. Prints a JSON object.
//
// bench-rack SUBJECT BOARDS SECONDS SEED GOAL: stops at GOAL edges. With a goal of 0 nothing is scored,
// so that CPU time and memory are those of the campaign and of the simulation alone.
#include <fmt/core.h>
#include <sys/resource.h>

#include <ctime>
#include <list>

#include "host/campaign/campaign.hpp"
#include "tests/bench/search/subject.hpp"
#include "tests/sim/simulated_board.hpp"

int main(int argc, char** argv) {
  using namespace feeler;
  if (argc != 6) return 2;
  const Path folder = argv[1];
  const std::size_t count = std::stoul(argv[2]);
  const std::uint64_t seed = std::stoul(argv[4]);
  const std::size_t goal = std::stoul(argv[5]);
  bench::Subject subject(folder, false, bench::Flaw::none, seed);
  const auto plain =
      reinterpret_cast<decltype(&feeler_target)>(bench::find_symbol(folder / "plain.so", "feeler_target"));

  SimulatedClock clock;
  std::list<SimulatedBoard> boards;
  const TemporaryFolder scratch;
  CampaignStore store(scratch / "campaign");
  Campaign campaign(clock, store,
                    {.search = {.alphabet = "printable", .seed = seed, .max_len = 200},
                     .limits = {.time = parse_duration(argv[3], "SECONDS")}});
  const auto run = [&](SimulatedBoard& board, const std::uint8_t* data, std::size_t size) {
    if (goal == 0) {
      feeler_verdict verdict = plain(data, size);
      verdict.flags &= ~FEELER_HAS_DETAIL;
      return verdict;
    }
    if (subject.edges() >= goal) campaign.stop();
    return subject.run(view_of(data, size), board.now() - Time());
  };
  while (boards.size() < count) {
    DeviceConfig config = boards.emplace_back(clock, Rig{}, SimulatedTarget{.run = run}).device_config();
    config.name = std::to_string(boards.size());
    campaign.add_board(std::move(config));
  }
  campaign.run();

  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print(R"({{"runs":{},"cpu":{:.3f},"peak_mb":{},{}}})"
             "\n",
             campaign.status().run_executions, static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
             usage.ru_maxrss / 1024, subject.report(clock.now() - Time()));
}
