#include "analysis/concolic/guide.hpp"

#include <algorithm>

#include "analysis/concolic/extrapolator.hpp"
#include "analysis/concolic/resize.hpp"

namespace feeler::analysis {
namespace {

using Status = Guided::Status;
using Scope = PathCondition::Scope;

/// In each round of IIP-GCE. Those nearest to where the run leaves the path come first.
constexpr std::size_t most_negations = 32;

class Guide {
 public:
  Guide(Workbench& bench, std::span<const Step> steps, Time deadline)
      : bench_(bench), steps_(steps), deadline_(deadline) {}

  Guided run(std::shared_ptr<const Witness> start, Effort effort) {
    best_ = attempt_of(std::move(start));
    while (best_.overlap.steps < steps_.size()) {
      if (!has_time()) return result(Status::out_of_time);
      const Attempt current = best_;
      const auto is_closer = [&] { return best_.overlap.steps > current.overlap.steps; };
      Guided failure = turn_onto_path(current);
      if (!is_closer() && !failure.is_proved() && effort == Effort::thorough) {
        vary_lengths(current);
        if (!is_closer()) negate_each(current);
        if (!has_time()) failure.status = Status::out_of_time;
      }
      if (!is_closer()) return failure;
    }
    return result(Status::reached);
  }

 private:
  struct Attempt {
    std::shared_ptr<const Witness> witness;
    Overlap overlap;
  };

  bool has_time() const { return bench_.has_time() && std::chrono::steady_clock::now() < deadline_; }
  Guided result(Status status) const { return {status, best_.witness, best_.overlap}; }

  Attempt attempt_of(std::shared_ptr<const Witness> witness) const {
    Overlap overlap = overlap_of(bench_.program, witness->run, steps_);
    return {std::move(witness), std::move(overlap)};
  }

  /// Runs it, and adopts it if it is closer.
  Attempt attempt(const Bytes& input) {
    Attempt next = attempt_of(std::make_shared<Witness>(Witness{input, bench_.run(input, Record::events)}));
    bench_.keep_if_new(input, next.witness->run);
    if (next.overlap.steps > best_.overlap.steps) best_ = next;
    return next;
  }

  /// The decision at which the run leaves the path, if the input has a say there.
  const Decision* parting_of(const Attempt& from) const {
    const CodeId place = place_of(bench_.program, steps_[from.overlap.steps]);
    for (const Decision& decision :
         std::ranges::equal_range(from.witness->run.decisions, from.overlap.event, {}, &Decision::event)) {
      if (decision.at == place && decision.kind != Decision::Kind::check) return &decision;
    }
    return nullptr;
  }

  Expr goal_at(const Step& step, Expr subject) {
    if (step.kind == Step::Kind::edge) return bench_.condition_for(subject, step.id);
    return bench_.formulas.with_constant(Op::eq, subject, bench_.program.address_of(step.callee));
  }

  /// With `is_free`, the decisions in the callees that were passed over need not stay as they are.
  Solved solve_at(const Attempt& from, const Decision& parting, bool is_free) {
    const Run& run = from.witness->run;
    Trail trail(bench_, from.witness->input, run);
    for (std::size_t i = 0; &run.decisions[i] != &parting; ++i) {
      if (is_free && from.overlap.passed_call_at(run.decisions[i].event)) trail.pass_over(i);
    }
    trail.walk_to(&parting - run.decisions.data());
    Solved solved = trail.solve(goal_at(steps_[from.overlap.steps], parting.subject), Scope::whole_path,
                                bench_.is_worth_solving(parting.at));
    if (solved.status == Solution::Status::too_hard) bench_.note_too_hard(parting.at);
    return solved;
  }

  /// All that could be otherwise, up to where the run leaves the path, for another input on the path.
  static std::vector<Concretion> concretions_of(const Attempt& from) {
    const Run& run = from.witness->run;
    std::vector<Concretion> all;
    for (const Concretion& concretion : run.concretions) {
      if (concretion.event <= from.overlap.event) all.push_back(concretion);
    }
    std::uint32_t last_end = 0;
    for (const Decision& decision : run.decisions) {
      if (decision.event > from.overlap.event) break;
      const auto call = from.overlap.passed_call_at(decision.event);
      if (!call || decision.event < last_end || decision.kind == Decision::Kind::check) continue;
      last_end = end_of_call(run, *call);
      all.push_back({Concretion::Kind::call, run.events[*call].id, last_end - 1});
    }
    std::ranges::stable_sort(all, {}, &Concretion::event);
    return all;
  }

