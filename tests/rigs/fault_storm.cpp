#include "tests/rigs/fault_storm.hpp"

#include "host/device/diagnostic/replies.hpp"
#include "host/search/alphabet.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/rigs/simulated_ecu.hpp"

namespace feeler::test {
namespace {

/// An input that holds "!!" crashes, at an address that depends on the byte after it.
/// One that holds "??" crashes the fix_up hook.
constexpr std::uint32_t in_fix_up = 0x9000;
std::optional<std::uint32_t> planted_crash(ByteView input) {
  if (input.find("??") != ByteView::npos) return in_fix_up;
  const std::size_t at = input.find("!!");
  if (at == ByteView::npos || at + 2 == input.size()) return std::nullopt;
  return 0x1000 + 0x100 * (byte_at(input, at + 2) % 4U);
}

bool is_accepted(ByteView input) { return stable_hash(input) % 16 == 0; }

template <class Victim>
void upset(Victim& victim, Random& random) {
  const Duration length = from_seconds(3 * random.fraction());
  const std::size_t kind = random.below(3);
  if (kind == 0) victim.stall(length);
  if (kind == 1) victim.disconnect(length);
  if (kind == 2) victim.reboot();
}

/// The planted bug of boards/ecu, which only the extended session reaches.
bool crashes_ecu(const Setup& setup, ByteView request) {
  return setup == extended() && request.size() == 4 && request.starts_with(hex("19 17")) &&
         byte_at(request, 3) >= 0x80 && byte_at(request, 3) != 0xFF;
}

Bytes random_request(Random& random) {
  static const std::vector<Bytes> known{hex("22 F1 90"), hex("22 2A 51"),       hex("22 FD 10"), hex("22 F1"),
                                        hex("19 02 FF"), hex("19 02 FF 00"),    hex("3E 00 00"), hex("10 03"),
                                        hex("3E 80"),    hex("23 12 00 00 04"), hex("24 00 00")};
  const Bytes any = one_byte(random.below(256));
  if (random.chance(0.00005)) return hex("19 17") + any + one_byte(0x80 + random.below(0x7F));
  const std::size_t kind = random.below(8);
  if (kind == 0) return hex("19") + one_byte(random.below(0x20));
  if (kind == 1) return hex("19 17 00") + one_byte(random.below(4));
  return kind < 5 ? hex("22 F1") + any : random.pick(known);
}

void judge(const Setup& setup, const Bytes& request, const Result& got, StormResult& result) {
  if (crashes_ecu(setup, request)) {
    ++result.crashes_sent;
    if (got.outcome != Outcome::crash) ++result.crashes_missed;
    return;
  }
  static std::map<std::pair<Setup, Bytes>, std::optional<Bytes>> truths;
  const auto [known, is_new] = truths.try_emplace({setup, request});
  if (is_new) known->second = SimulatedEcu::truth(setup, request);
  const std::optional<Bytes>& truth = known->second;
  const Outcome right = truth ? verdict_of(Protocol::uds, *truth).outcome : Outcome::complete;
  if (got.outcome == Outcome::unknown) {
    ++result.no_verdict;
  } else if (got.outcome != right || got.reply != truth) {
    ++result.wrong_verdicts;
  }
}

}  // namespace

StormResult run_shim_storm(std::uint64_t seed, std::uint64_t executions, const Rig& rig) {
  Random random(seed);
  Random weather(~seed);
  StormResult result;
  SimulatedTarget target = target_of([&](SimulatedBoard& board, ByteView input) {
    if (const auto pc = planted_crash(input); pc && pc != in_fix_up) board.crash(*pc);
    if (weather.chance(0.0005)) board.print("tick 42\r\n");
    return is_accepted(input) ? feeler_complete() : feeler_incorrect();
  });
  static std::function<void(ByteView)> hook;
  target.fix_up = [](std::uint8_t* data, std::size_t size, std::size_t) {
    hook(view_of(data, size));
    return size;
  };
  BenchTop top(rig, target);
  // It stalls on the inputs that triage asks it about.
  hook = [&](ByteView input) {
    const auto pc = planted_crash(input);
    if (pc == in_fix_up) top.board.crash(in_fix_up);
    if (pc && weather.chance(0.02)) top.board.spend(3s);
  };
  LineModel& line = top.board.line();
  line.flip = line.drop = line.repeat = 0.001 / 3;
  const Task storm = top.clock.spawn([&] {
    for (;; ++result.upsets) {
      top.clock.sleep_for(from_seconds(8 * weather.fraction()));
      upset(top.board, weather);
    }
  });

  while (result.executions < executions) {
    std::vector<Query> queries(100, {.candidates = all_bytes()});
    for (Query& query : queries) {
      for (std::size_t n = random.below(20); n > 0; --n)
        query.prefix += static_cast<char>('a' + random.below(26));
      if (random.chance(0.01)) query.tail = "!" + one_byte('0' + random.below(4));
      if (random.chance(0.003)) query.tail = "?";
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
    const bool real =
        planted_crash(finding.reproducer.inputs.back()) && finding.fault.outcome() == Outcome::crash;
    ++(real ? result.true_findings : result.false_findings);
  }
  for (const auto& [cause, count] : top.device.stats().link.faults) result.link_faults += count;
  return result;
}

StormResult run_uds_storm(std::uint64_t seed, std::uint64_t executions) {
  Random random(seed);
  Random weather(~seed);
  StormResult result;
  EcuBench bench;
  SimulatedEcu& ecu = bench.ecu;
  ecu.random = Random(random.next());
  bench.start();
  ecu.lose = ecu.repeat = ecu.late = 0.001;
  ecu.quirk = [&](const Bytes&) {
    if (weather.chance(0.001)) ecu.reply(hex("6A 01") + "tick 42");
    return false;
  };
  const Task storm = bench.clock.spawn([&] {
    for (;; ++result.upsets) {
      bench.clock.sleep_for(from_seconds(60 * weather.fraction()));
      upset(ecu, weather);
    }
  });

  for (; result.executions < executions; ecu.wire.clear()) {
    const Setup setup = random.chance(0.5) ? extended() : Setup{};
    std::vector<Bytes> requests(1 + random.below(200));
    for (Bytes& request : requests) request = random_request(random);
    const std::vector<Result> results = bench.sweep(setup, requests);
    for (std::size_t i = 0; i < requests.size(); ++i, ++result.executions)
      judge(setup, requests[i], results[i], result);
  }
  for (const Finding& finding : bench.known.all()) {
    if (!finding.confirmed) continue;
    const Sequence steps = finding.reproducer.messages();
    const bool real = crashes_ecu({steps.begin(), steps.end() - 1}, steps.back());
    ++(real ? result.true_findings : result.false_findings);
  }
  result.link_faults = bench.link_faults();
  return result;
}

}  // namespace feeler::test
