#include "host/triage/skipper.hpp"

#include <algorithm>
#include <utility>

namespace feeler {
namespace {

// Shares of a board's time: for resets after known faults, for those of them that test a rule, and for
// slow inputs. Each budget also holds some time for a burst.
constexpr double fault_share = 0.15, check_share = 0.04, slow_share = 1.0 / 3;
constexpr Duration fault_burst = 500ms, check_burst = 50ms, slow_burst = 2s;
/// A hit that only a broad rule foresaw teaches little, and counts this many times.
constexpr long futile_surprise_weight = 4;
/// After a hit, others of its query run alone until this many have hit too, or this many were harmless.
constexpr unsigned sampled_hits = 3, sampled_harmless = 8;
constexpr unsigned sampled_hits_in_debt = 2, sampled_harmless_in_debt = 4;

/// Tells a byte by its value, its place, and the first byte, which may select the command.
std::size_t slot_of(ByteView input, std::size_t at) {
  return (byte_at(input, 0) * std::size_t{37} + at) * 256 + byte_at(input, at);
}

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

/// Few slow inputs get to run, so half of the burst is kept for those with a byte that none has had at its
/// place. A sweep behind a slow command then goes on where the last one ran out of time.
bool Skipper::takes_slow(ByteView input, Duration left) {
  if (left > slow_burst / 2) return true;
  for (std::size_t at = 0; at < input.size(); ++at) {
    if (!slow_values_[slot_of(input, at) % slow_values_.size()]) return true;
  }
  return false;
}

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
  const bool broad_faults = surprises_.left() < 0s;
  // A cause with a broad rule has hundreds of others, which come later. While it has missed no hit, they
  // would only skip harmless inputs, and matching them would take longer than running an input.
  std::vector<const SkipRule*> broad;
  for (SkipRule& rule : rules_.all()) {
    const bool applies = rule.is_slow()    ? !rule.is_loose() || loose_slow
                         : rule.is_broad() ? skips_ && loose_faults && broad_faults
                                           : skips_ && (!rule.is_loose() || loose_faults);
    if (!applies || rule.setup != query.setup) continue;
    if (std::ranges::any_of(broad, [&](const SkipRule* wider) { return wider->cause == rule.cause; }))
      continue;
    if (rule.covers_every_hit) broad.push_back(&rule);
    if (rule.pattern.may_match(query.prefix, query.tail)) fitting.push_back(&rule);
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
  const bool may_check = !covered.empty() && checks_.left() > 0s;
  for (Duration slow_left = slow_.left(); !covered.empty(); covered.pop_back()) {
    std::swap(covered[random_.below(covered.size())], covered.back());
    const auto [index, rule] = covered.back();
    if (rule->is_slow() && (!skips_ || (slow_left > 0s && takes_slow(query.input(index), slow_left)))) {
      slow_left -= rule->longest;
      alone.push_back(index);
    } else if (!rule->is_slow() && !check_ && may_check) {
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
  const auto has_broad_rule = [&] {
    return std::ranges::any_of(rules_.all(),
                               [&](const SkipRule& rule) { return rule.is_broad() && rule.covers(hit); });
  };
  // The samples that follow a surprise are part of its cost.
  if (!was_check) surprises_.spend(is_surprise && has_broad_rule() ? futile_surprise_weight * cost : cost);
  if (is_surprise && surprises_.left() < 0s) {
    rules_.broaden(signature, hit.setup);
    // More hits would teach nothing that the broad rule does not cover.
    if (has_broad_rule()) return sampling_.reset();
  }
  if (sampling_ && sampling_->query_id == query_id) {
    if (sampling_->hits_left > 0) --sampling_->hits_left;
  } else if (!was_check) {
    sampling_ = in_debt ? Sampling{query_id, sampled_hits_in_debt, sampled_harmless_in_debt}
                        : Sampling{query_id, sampled_hits, sampled_harmless};
  }
}

void Skipper::note_leak(std::uint64_t query_id, const std::string& signature, const Case& last,
                        Duration cost) {
  has_too_many_faults() ? note_fault(query_id, signature, last, cost) : faults_.spend(cost);
}

void Skipper::thin_out(Answer& answer) {
  for (Result& result : answer.results) {
    if (result.outcome == Outcome::pending && random_.chance(0.5)) result.outcome = Outcome::avoided;
  }
}

void Skipper::note_slow(const Case& hit, Duration time) {
  for (std::size_t at = 0; at < hit.input().size(); ++at)
    slow_values_[slot_of(hit.input(), at) % slow_values_.size()] = true;
  rules_.learn_hit(std::string(SkipRule::slow), hit, time, has_too_many_slow());
}

void Skipper::note_answer(const Answer& answer) {
  const Query& query = answer.query;
  const std::size_t sample = random_.below(std::max<std::size_t>(query.candidates.size(), 1));
  const bool has_check = check_ && check_->query_id == query.id;
  for (std::size_t i = has_check ? 0 : sample; i < query.candidates.size() && (has_check || i == sample);
       ++i) {
    const bool is_check = has_check && query.input(i) == check_->input;
    if ((i != sample && !is_check) || !is_verdict(answer.results[i].outcome)) continue;
    // One that is known to be slow ran alone, and has no part in this answer's time.
    const Case ran = query.case_at(i);
    if (const SkipRule* rule = rules_.predict(ran); rule == nullptr || !rule->is_slow())
      rules_.learn_harmless(ran, is_check);
  }
}

void Skipper::finish(std::uint64_t query_id) {
  if (check_ && check_->query_id == query_id) check_.reset();
  if (sampling_ && sampling_->query_id == query_id) sampling_.reset();
}

}  // namespace feeler
