// Runs sweeps on a simulated board while everything goes wrong around it, and checks what comes of it.
#pragma once

#include "host/search/alphabet.hpp"
#include "tests/support/bench_top.hpp"

namespace feeler::test {

struct StormResult {
  std::uint64_t executions = 0, wrong_verdicts = 0;
  std::uint64_t crashes_sent = 0, crashes_missed = 0;
  std::uint64_t true_findings = 0, false_findings = 0;
  std::uint64_t upsets = 0;  ///< stalls, disconnections and reboots
  std::uint64_t link_faults = 0;
};

/// An input that holds "!!" crashes, at an address that depends on the byte after it.
inline std::optional<std::uint32_t> planted_crash(ByteView input) {
  const std::size_t at = input.find("!!");
  if (at == ByteView::npos || at + 2 == input.size()) return std::nullopt;
  return 0x1000 + 0x100 * (byte_at(input, at + 2) % 4U);
}

inline bool is_accepted(ByteView input) { return stable_hash(input) % 16 == 0; }

inline void upset(BenchTop& top, Random& random) {
  const Duration length = from_seconds(3 * random.fraction());
  const std::size_t kind = random.below(3);
  if (kind == 0) top.board.stall(length);
  if (kind == 1) top.board.disconnect(length);
  if (kind == 2) top.board.reboot();
}

inline StormResult run_fault_storm(std::uint64_t seed, std::uint64_t executions, const Rig& rig) {
  Random random(seed);
  Random weather(~seed);
  StormResult result;
  BenchTop top(rig, target_of([&](SimulatedBoard& board, ByteView input) {
                 if (const auto pc = planted_crash(input)) board.crash(*pc);
                 if (weather.chance(0.0005)) board.print("tick 42\r\n");
                 return is_accepted(input) ? feeler_complete() : feeler_incorrect();
               }));
  LineModel& line = top.board.line();
  line.flip = line.drop = line.repeat = 0.001 / 3;
  const Task storm = top.clock.spawn([&] {
    for (;; ++result.upsets) {
      top.clock.sleep_for(from_seconds(8 * weather.fraction()));
      upset(top, weather);
    }
  });

  while (result.executions < executions) {
    std::vector<Query> queries(100, {.candidates = all_bytes()});
    for (Query& query : queries) {
      for (std::size_t n = random.below(20); n > 0; --n)
        query.prefix += static_cast<char>('a' + random.below(26));
      if (random.chance(0.01)) query.tail = "!" + one_byte('0' + random.below(4));
    }
    for (const Answer& answer : top.run(queries)) {
      for (std::size_t i = 0; i < answer.results.size(); ++i, ++result.executions) {
        const Input input = answer.query.input(i);
        const Outcome outcome = answer.results[i].outcome;
        if (planted_crash(input)) {
          ++result.crashes_sent;
          if (outcome != Outcome::crash) ++result.crashes_missed;
        } else if (outcome != (is_accepted(input) ? Outcome::complete : Outcome::incorrect)) {
          ++result.wrong_verdicts;
        }
      }
    }
  }
  for (const Finding& finding : top.confirmed()) {
    const bool real = planted_crash(finding.inputs.back()) && finding.fault.outcome() == Outcome::crash;
    ++(real ? result.true_findings : result.false_findings);
  }
  for (const auto& [cause, count] : top.device.stats().link.faults) result.link_faults += count;
  return result;
}

}  // namespace feeler::test
