#include "tests/bench/search/runs.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include "host/search/classic.hpp"

namespace feeler::bench {
namespace {

constexpr std::size_t baseline_framing = 12;
constexpr Duration byte_time = std::chrono::nanoseconds(1s) * 10 / 115200, latency = 1ms;

Result result_of(feeler_verdict verdict) {
  constexpr std::array outcomes{Outcome::incorrect, Outcome::incomplete, Outcome::complete, Outcome::blocked};
  Result result{outcomes.at(verdict.kind)};
  if (verdict.flags & FEELER_HAS_OFFSET) result.offset = verdict.offset;
  return result;
}

Input mutated(Input input, const SearchOptions& search, Random& random) {
  for (std::size_t changes = 1 + random.below(4); changes > 0; --changes) {
    const std::size_t at = random.below(input.size() + 1), choice = random.below(4);
    const Bytes piece = choice == 0   ? Bytes()
                        : choice == 1 ? input.substr(random.below(input.size() + 1), 1 + random.below(8))
                                      : random.pick(search.alphabet);
    input.replace(at, choice % 2 == 0, piece);
  }
  return input.substr(0, search.max_len);
}

}  // namespace

std::string run_baseline(Subject& subject, const Run& run) {
  const auto strategy = make_classic(run.search);
  for (const Input& seed : run.seeds) strategy->add_seed({{}, seed});
  Duration now{};
  while (now < run.time) {
    auto query = strategy->next();
    if (!query) break;
    const Input input = query->input(0);
    now += byte_time * static_cast<long>(baseline_framing + input.size()) + 2 * latency +
           execution_time(run.rig, input.size());
    strategy->take({std::move(*query), {result_of(subject.run(input, now))}});
    strategy->take_valid();
  }
  return subject.report(now);
}

std::string run_guided(Subject& subject, const Run& run) {
  RigCampaign rigs(run, {.time = run.time});
  rigs.run({.run = [&](SimulatedBoard& board, const std::uint8_t* data, std::size_t size) {
    const feeler_verdict verdict = subject.run(view_of(data, size), board.now() - Time());
    if (subject.edges() >= run.goal) rigs.stop();
    if (subject.bug() < 0) board.hang();
    if (subject.bug() > 0) board.crash(0x1000 * subject.bug());
    return verdict;
  }});
  if (subject.print_valid) rigs.print_learned();
  return rigs.report() + "," + subject.report(rigs.elapsed());
}

std::string run_random(Subject& subject, const Run& run) {
  constexpr std::size_t pool_size = 256;
  Random random(run.search.seed);
  std::vector<Input> pool = run.seeds;
  pool.emplace_back();
  const std::size_t fixed = pool.size();
  Duration now{};
  while (now < run.time) {
    const Input input = mutated(random.pick(pool), run.search, random);
    now += std::max(byte_time * static_cast<long>(input.size() + 1), execution_time(run.rig, input.size()));
    if (subject.run(input, now).kind != FEELER_COMPLETE) continue;
    (pool.size() < fixed + pool_size ? pool.emplace_back() : pool[fixed + random.below(pool_size)]) = input;
  }
  return subject.report(now);
}

std::string run_listed(Subject& subject) {
  while (const auto input = read_listed()) subject.run(*input, {});
  return subject.report({});
}

std::string run_endurance(const Path& folder, const Run& run, std::uint64_t executions) {
  const auto plain =
      reinterpret_cast<decltype(&feeler_target)>(find_symbol(folder / "plain.so", "feeler_target"));
  std::string tenths;
  std::uint64_t bytes = 0;
  SimulatedTarget target;
  target.run = [&](SimulatedBoard& board, const std::uint8_t* data, std::size_t size) {
    bytes += size;
    if (board.executions() % (executions / 10) == 0) {
      tenths += fmt::format("{}[{:.1f},{:.2f},{}]", tenths.empty() ? "" : ",",
                            to_seconds(board.now() - Time()), cpu_seconds(), std::exchange(bytes, 0));
    }
    return plain(data, size);
  };
  RigCampaign rigs(run, {.runs = executions});
  rigs.run(target);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return fmt::format(R"("executions":{},"peak_mb":{},"tenths":[{}])", rigs.executions(),
                     usage.ru_maxrss / 1024, tenths);
}

}  // namespace feeler::bench
