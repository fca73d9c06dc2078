#include "analysis/paths/search.hpp"

#include <algorithm>
#include <utility>

namespace feeler::analysis {
namespace {

using Branch = Candidate::Branch;

constexpr unsigned most_rounds = 60;
constexpr std::size_t starting_size = 64;
/// A round that has used up its share of the time still fills this many places.
constexpr std::size_t fewest_places = 8;
/// In one round: tries for each place in the beam, and failures of one outcome.
constexpr std::size_t tries_per_place = 4;
constexpr unsigned failures_per_round = 2;
/// An outcome that has failed this often no longer goes first for being new.
constexpr unsigned failures_of_new_outcome = 6;
/// IIP-GCE runs in a round that has room left.
constexpr unsigned thorough_tries_per_round = 8;
/// Paths that end at a branch with no say of the input only fill up a short list, so they are no longer kept
/// once there are this many candidates for each place in the beam.
constexpr std::size_t plenty_per_place = 20;

class BeamSearch {
 public:
  BeamSearch(Workbench& bench, Candidates& candidates, std::size_t width, Time deadline)
      : bench_(bench),
        candidates_(candidates),
        width_(width),
        deadline_(deadline),
        was_tried_thoroughly_(bench.program.edges.size()) {}

  std::vector<Candidate> run() {
    const Bytes plain(std::min(starting_size, bench_.options.max_len), filler);
    const auto first = std::make_shared<const Witness>(Witness{plain, bench_.run(plain, Record::events)});
    bench_.keep_if_new(plain, first->run);
    beam_.push_back({Candidates::start_of(first), first});
    for (unsigned round = 0; round < most_rounds && !beam_.empty() && has_time(deadline_); ++round)
      run_round(share_of(deadline_, most_rounds - round));
    for (const Member& member : beam_) leaves_.push_back(member.path);
    return std::move(leaves_);
  }

 private:
  struct Member {
    Candidate path;
    std::shared_ptr<const Witness> witness;
  };
  struct Tally {
    bool is_taken = false;
    unsigned failures = 0;
  };

  bool has_time(Time end) const { return bench_.has_time() && std::chrono::steady_clock::now() < end; }

  void run_round(Time end) {
    if (bench_.limit_memory()) renew_witnesses();
    const bool has_plenty = leaves_.size() > plenty_per_place * width_;
    const std::function<bool(EdgeId)> is_wanted = [&](EdgeId edge) {
      return !has_plenty || deserves_effort(edge);
    };
    waiting_.clear();
    for (const Member& member : beam_) candidates_.extend(member.path, is_wanted, waiting_);
    std::ranges::stable_sort(waiting_, std::greater(), &Candidate::rank);
    const std::vector<Member> parents = std::exchange(beam_, {});
    choose(end);
    for (const Candidate& path : waiting_) {
      if (path.stem && (path.branch != Branch::concrete || !has_plenty)) leaves_.push_back(path);
    }
  }

  /// Their formulas are gone.
  void renew_witnesses() {
    for (Member& member : beam_) {
      Stem stem = *member.path.stem;
      member.witness = std::make_shared<Witness>(Witness{stem.input, bench_.run(stem.input, Record::events)});
      stem.witness = member.witness;
      member.path.stem = std::make_shared<Stem>(std::move(stem));
    }
  }

  bool deserves_effort(EdgeId edge) const { return !bench_.is_covered(edge) && !was_tried_thoroughly_[edge]; }

  /// Places go in turn to the rarest path with an outcome that is new to the whole search, and to the rarest
  /// with one that is new to this round. Otherwise the beam would hold variants of one path.
  void choose(Time end) {
    in_round_.clear();
    has_failed_.assign(waiting_.size(), false);
    tries_ = 0;
    const auto is_new = [&](const Candidate& path) {
      const Tally tally = in_search_[path.outcome];
      return path.branch != Branch::concrete && !tally.is_taken && tally.failures < failures_of_new_outcome;
    };
    const auto is_distinct = [&](const Candidate& path) {
      return path.branch == Branch::bytes && !in_round_[path.outcome].is_taken;
    };
    const auto is_solvable = [](const Candidate& path) { return path.branch != Branch::concrete; };
    std::size_t next_new = 0, next_distinct = 0, next_other = 0;
    for (bool goes_on = true; goes_on;) {
      goes_on = admit_next(next_distinct, is_distinct, end);
      goes_on = admit_next(next_new, is_new, end) || goes_on;
    }
    while (admit_next(next_other, is_solvable, end)) continue;

    unsigned thorough_tries = 0;
    for (Candidate& path : waiting_) {
      if (beam_.size() >= width_ || thorough_tries == thorough_tries_per_round || !has_time(end)) break;
      if (!path.stem || path.is_followed || !deserves_effort(path.edge)) continue;
      was_tried_thoroughly_[path.edge] = true;
      ++thorough_tries;
      admit(path, Effort::thorough, end);
    }
  }

  /// Admits the first eligible candidate from `next` on for which an input is found. False if there is none.
  template <class Predicate>
  bool admit_next(std::size_t& next, const Predicate& is_eligible, Time end) {
    for (; next < waiting_.size(); ++next) {
      if (beam_.size() >= width_ || tries_ >= tries_per_place * width_) return false;
      Candidate& path = waiting_[next];
      if (!path.stem || path.branch == Branch::none || has_failed_[next] || !is_eligible(path)) continue;
      Tally& now = in_round_[path.outcome];
      Tally& ever = in_search_[path.outcome];
      if (!path.is_followed && now.failures >= failures_per_round) continue;
      if (!has_time(beam_.size() < fewest_places ? deadline_ : end)) return false;
      ++tries_;
      if (admit(path, Effort::quick, deadline_)) return now.is_taken = ever.is_taken = true;
      has_failed_[next] = true;
      ++now.failures;
      ++ever.failures;
    }
    return false;
  }

  /// A candidate that joins the beam loses its stem.
  bool admit(Candidate& path, Effort effort, Time end) {
    const std::shared_ptr<const Witness> witness = candidates_.witness_of(path);
    const Guided guided = follow_path(bench_, candidates_.steps_of(path, witness->run), witness, effort, end);
    if (guided.status != Guided::Status::reached) return false;
    beam_.push_back({candidates_.rebased(path, guided), guided.best});
    path.stem.reset();
    return true;
  }

  Workbench& bench_;
  Candidates& candidates_;
  std::size_t width_;
  Time deadline_;
  std::vector<Member> beam_;
  std::vector<Candidate> leaves_;
  std::unordered_map<std::uint64_t, Tally> in_search_;  ///< by outcome
  std::vector<bool> was_tried_thoroughly_;              ///< for each edge

  // Of one round.
  std::vector<Candidate> waiting_;  ///< the rarest first
  std::vector<bool> has_failed_;
  std::unordered_map<std::uint64_t, Tally> in_round_;
  std::size_t tries_ = 0;
};

}  // namespace

std::vector<Candidate> search_paths(Workbench& bench, Candidates& candidates, std::size_t width,
                                    Time deadline) {
  return BeamSearch(bench, candidates, width, deadline).run();
}

}  // namespace feeler::analysis
