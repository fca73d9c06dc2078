// The link's benchmark: how much of the device's speed sweeps use, and what link faults do.
#include <fmt/core.h>
#define JSMN_STRICT
#include <jsmn.h>

#include "host/search/alphabet.hpp"
#include "host/search/classic.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/rigs/fault_storm.hpp"

namespace {

using namespace feeler;

constexpr ByteView prefix = R"({"id":7,"list":[)";
static_assert(prefix.size() == 16);

feeler_verdict parse_json(SimulatedBoard& /*board*/, ByteView input) {
  std::array<jsmntok_t, 256> tokens;
  jsmn_parser parser;
  jsmn_init(&parser);
  const int result = jsmn_parse(&parser, input.data(), input.size(), tokens.data(), tokens.size());
  if (result > 0) return feeler_complete();
  return result == 0 || result == JSMN_ERROR_PART ? feeler_incomplete() : feeler_incorrect_at(parser.pos);
}

/// Executions per simulated second. With `fresh`, each sweep has to send a whole new prefix.
double sweep_rate(std::uint8_t in_flight, double damage, bool fresh) {
  test::BenchTop top({.in_flight = in_flight}, test::target_of(parse_json));
  LineModel& line = top.board.line();
  line.flip = line.drop = line.repeat = damage / 3;
  std::vector<Query> queries(4000,
                             {.prefix = Input(prefix), .candidates = all_bytes(), .wants = {.offset = true}});
  for (std::size_t i = 0; fresh && i < queries.size(); i += 2) queries[i].prefix = R"([true,{"a":0},[[)";
  const Time start = top.clock.now();
  top.run(queries);
  return 256.0 * static_cast<double>(queries.size()) / to_seconds(top.clock.now() - start);
}

double classic_rate() {
  test::BenchTop top({}, test::target_of(parse_json));
  const auto search = make_classic(
      {.max_len = 200, .prefix = Input(prefix), .alphabet = all_bytes(), .device = top.device.info()});
  const Time start = top.clock.now();
  while (top.clock.now() - start < 60s) search->take(top.runner.ask(search->next().value()));
  return static_cast<double>(top.board.executions()) / 60;
}

bool report_rates() {
  const Rig rig;
  const double limit = 1 / to_seconds(rig.per_execution + rig.per_input_byte * (prefix.size() + 1));
  const auto row = [&](const char* name, double rate) {
    fmt::print("| {} | {:.0f} | {:.1f}% |\n", name, rate, 100 * rate / limit);
    return rate;
  };
  fmt::print("| After a 16-byte prefix, on jsmn | Executions/s | Of the device's limit |\n|---|---|---|\n");
  row("The device's own limit", limit);
  const double clean = row("Sweeps of 256 bytes, four in flight", sweep_rate(4, 0, false));
  row("The same, with a new prefix for each", sweep_rate(4, 0, true));
  const double noisy = row("The same, with one byte in 1,000 damaged", sweep_rate(4, 0.001, true));
  row("Sweeps of 256 bytes, one in flight", sweep_rate(1, 0, false));
  row("`--strategy classic`", classic_rate());
  return clean >= 0.8 * limit && noisy >= 0.5 * clean;
}

bool report_storms() {
  constexpr std::uint64_t executions = 10'000'000;
  fmt::print(
      "\n| Storm | Executions | Link faults | Upsets | No verdict | Wrong verdicts | False findings "
      "| Crashes missed |\n|---|---|---|---|---|---|---|---|\n");
  bool sound = true;
  const auto row = [&](const char* name, const test::StormResult& r) {
    fmt::print("| {} | {} | {} | {} | {} | {} | {} | {} of {} |\n", name, r.executions, r.link_faults,
               r.upsets, r.no_verdict, r.wrong_verdicts, r.false_findings, r.crashes_missed, r.crashes_sent);
    sound = sound && r.wrong_verdicts + r.false_findings + r.crashes_missed == 0;
  };
  row("`shim`", test::run_shim_storm(1, executions, {}));
  row("`shim`, one in flight, no record",
      test::run_shim_storm(1, executions, {.in_flight = 1, .record = false}));
  row("`uds`", test::run_uds_storm(1, executions));
  return sound;
}

}  // namespace

int main() {
  const bool fast = report_rates();
  const bool sound = report_storms();
  if (!fast)
    fmt::print("missed: sweeps must reach 80% of the limit, and keep half their rate on a damaged line\n");
  if (!sound) fmt::print("missed: link faults must give no wrong verdict, false finding or missed crash\n");
  return fast && sound ? 0 : 1;
}
