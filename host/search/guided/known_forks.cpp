#include "host/search/guided/known_forks.hpp"

#include <algorithm>
#include <cmath>

#include "host/search/guided/seen.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {
namespace {

std::uint64_t hash_of_end(ByteView head, std::size_t size) {
  return stable_hash(head.substr(head.size() - std::min(head.size(), size)));
}

}  // namespace

std::map<Symbol, KnownForks::Sighting> KnownForks::take_known(Costs& own, ByteView head,
                                                              std::int64_t tolerance) {
  const Costs all = own;
  std::map<Symbol, Sighting> variants;
  for (std::size_t index = 0; index < known_.size(); ++index) {
    Known& known = known_[index];
    std::vector<std::int64_t> shifts;
    for (const auto& [symbol, cost] : known.costs) {
      if (const auto found = all.find(symbol); found != all.end()) shifts.push_back(found->second - cost);
    }
    if (shifts.size() < known.costs.size() * tuning::fork_overlap) continue;
    std::ranges::sort(shifts);
    const std::int64_t shift = shifts[shifts.size() / 2];
    const std::uint64_t variant = mix(index, mix(shift / (2 * tolerance + 1), hash_of_end(head, 1)));
    const bool is_new =
        known.variants.size() < tuning::most_fork_variants && known.variants.insert(variant).second;
    const double doubt = tuning::variant_lead_cost * std::log2(known.variants.size() + 1);
    for (const auto& [symbol, cost] : known.costs) {
      const auto found = own.find(symbol);
      if (found == own.end() || std::abs(found->second - cost - shift) > tolerance) continue;
      own.erase(found);
      if (is_new) variants[symbol] = {variant, doubt, false};
    }
  }
  return variants;
}

KnownForks::Sighting KnownForks::note_own(const Costs& own, ByteView head) {
  std::uint64_t hash = 0;
  for (const auto& [symbol, cost] : own) hash = mix(hash, symbol);
  if (own.size() > tuning::narrow_fork) {
    if (known_.size() < tuning::most_known_forks) known_.push_back({own});
    return {hash, 0, true};
  }
  // A keyword may hold a letter twice, and one token may end in several places of a grammar.
  if (contexts_.size() > Seen::limit) contexts_.clear();
  const std::uint64_t after_one = mix(hash, hash_of_end(head, 1)),
                      after_two = mix(after_one, hash_of_end(head, 2));
  const bool is_first = contexts_[after_one] == 0;
  if (contexts_[after_two]++ == 0) ++contexts_[after_one];
  if (is_first) ++contexts_[hash];
  return {after_two,
          tuning::repeated_fork_cost * std::log2(contexts_[hash]) +
              tuning::context_cost * std::log2(contexts_[after_one]),
          is_first};
}

std::vector<Exit> KnownForks::exits_of(const Fork& fork, ByteView head, std::int64_t tolerance) {
  const Way& usual = *std::ranges::max_element(fork, {}, [](const Way& way) { return way.symbols.size(); });
  Costs own;
  for (const Way& way : fork) {
    if (&way == &usual) continue;
    for (const Symbol symbol : way.worth_following()) own[symbol] = way.extra_cycles - usual.extra_cycles;
  }
  const std::map<Symbol, Sighting> variants = take_known(own, head, tolerance);
  const Sighting sighting = note_own(own, head);

  std::vector<Exit> exits;
  for (const Way& way : fork) {
    const bool is_usual = &way == &usual;
    for (std::size_t i = 0; i < way.worth_following().size(); ++i) {
      const Symbol symbol = way.symbols[i];
      const bool is_own = is_usual ? !own.empty() && sighting.is_first : own.contains(symbol);
      if (!is_own && !variants.contains(symbol)) continue;
      const Sighting& from = is_own ? sighting : variants.at(symbol);
      const bool is_spare = way.is_inside_range(i);
      exits.push_back(
          {symbol, way.mark, mix(from.key, symbol),
           from.doubt + (is_spare ? tuning::spare_lead_cost : 0) + (is_usual ? tuning::usual_exit_cost : 0),
           from.is_first && !is_spare});
    }
  }
  return exits;
}

}  // namespace feeler::guided
