#include "analysis/concolic/guide.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/concolic/trail.hpp"

namespace feeler::analysis {
namespace {

using Status = Guided::Status;
using Scope = PathCondition::Scope;

constexpr std::size_t starting_size = 64;
/// In each round of IIP-GCE: those nearest to where the run leaves the path.
constexpr std::size_t most_negations = 48;

struct Overlap {
  std::size_t steps = 0;
  std::size_t event = 0;      ///< where the run leaves the path
  bool is_at_branch = false;  ///< there it takes another edge out of the path's branch
};

/// Looks for the step in the rest of the current call. Loops may turn more often than in the path.
std::optional<std::size_t> find_step(const Program& program, const std::vector<Event>& events, Step step,
                                     Overlap& overlap) {
  std::size_t depth = 0;
  for (std::size_t at = overlap.event; at < events.size(); ++at) {
    const Event event = events[at];
    if (event.kind == Event::Kind::call) {
      const bool is_wanted = depth == 0 && step.kind == Step::Kind::enter && event.id == step.id &&
                             at + 1 < events.size() &&
                             events[at + 1].id == program.functions[step.callee].entry;
      if (is_wanted) return at + 2;
      ++depth;
    } else if (event.kind == Event::Kind::leave) {
      if (depth-- == 0) return step.kind == Step::Kind::leave ? std::optional(at + 1) : std::nullopt;
    } else if (depth == 0 && step.kind == Step::Kind::edge) {
      if (event.id == step.id) return at + 1;
      if (!overlap.is_at_branch && program.edges[event.id].from == program.edges[step.id].from)
        overlap = {overlap.steps, at, true};
    }
  }
  return std::nullopt;
}

Overlap overlap_of(const Program& program, const Run& run, const RarePath& path) {
  Overlap overlap;
  while (overlap.steps < path.steps.size()) {
    const auto next = find_step(program, run.events, path.steps[overlap.steps], overlap);
    if (!next) break;
    overlap = {overlap.steps + 1, *next};
  }
  return overlap;
}

class Guide {
 public:
  Guide(Workbench& bench, const RarePath& path, Time deadline)
      : bench_(bench), path_(path), deadline_(deadline) {}

  Guided run() {
    best_ = attempt(Bytes(std::min(starting_size, bench_.options.max_len), filler));
    while (best_.overlap.steps < path_.steps.size()) {
      if (!has_time()) return {Status::out_of_time, {}, best_.overlap.steps};
      const Attempt current = best_;
      Status status = turn_onto_path(current);
      if (status != Status::reached && path_.skipped > 0) status = negate_each(current, status);
      if (status != Status::reached) return {status, {}, best_.overlap.steps};
    }
    const Bytes seed = bench_.shorten(best_.input, 1, Record::events, [&](const Run& run) {
      return overlap_of(bench_.program, run, path_).steps == path_.steps.size() &&
             (!run.fault || best_.run.fault);
    });
    bench_.keep(seed);
    return {Status::reached, seed, path_.steps.size()};
  }

  const std::vector<Bytes>& by_the_way() const { return by_the_way_; }

 private:
  struct Attempt {
    Bytes input;
    Run run;
    Overlap overlap;
  };

  bool has_time() const { return bench_.has_time() && std::chrono::steady_clock::now() < deadline_; }

  Attempt attempt(const Bytes& input) {
    Attempt result{input, bench_.run(input, Record::events)};
    result.overlap = overlap_of(bench_.program, result.run, path_);
    if (bench_.is_new(result.run)) by_the_way_.push_back(input);
    return result;
  }

  bool adopt_if_closer(const Bytes& input) {
    Attempt next = attempt(input);
    if (next.overlap.steps <= best_.overlap.steps) return false;
    best_ = std::move(next);
    return true;
  }

  /// IP-GCE's step: the conditions so far, and the path's edge in place of the one that was taken.
  Status turn_onto_path(const Attempt& current) {
    if (!current.overlap.is_at_branch)
      return current.run.ending == Run::Ending::returned ? Status::not_found : Status::stopped;
    const std::vector<Decision>& decisions = current.run.decisions;
    const auto found = std::ranges::find_if(decisions, [&](const Decision& decision) {
      return decision.event == current.overlap.event && decision.kind == Decision::Kind::branch;
    });
    if (found == decisions.end()) return Status::fixed;
    Trail trail(bench_, current.input, current.run);
    trail.walk_to(found - decisions.begin());
    const Solved solved = trail.solve(
        bench_.condition_for(found->subject, path_.steps[current.overlap.steps].id), Scope::whole_path, true);
    if (!solved) return solved.status == Solution::Status::impossible ? Status::infeasible : Status::too_hard;
    return adopt_if_closer(solved.input) ? Status::reached : Status::not_found;
  }

  /// IIP-GCE's step: the callees that the path passes over may go any way, so try each other way.
  Status negate_each(const Attempt& current, Status otherwise) {
    const std::vector<Decision>& decisions = current.run.decisions;
    const std::size_t limit =
        current.overlap.is_at_branch ? current.overlap.event : current.run.events.size();
    const std::size_t end =
        std::ranges::upper_bound(decisions, limit, {}, &Decision::event) - decisions.begin();
    Trail trail(bench_, current.input, current.run);
    std::set<Bytes> tried;
    for (std::size_t i = end - std::min(end, most_negations); i < end && has_time(); ++i) {
      trail.walk_to(i);
      for (const Turn& turn : trail.turns_at(decisions[i])) {
        if (!trail.may_allow(turn.condition)) continue;
        const Solved solved =
            trail.solve(turn.condition, Scope::whole_path, decisions[i].kind != Decision::Kind::check);
        if (solved && tried.insert(solved.input).second) adopt_if_closer(solved.input);
      }
    }
    if (best_.overlap.steps > current.overlap.steps) return Status::reached;
    return !has_time() ? Status::out_of_time : otherwise == Status::fixed ? Status::not_found : otherwise;
  }

  Workbench& bench_;
  const RarePath& path_;
  Time deadline_;
  Attempt best_;
  std::vector<Bytes> by_the_way_;
};

}  // namespace

Guided follow_path(Workbench& bench, const RarePath& path, Time deadline) {
  bench.limit_memory();
  Guide guide(bench, path, deadline);
  Guided guided = guide.run();
  // The latest first: they got furthest, and make most of the others needless.
  for (const Bytes& input : std::views::reverse(guide.by_the_way())) {
    if (bench.has_time()) bench.keep_if_new(input, bench.run(input));
  }
  return guided;
}

}  // namespace feeler::analysis
