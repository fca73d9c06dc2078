#include "host/triage/skip_rules.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace feeler {
namespace {

constexpr std::size_t most_rules = 256, most_hits = 512, most_harmless = 2048, most_replaced = 16;
/// A new hit is compared with this many of the latest rules, and as many of the latest hits.
constexpr std::size_t most_compared = 12;
/// A rule that asks for no byte at all needs this many hits, and this many harmless inputs that it spares.
constexpr std::size_t hits_for_size_rule = 4, harmless_for_size_rule = 256;
/// A loose rule needs this many hits, and covers at most this many of the harmless inputs that are kept.
constexpr std::size_t hits_for_loose_rule = 3, most_harmless_in_loose_rule = 32;
/// A rule goes once it has been wrong this many times as often as right.
constexpr std::uint64_t most_harmless_per_hit = 8;

/// A broad rule needs this many hits, and spares at least one harmless input in so many.
constexpr std::size_t hits_for_broad_rule = 16, most_harmless_per_spared = 8;
/// Fewer hits will do once they have taken this long, as those of a hang with no address soon have.
constexpr std::size_t dear_hits_for_broad_rule = 3;
constexpr Duration dear_time = 10s;

/// A few ranges, of which every hit holds one, and few harmless inputs do. Nothing if a hit is empty.
ByteRanges ranges_that_tell(const std::vector<ByteRanges>& hits, const std::vector<ByteRanges>& harmless) {
  const auto covered = [](const std::vector<ByteRanges>& inputs, ByteRanges by) {
    return static_cast<double>(
        std::ranges::count_if(inputs, [&](ByteRanges held) { return (held & by).any(); }));
  };
  const auto all = static_cast<double>(hits.size());
  ByteRanges chosen;
  while (covered(hits, chosen) < all) {
    const double hits_before = covered(hits, chosen), harmless_before = covered(harmless, chosen);
    ByteRanges best;
    double best_gain = 0;
    for (std::size_t range = 0; range < chosen.size(); ++range) {
      const ByteRanges more = ByteRanges(chosen).set(range);
      const double gain =
          (covered(hits, more) - hits_before) / (covered(harmless, more) - harmless_before + 1);
      if (gain > best_gain) std::tie(best, best_gain) = std::pair(more, gain);
    }
    if (best.none()) return {};
    chosen = best;
  }
  for (std::size_t range = 0; range < chosen.size(); ++range) {
    if (covered(hits, ByteRanges(chosen).reset(range)) == all) chosen.reset(range);
  }
  return chosen;
}

template <class Item>
void push_bounded(std::deque<Item>& items, Item item, std::size_t most) {
  items.push_back(std::move(item));
  if (items.size() > most) items.pop_front();
}

}  // namespace

/// Of patterns that are otherwise as good, the earlier wins.
std::vector<InputPattern> SkipRules::generalisations_of(const Hit& hit) const {
  std::vector<InputPattern> patterns;
  const auto add = [&](const InputPattern& pattern) {
    for (const InputPattern& form : {pattern.of_any_greater_size(), pattern}) {
      if (std::ranges::count(patterns, form) == 0) patterns.push_back(form);
    }
  };
  const Input& input = hit.content.input();
  add(InputPattern::exactly(input));
  std::size_t rules = 0, hits = 0;
  for (const SkipRule& rule : std::views::reverse(rules_)) {
    if (rule.cause == hit.cause && rule.setup == hit.content.setup && rules++ < most_compared)
      add(rule.pattern.widened(input));
  }
  for (const Hit& other : std::views::reverse(hits_)) {
    if (other.cause == hit.cause && other.content.setup == hit.content.setup && hits++ < most_compared)
      add(InputPattern::exactly(other.content.input()).widened(input));
  }
  return patterns;
}

/// Stops counting once there are more than `most`.
std::size_t SkipRules::count_harmless(const SkipRule& rule, std::size_t most) const {
  std::size_t count = 0;
  for (const Case& harmless : telling_) {
    if (rule.covers(harmless) && ++count > most) return count;
  }
  // One slow input can hide in the time of a batch, so hits outvote the samples, which were not timed alone.
  std::size_t outvoted = rule.is_slow() && rule.pattern.has_bytes() ? rule.hits - 1 : 0;
  for (const Case& harmless : sample_) {
    if (!rule.covers(harmless)) continue;
    if (outvoted > 0) {
      --outvoted;
    } else if (++count > most) {
      break;
    }
  }
  return count;
}

std::size_t SkipRules::count_hits(const SkipRule& rule) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      hits_, [&](const Hit& hit) { return rule.covers(hit.content) && hit.cause == rule.cause; }));
}

