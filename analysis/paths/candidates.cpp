#include "analysis/paths/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "analysis/concolic/trail.hpp"
#include "analysis/counting/counter.hpp"

namespace feeler::analysis {

namespace {

/// Counting one condition may take one part in so many of the time that is left.
constexpr std::size_t counts_in_time = 200;

}  // namespace

/// One walk along a run. It divides at each call that holds a branch on the input's bytes.
class Candidates::Extension {
 public:
  Extension(Candidates& owner, const Witness& witness, const std::function<bool(EdgeId)>& is_wanted,
            std::vector<Candidate>& to)
      : owner_(owner),
        bench_(owner.bench_),
        program_(bench_.program),
        witness_(witness),
        run_(witness.run),
        is_wanted_(is_wanted),
        to_(to) {
    for (const Decision& decision : run_.decisions) {
      if (decision.kind == Decision::Kind::branch && program_.places[decision.at].line != 0 &&
          bench_.formulas[decision.subject].highest != length_variable)
        byte_branches_.push_back(decision.event);
    }
  }

  /// `is_fresh`: the current call was entered on this walk, for the sake of a branch in it.
  void walk(std::shared_ptr<const Stem> stem, std::uint32_t at, bool is_fresh) {
    for (unsigned depth = 0; at < run_.events.size();) {
      const Event event = run_.events[at];
      if (event.kind == Event::Kind::leave) {
        // It has passed over every such branch, which a path that skips the whole call does too.
        if (depth == 0 && is_fresh) return;
        depth -= depth > 0 ? 1 : 0;
        ++at;
      } else if (event.kind == Event::Kind::edge) {
        if (add_edges(stem, at++)) return;
      } else {
        add_callees(stem, at);
        const std::uint32_t end = end_of_call(run_, at);
        const bool is_usual = owner_.is_usually_entered(run_, at);
        const bool may_enter = owner_.kind_ != PathKind::intra && at + 1 < end &&
                               !program_.functions[owner_.callee_of(run_, at)].is_model;
        const bool is_choice = may_enter && holds_byte_branch(at, end);
        if (is_choice) walk(is_usual ? stem : with_exception(*stem, at), at + 2, true);
        if (is_choice && owner_.kind_ == PathKind::inter) return;
        if (is_usual && may_enter && !is_choice) {
          ++depth;
          at += 2;
        } else {
          if (is_usual) stem = with_exception(*stem, at);
          at = end;
        }
      }
    }
    to_.push_back({stem, at});
  }

 private:
  static std::shared_ptr<const Stem> with_exception(Stem stem, std::uint32_t call) {
    stem.exceptions.push_back(call);
    return std::make_shared<Stem>(std::move(stem));
  }

  bool holds_byte_branch(std::uint32_t call, std::uint32_t end) const {
    const auto next = std::ranges::upper_bound(byte_branches_, call);
    return next != byte_branches_.end() && *next < end;
  }

  const Decision* decision_at(std::uint32_t event, CodeId place) const {
    for (const Decision& decision : std::ranges::equal_range(run_.decisions, event, {}, &Decision::event)) {
      if (decision.at == place && decision.kind != Decision::Kind::check) return &decision;
    }
    return nullptr;
  }

  /// True if the walk ends here, since the branch is on the input's bytes.
  bool add_edges(const std::shared_ptr<const Stem>& stem, std::uint32_t at) {
    const EdgeId taken = run_.events[at].id;
    const Block& block = program_.blocks[program_.edges[taken].from];
    const Decision* decision = decision_at(at, block.last);
    const bool is_on_bytes =
        decision != nullptr && bench_.formulas[decision->subject].highest != length_variable;
    for (EdgeId edge = block.first_edge; edge < block.first_edge + block.edge_count; ++edge) {
      Candidate path{
          stem,          at,
          edge,          decision != nullptr ? Candidate::Branch::other : Candidate::Branch::concrete,
          edge == taken, 0,
          edge};
      if (is_on_bytes) owner_.weigh(path, bench_.condition_for(decision->subject, edge));
      if (path.branch == Candidate::Branch::concrete && !is_wanted_(edge)) continue;
      if (is_on_bytes || (edge != taken && added_.insert(edge).second)) to_.push_back(path);
    }
    return is_on_bytes;
  }

  void add_callees(const std::shared_ptr<const Stem>& stem, std::uint32_t at) {
    const Decision* decision = decision_at(at, run_.events[at].id);
    if (decision == nullptr || owner_.kind_ == PathKind::intra) return;
    for (const Turn& turn : Trail(bench_, witness_.input, run_).turns_at(*decision)) {
      const Function& callee = program_.functions[*program_.function_at(turn.outcome)];
      if (callee.is_defined() && !callee.is_model && added_.insert(callee.entry).second)
        to_.push_back({stem, at, callee.entry, Candidate::Branch::other, false, 0, callee.entry});
    }
  }

