#include "tests/bench/search/meter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace feeler::bench {
namespace {

constexpr std::uint64_t jitter_steps = 10'000, jitter_scale = 100 * jitter_steps;  // 1% either way
constexpr double interrupt_chance = 1.0 / 20;
constexpr std::uint64_t shortest_interrupt = 200, longest_interrupt = 2000;
constexpr std::size_t most_details = 64;

template <typename Function>
Function* function_of(const Path& folder, const char* name) {
  return reinterpret_cast<Function*>(find_symbol(folder / "counted.so", name));
}

}  // namespace

Meter::Meter(const Path& folder, const MeterOptions& options)
    : options_(options),
      target_(function_of<decltype(feeler_target)>(folder, "feeler_target")),
      blocks_(function_of<std::uint32_t()>(folder, "feeler_cycles")),
      edges_(function_of<std::size_t()>(folder, "subject_edges")),
      random_(~options.seed) {
  active_ = this;
  for (const int signal : {SIGABRT, SIGSEGV, SIGILL, SIGFPE}) std::signal(signal, report_crash);
}

void Meter::report_crash(int signal) {
  if (!active_->running_) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  fmt::print(R"({{"fault":"{}",{}}})", to_hex(*active_->running_), active_->report());
  std::fflush(stdout);
  std::_Exit(0);
}

feeler_verdict Meter::execute(ByteView input, Duration now) {
  ++executions_;
  bytes_ += input.size();
  // A block of the exact size, so that a sanitizer sees an access past either end.
  const std::vector<std::uint8_t> copy(input.begin(), input.end());
  const std::uint32_t before = blocks_();
  running_ = input;
  const feeler_verdict verdict = target_(copy.empty() ? data_of(input) : copy.data(), copy.size());
  running_.reset();
  cycles_ += as_counted(blocks_() - before);

  if (verdict.kind == FEELER_COMPLETE) {
    ++complete_;
    if (first_complete_.size() < most_details) first_complete_.try_emplace(verdict.detail, executions_);
  }
  if (edges_() > edges_reached_) {
    edges_reached_ = edges_();
    curve_ += fmt::format("{}[{:.3f},{}]", curve_.empty() ? "" : ",", to_seconds(now), edges_reached_);
    if (options_.prints_new) fmt::print(stderr, "{:9} {:5} {}\n", executions_, edges_reached_, escape(input));
  }
  return verdict;
}

std::uint32_t Meter::as_counted(std::uint32_t blocks) {
  if (options_.counter != Counter::jittery) return blocks;
  const std::uint64_t factor = jitter_scale - jitter_steps + random_.below(2 * jitter_steps + 1);
  std::uint64_t cycles = (blocks * factor + jitter_scale / 2) / jitter_scale;
  if (random_.chance(interrupt_chance))
    cycles += shortest_interrupt + random_.below(longest_interrupt - shortest_interrupt + 1);
  return static_cast<std::uint32_t>(cycles);
}

std::string Meter::run_campaign(const Run& run) {
  const bool is_timed = options_.executions == INT64_MAX;
  RigCampaign rigs(run,
                   is_timed ? CampaignLimits{.time = run.time} : CampaignLimits{.runs = options_.executions});
  SeenInputs seen;
  Duration on_new_inputs{};
  SimulatedTarget target;
  target.run = [&](SimulatedBoard& board, const std::uint8_t* data, std::size_t size) {
    // What is still in flight at the limit does not reach the subject.
    if (executions_ == options_.executions) {
      rigs.stop();
      return feeler_incorrect();
    }
    if (options_.finds_repeats && seen.insert(view_of(data, size)))
      on_new_inputs += execution_time(run.rig, size);
    return execute(view_of(data, size), board.now() - Time());
  };
  if (options_.counter != Counter::none) target.cycles = [] { return active_->cycles_; };
  rigs.run(target);
  if (options_.prints_new) rigs.print_learned();
  const double seconds = to_seconds(rigs.elapsed());
  const std::string busy = fmt::format(R"("busy":{:.3f},)", to_seconds(on_new_inputs) / seconds);
  return fmt::format(R"("seconds":{:.3f},{}{},{})", seconds, options_.finds_repeats ? busy : "",
                     rigs.report(), report());
}

std::string Meter::run_listed() {
  while (const auto input = read_listed()) execute(*input, {});
  return report();
}

std::string Meter::report() const {
  std::string firsts;
  for (const auto& [detail, executions] : first_complete_)
    firsts += fmt::format(R"({}"{}":{})", firsts.empty() ? "" : ",", detail, executions);
  return fmt::format(
      R"("executions":{},"edges":{},"complete":{},"mean_size":{:.1f},"first_complete":{{{}}},"curve":[{}])",
      executions_, edges_reached_, complete_,
      static_cast<double>(bytes_) / static_cast<double>(std::max<std::uint64_t>(executions_, 1)), firsts,
      curve_);
}

}  // namespace feeler::bench