  /// IP-GCE's step. The result says why it failed, unless it has brought a closer run.
  Guided turn_onto_path(const Attempt& from) {
    Guided failure = result(Status::not_found);
    if (!from.overlap.is_at_choice) {
      if (from.witness->run.ending != Run::Ending::returned) failure.status = Status::stopped;
      return failure;
    }
    failure.concretions = concretions_of(from);
    const Decision* parting = parting_of(from);
    Solved solved{Solution::Status::impossible};
    if (parting != nullptr) {
      solved = solve_at(from, *parting, false);
      if (solved && attempt(solved.input).overlap.steps > from.overlap.steps) return failure;
      const bool has_free_callee =
          std::ranges::count(failure.concretions, Concretion::Kind::call, &Concretion::kind) > 0;
      if (solved.status == Solution::Status::impossible && has_free_callee) {
        solved = solve_at(from, *parting, true);
        if (solved) attempt(solved.input);
      }
    }
    if (solved.status == Solution::Status::too_hard) failure.status = Status::too_hard;
    failure.is_contradicted = solved.status == Solution::Status::impossible;
    if (solved.depends_on_length) failure.concretions.push_back({Concretion::Kind::length, parting->at});
    if (failure.is_contradicted && failure.concretions.empty())
      failure.status = parting != nullptr ? Status::infeasible : Status::fixed;
    return failure;
  }

  /// The branch may wait for a longer field, or for a count that no formula describes.
  void vary_lengths(const Attempt& from) {
    const Step step = steps_[from.overlap.steps];
    if (!from.overlap.is_at_choice || step.kind != Step::Kind::edge) return;
    if (const Decision* parting = parting_of(from)) {
      const auto goal = [&](Expr subject) { return goal_at(step, subject); };
      if (const auto resized = solve_resized(bench_, from.witness->input, *parting, goal)) attempt(*resized);
      return;
    }
    Extrapolator extrapolator(bench_, [&](const Bytes& input, const Run& run, std::size_t) {
      if (best_.witness == from.witness && std::ranges::count(run.edges, step.id) > 0) attempt(input);
    });
    extrapolator.aim_at(bench_.program.edges[step.id].from);
    extrapolator.vary(from.witness->input, from.witness->run);
  }

  /// IIP-GCE's step: tries each other way through the callees that the path passes over.
  void negate_each(const Attempt& from) {
    const Run& run = from.witness->run;
    std::vector<std::size_t> free;
    for (std::size_t i = 0; i < run.decisions.size() && run.decisions[i].event <= from.overlap.event; ++i) {
      const Decision& decision = run.decisions[i];
      if (decision.kind != Decision::Kind::check && from.overlap.passed_call_at(decision.event))
        free.push_back(i);
    }
    std::set<Bytes> tried;
    for (; !free.empty(); free.pop_back()) {
      const Decision& decision = run.decisions[free.back()];
      Trail trail(bench_, from.witness->input, run);
      trail.walk_to(free.back());
      for (const Turn& turn : trail.turns_at(decision)) {
        if (tried.size() == most_negations || !has_time()) return;
        if (!trail.may_allow(turn.condition)) continue;
        const Solved solved = trail.solve(turn.condition, Scope::whole_path, false);
        if (!solved || !tried.insert(solved.input).second) continue;
        // The callee may now leave the branch another byte to look at.
        const Attempt next = attempt(solved.input);
        if (best_.witness == from.witness && next.overlap.steps == from.overlap.steps) turn_onto_path(next);
        if (best_.witness != from.witness) return;
      }
    }
  }

  Workbench& bench_;
  std::span<const Step> steps_;
  Time deadline_;
  Attempt best_;
};

}  // namespace

Guided follow_path(Workbench& bench, std::span<const Step> steps, std::shared_ptr<const Witness> start,
                   Effort effort, Time deadline) {
  return Guide(bench, steps, deadline).run(std::move(start), effort);
}

Bytes keep_for_path(Workbench& bench, std::span<const Step> steps, const Witness& witness) {
  Bytes seed = bench.shorten(witness.input, 1, Record::events, [&](const Run& run) {
    return overlap_of(bench.program, run, steps).steps == steps.size() && (!run.fault || witness.run.fault);
  });
  bench.keep(seed);
  return seed;
}

}  // namespace feeler::analysis