  Candidates& owner_;
  Workbench& bench_;
  const Program& program_;
  const Witness& witness_;
  const Run& run_;
  const std::function<bool(EdgeId)>& is_wanted_;
  std::vector<Candidate>& to_;
  std::vector<std::uint32_t> byte_branches_;  ///< their events
  std::unordered_set<EdgeId> added_;
};

Candidates::Candidates(Workbench& bench, const Graph& graph, const Weights& weights, PathKind kind)
    : bench_(bench), graph_(graph), weights_(weights), kind_(kind) {}

Candidate Candidates::start_of(const std::shared_ptr<const Witness>& witness) {
  return {std::make_shared<Stem>(Stem{witness->input, witness}), 1};
}

void Candidates::extend(const Candidate& path, const std::function<bool(EdgeId)>& is_wanted,
                        std::vector<Candidate>& to) {
  const std::shared_ptr<const Witness> witness = witness_of(path);
  Extension(*this, *witness, is_wanted, to).walk(path.stem, path.event, false);
}

/// A run shows the very formula that a branch tests, which for one byte is counted at no cost.
void Candidates::weigh(Candidate& path, Expr condition) {
  Formulas& formulas = bench_.formulas;
  double probability = weights_.probability[path.edge];
  if (formulas[condition].is_constant()) {
    probability = static_cast<double>(formulas[condition].value);
  } else if (formulas[condition].has_one_variable()) {
    const ByteSet& bytes = formulas.satisfying(condition);
    probability = static_cast<double>(bytes.count()) / 256;
    path.outcome = Random(path.edge).next() ^ std::hash<ByteSet>()(bytes);
  } else if (probability == 0 || !graph_.depends_on_input[bench_.program.edges[path.edge].from]) {
    const auto [known, is_new] = counted_.try_emplace(path.edge);
    if (is_new)
      known->second =
          Counter(formulas, share_of(bench_.options.deadline, counts_in_time)).count(condition).value;
    probability = known->second;
  }
  path.branch = probability > 0 || path.is_followed ? Candidate::Branch::bytes : Candidate::Branch::concrete;
  path.bits = probability > 0 ? -std::log2(probability) : 0;
  path.is_repeat = path.is_unlikely() && std::ranges::count(path.stem->unlikely_outcomes, path.outcome) > 0;
}

Candidate Candidates::rebased(const Candidate& path, const Guided& guided) const {
  const Run& run = guided.best->run;
  Stem stem{guided.best->input,           guided.best,   {},         path.stem->unlikely_edges,
            path.stem->unlikely_outcomes, path.rarity(), path.rank()};
  if (path.is_unlikely()) stem.unlikely_edges.push_back(path.edge);
  if (path.is_unlikely() && !path.is_repeat) stem.unlikely_outcomes.push_back(path.outcome);
  auto passed = guided.overlap.passed.begin();
  for (std::uint32_t at = 1; at < guided.overlap.event; ++at) {
    if (run.events[at].kind != Event::Kind::call) continue;
    const bool is_passed = passed != guided.overlap.passed.end() && passed->first == at;
    if (is_passed == is_usually_entered(run, at)) stem.exceptions.push_back(at);
    if (is_passed) at = passed++->second - 1;
  }
  return {std::make_shared<Stem>(std::move(stem)), guided.overlap.event};
}

std::shared_ptr<const Witness> Candidates::witness_of(const Candidate& path) {
  if (auto held = path.stem->witness.lock()) return held;
  return std::make_shared<Witness>(Witness{path.stem->input, bench_.run(path.stem->input, Record::events)});
}

FunctionId Candidates::callee_of(const Run& run, std::uint32_t call) const {
  return bench_.program.blocks[bench_.program.edges[run.events[call + 1].id].to].function;
}

bool Candidates::is_usually_entered(const Run& run, std::uint32_t call) const {
  return call + 1 < run.events.size() && graph_.decides[callee_of(run, call)];
}

std::vector<Step> Candidates::steps_of(const Candidate& path, const Run& run) const {
  std::vector<Step> steps;
  for (std::uint32_t at = 1; at < path.event;) {
    const Event event = run.events[at];
    if (event.kind != Event::Kind::call) {
      steps.push_back({event.kind == Event::Kind::edge ? Step::Kind::edge : Step::Kind::leave, event.id});
      ++at;
      continue;
    }
    const bool is_exception = std::ranges::binary_search(path.stem->exceptions, at);
    if (is_usually_entered(run, at) != is_exception) {
      steps.push_back({Step::Kind::enter, event.id, callee_of(run, at)});
      at += 2;
    } else {
      if (is_exception) steps.push_back({Step::Kind::skip, event.id});
      at = end_of_call(run, at);
    }
  }
  if (path.edge == no_id) return steps;
  const Edge& last = bench_.program.edges[path.edge];
  steps.push_back(last.from != no_id ? Step{Step::Kind::edge, path.edge}
                                     : Step{Step::Kind::enter, run.events[path.event].id,
                                            bench_.program.blocks[last.to].function});
  return steps;
}

}  // namespace feeler::analysis
