#include "host/triage/skipper.hpp"

#include <algorithm>
#include <utility>

namespace feeler {
namespace {

// Shares of a board's time: for resets after known faults, for those of them that test a rule, and for
// slow inputs. Each budget also holds some time for a burst.
constexpr double fault_share = 0.15, check_share = 0.04, slow_share = 1.0 / 3;
constexpr Duration fault_burst = 500ms, check_burst = 50ms, slow_burst = 2s;
/// After a hit, others of its query run alone until this many have hit too, or this many were harmless.
constexpr unsigned sampled_hits = 3, sampled_harmless = 8;
constexpr unsigned sampled_hits_in_debt = 2, sampled_harmless_in_debt = 4;

}  // namespace

Duration TimeBudget::left() {
  const Duration passed = clock_.now() - std::exchange(updated_, clock_.now());
  return left_ = std::min(most_, left_ + from_seconds(share_ * to_seconds(passed)));
}

Skipper::Skipper(Clock& clock, SkipRules& rules, bool skips)
    : rules_(rules),
      skips_(skips),
      faults_(clock, fault_share, fault_burst),
      surprises_(clock, fault_share, fault_burst),
      checks_(clock, check_share, check_burst),
      slow_(clock, slow_share, slow_burst) {}

/// The inputs that the rules let through keep this budget near zero. Only others put it in debt.
bool Skipper::has_too_many_slow() { return !skips_ || slow_.left() < -slow_burst / 2; }

std::optional<std::size_t> Skipper::pick_sample(const Answer& answer) {
  if (!sampling_ || sampling_->query_id != answer.query.id) return std::nullopt;
  if (sampling_->hits_left == 0 || sampling_->harmless_left == 0) return std::nullopt;
  std::vector<std::size_t> pending;
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    if (answer.results[i].outcome == Outcome::pending) pending.push_back(i);
  }
  if (pending.empty()) return std::nullopt;
  // Counted here, so that candidates which the guard refuses end the sampling too.
  --sampling_->harmless_left;
  return random_.pick(pending);
}

std::vector<SkipRule*> Skipper::rules_for(const Query& query) {
  std::vector<SkipRule*> fitting;
  if (rules_.all().empty()) return fitting;
  const bool loose_slow = has_too_many_slow(), loose_faults = has_too_many_faults();
  for (SkipRule& rule : rules_.all()) {
    const bool applies =
        rule.is_slow() ? !rule.is_loose() || loose_slow : skips_ && (!rule.is_loose() || loose_faults);
    if (rule.is_broad() && surprises_.left() >= 0s) continue;
    if (applies && rule.pattern.may_match(query.prefix, query.tail) && rule.setup == query.setup)
      fitting.push_back(&rule);
  }
  // An input that is both slow and a fault counts as the fault.
  std::ranges::stable_partition(fitting, [](const SkipRule* rule) { return !rule->is_slow(); });
  return fitting;
}

std::vector<std::size_t> Skipper::plan(Answer& answer) {
  const Query& query = answer.query;
  const std::vector<SkipRule*> rules = rules_for(query);
  std::vector<std::pair<std::size_t, SkipRule*>> covered;
  Input input = query.prefix;
  for (std::size_t i = 0; i < query.candidates.size() && !rules.empty(); ++i) {
    if (answer.results[i].outcome != Outcome::pending) continue;
    input.resize(query.prefix.size());
    input.append(query.candidates[i]).append(query.tail);
    const auto rule =
        std::ranges::find_if(rules, [&](const SkipRule* one) { return one->pattern.matches(input); });
    if (rule != rules.end()) covered.emplace_back(i, *rule);
  }

  // In a random order, so that every part of a rule gets its turn.
  std::vector<std::size_t> alone;
  for (; !covered.empty(); covered.pop_back()) {
    std::swap(covered[random_.below(covered.size())], covered.back());
    const auto [index, rule] = covered.back();
    if (rule->is_slow() && (!skips_ || slow_.left() > 0s)) {
      slow_.spend(rule->longest);
      alone.push_back(index);
    } else if (!rule->is_slow() && !check_ && checks_.left() > 0s) {
      check_ = Check{query.id, query.input(index)};
    } else {
      answer.results[index].outcome = Outcome::avoided;
      ++rule->skipped;
    }
  }
  std::ranges::sort(alone);
  return alone;
}

void Skipper::note_fault(std::uint64_t query_id, const std::string& signature, const Case& hit,
                         Duration cost) {
  if (!skips_) return;
  const bool was_check = check_ && check_->input == hit.input();
  if (was_check) {
    checks_.spend(cost);
    check_.reset();
  }
  faults_.spend(cost);
  const bool in_debt = has_too_many_faults();
  const bool is_surprise = rules_.predict(hit) == nullptr;
  rules_.learn_hit(signature, hit, cost, in_debt);
  if (is_surprise) surprises_.spend(cost);
  if (is_surprise && surprises_.left() < 0s) {
    rules_.broaden(signature, hit.setup);
    // More hits would teach nothing that the broad rule does not cover.
    const auto is_in_force = [&](const SkipRule& rule) { return rule.is_broad() && rule.covers(hit); };
    if (std::ranges::any_of(rules_.all(), is_in_force)) return sampling_.reset();
  }
  if (sampling_ && sampling_->query_id == query_id) {
    if (sampling_->hits_left > 0) --sampling_->hits_left;
  } else if (!was_check) {
    sampling_ = in_debt ? Sampling{query_id, sampled_hits_in_debt, sampled_harmless_in_debt}
                        : Sampling{query_id, sampled_hits, sampled_harmless};
  }
}

void Skipper::note_slow(const Case& hit, Duration time) {
  rules_.learn_hit(std::string(SkipRule::slow), hit, time, has_too_many_slow());
}

void Skipper::note_answer(const Answer& answer) {
  const Query& query = answer.query;
  const std::size_t sample = random_.below(std::max<std::size_t>(query.candidates.size(), 1));
  const bool has_check = check_ && check_->query_id == query.id;
  for (std::size_t i = has_check ? 0 : sample; i < query.candidates.size() && (has_check || i == sample);
       ++i) {
    const bool is_check = has_check && query.input(i) == check_->input;
    if ((i == sample || is_check) && is_verdict(answer.results[i].outcome))
      rules_.learn_harmless(query.case_at(i), is_check);
  }
}

void Skipper::finish(std::uint64_t query_id) {
  if (check_ && check_->query_id == query_id) check_.reset();
  if (sampling_ && sampling_->query_id == query_id) sampling_.reset();
}

}  // namespace feeler
