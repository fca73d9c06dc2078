// A simulated board with a device and a runner on it, for tests of everything above the link.
#pragma once

#include "host/triage/runner.hpp"
#include "tests/sim/simulated_board.hpp"

namespace feeler::test {

using Parser = std::function<feeler_verdict(SimulatedBoard& board, ByteView input)>;

inline SimulatedTarget target_of(const Parser& parser, std::function<void()> boot = {}) {
  return {.run = [parser](SimulatedBoard& board, const std::uint8_t* data,
                          std::size_t size) { return parser(board, view_of(data, size)); },
          .boot = std::move(boot)};
}

struct BenchTop {
  BenchTop(const Rig& rig, SimulatedTarget target, RunnerOptions options = {})
      : board(clock, rig, std::move(target)),
        device(clock, board.device_config()),
        runner(device, known, reporting(std::move(options))) {
    device.connect();
  }

  /// Runs the queries with as many in flight as the device takes, and then waits for a late death.
  std::vector<Answer> run(std::vector<Query> queries) {
    std::vector<Answer> answers;
    for (std::size_t sent = 0; answers.size() < queries.size(); answers.push_back(runner.receive())) {
      for (; sent < queries.size() && runner.has_room(); ++sent) {
        queries[sent].id = next_id++;
        runner.submit(queries[sent]);
      }
    }
    runner.settle();
    return answers;
  }

  std::vector<Finding> confirmed() const {
    std::vector<Finding> found(known.all().begin(), known.all().end());
    std::erase_if(found, [](const Finding& finding) { return !finding.confirmed; });
    return found;
  }

  SimulatedClock clock;
  SimulatedBoard board;
  Device device;
  KnownFaults known;
  std::vector<Input> culprits;
  std::uint64_t next_id = 0;
  Runner runner;

 private:
  RunnerOptions reporting(RunnerOptions options) {
    options.on_fault = [this](const FaultReport& report) {
      if (report.culprit) culprits.push_back(report.culprit->input);
    };
    return options;
  }
};

}  // namespace feeler::test