void SkipRules::learn_hit(const std::string& cause, const Case& hit, Duration cost, bool may_be_loose) {
  const auto charge = [&](SkipRule& rule) {
    rule.time += cost;
    rule.longest = std::max(rule.longest, cost);
  };
  SkipRule* strict = nullptr;
  for (SkipRule& rule : rules_) {
    if (rule.cause != cause || rule.setup != hit.setup) continue;
    if (!rule.covers(hit)) {
      rule.covers_every_hit = false;
      continue;
    }
    ++rule.hits;
    if (!rule.is_loose()) strict = &rule;
  }
  if (strict != nullptr) return charge(*strict);

  const std::vector<InputPattern> patterns = generalisations_of({cause, hit});
  push_bounded(hits_, {cause, hit}, most_hits);
  // The input itself has just been seen to be costly, whatever it did before.
  SkipRule best{cause, hit.setup, InputPattern::exactly(hit.input())};
  std::optional<SkipRule> best_loose;
  for (const InputPattern& pattern : patterns) {
    SkipRule rule{cause, hit.setup, pattern};
    rule.hits = count_hits(rule);
    if (rule.hits <= best.hits) continue;
    if (!pattern.has_bytes() && (rule.hits < hits_for_size_rule || sample_.size() < harmless_for_size_rule))
      continue;
    const bool tolerates = may_be_loose && pattern.has_bytes() && rule.hits >= hits_for_loose_rule;
    const std::size_t tolerated =
        tolerates ? std::min<std::size_t>(rule.hits, most_harmless_in_loose_rule) : 0;
    rule.harmless = count_harmless(rule, tolerated);
    if (!rule.is_loose()) {
      best = std::move(rule);
    } else if (rule.harmless <= tolerated && (!best_loose || rule.hits > best_loose->hits)) {
      best_loose = std::move(rule);
    }
  }
  best.hits = std::max<std::uint64_t>(best.hits, 1);
  charge(best);
  if (best_loose && best_loose->hits > best.hits) {
    best_loose->longest = cost;
    adopt(std::move(*best_loose));
  }
  adopt(std::move(best));
}

/// The rules that it makes needless hand it their figures.
void SkipRules::adopt(SkipRule rule) {
  rules_.remove_if([&](SkipRule& old) {
    if (old.is_broad() || old.cause != rule.cause || old.setup != rule.setup ||
        (rule.is_loose() && !old.is_loose()))
      return false;
    const auto is_handed_over = [&](const Hit& hit) {
      return !old.covers(hit.content) || rule.covers(hit.content);
    };
    const InputPattern& narrow = old.pattern;
    if (narrow.least_size < rule.pattern.least_size || !narrow.prefix.starts_with(rule.pattern.prefix) ||
        (old.pattern != rule.pattern && count_hits(old) == 0) ||
        !std::ranges::all_of(hits_, is_handed_over)) {
      return false;
    }
    rule.skipped += old.skipped;
    rule.time += old.time;
    rule.longest = std::max(rule.longest, old.longest);
    if (old.is_loose()) return true;
    std::ranges::move(std::exchange(old.replaced, {}), std::back_inserter(rule.replaced));
    if (old.hits > 1)
      rule.replaced.push_back({old.cause, old.setup, old.pattern, old.hits, 0, 0, 0s, old.longest});
    return true;
  });
  std::ranges::stable_sort(rule.replaced, std::greater(), &SkipRule::hits);
  rule.replaced.resize(std::min(rule.replaced.size(), most_replaced));
  if (is_full())
    rules_.erase(
        std::ranges::min_element(rules_, {}, [](const SkipRule& old) { return old.skipped + old.hits; }));
  rules_.push_back(std::move(rule));
}

void SkipRules::learn_harmless(const Case& harmless, bool is_telling) {
  const bool was_timed = is_telling;
  for (SkipRule& rule : rules_) {
    if ((rule.is_slow() && !was_timed) || !rule.covers(harmless)) continue;
    is_telling = true;
    ++rule.harmless;
    for (SkipRule& narrower : std::exchange(rule.replaced, {})) {
      if (!narrower.covers(harmless) && !is_full()) rules_.push_back(std::move(narrower));
    }
  }
  std::erase_if(rules_, [](const SkipRule& rule) {
    return !rule.is_broad() && rule.harmless > most_harmless_per_hit * rule.hits;
  });
  push_bounded(is_telling ? telling_ : sample_, harmless, most_harmless);
}

void SkipRules::broaden(const std::string& cause, const Setup& setup) {
  std::vector<ByteRanges> hits, harmless;
  InputPattern pattern;
  for (const Hit& hit : hits_) {
    if (hit.cause != cause || hit.content.setup != setup) continue;
    const Input& input = hit.content.input();
    pattern = hits.empty() ? InputPattern::exactly(input) : pattern.widened(input);
    hits.push_back(ranges_in(input));
  }
  pattern = pattern.of_any_greater_size();
  Duration time{};
  for (const SkipRule& rule : rules_) time += rule.cause == cause && rule.setup == setup ? rule.time : 0s;
  if (hits.size() < (time < dear_time ? hits_for_broad_rule : dear_hits_for_broad_rule)) return;
  for (const Case& sample : sample_) {
    if (pattern.matches(sample.input())) harmless.push_back(ranges_in(sample.input()));
  }
  pattern.any_of = ranges_that_tell(hits, harmless);
  const auto spared = static_cast<std::size_t>(
      std::ranges::count_if(sample_, [&](const Case& sample) { return !pattern.matches(sample.input()); }));
  if (pattern.any_of.none() || spared == 0 || spared * most_harmless_per_spared < sample_.size()) return;
  auto rule = std::ranges::find_if(rules_, [&](const SkipRule& old) {
    return old.is_broad() && old.cause == cause && old.setup == setup;
  });
  // First, since it is the quickest to match and the likeliest to.
  if (rule == rules_.end())
    rule = rules_.insert(rules_.begin(), {.cause = cause, .setup = setup, .harmless = 1});
  rule->pattern = std::move(pattern);
  rule->hits = hits.size();
  rule->covers_every_hit = true;
}

void SkipRules::forget(const std::string& cause) {
  std::erase_if(rules_, [&](const SkipRule& rule) { return rule.cause == cause; });
  std::erase_if(hits_, [&](const Hit& hit) { return hit.cause == cause; });
}

bool SkipRules::is_full() const { return rules_.size() >= most_rules; }

const SkipRule* SkipRules::predict(const Case& some) const {
  const auto found = std::ranges::find_if(
      rules_, [&](const SkipRule& rule) { return !rule.is_loose() && rule.covers(some); });
  return found == rules_.end() ? nullptr : &*found;
}

}  // namespace feeler
