#include "host/search/guided/corpus.hpp"

#include <algorithm>

#include "host/search/guided/tuning.hpp"

namespace feeler::guided {
namespace {

double selection_cost(const Entry& entry) {
  return (entry.input.size() + tuning::base_size) * (entry.visits + 2) *
         (1U << static_cast<unsigned>(entry.novelty));
}

}  // namespace

void Corpus::add(Entry entry, Random& random) {
  if (entry.novelty == Novelty::none) {
    if (passing_.size() < tuning::most_passing) {
      passing_.push_back(std::move(entry));
    } else {
      // The longer of two gives way, or the pool would fill with inputs that are slow to run.
      Entry &one = random.pick(passing_), &other = random.pick(passing_);
      (one.input.size() > other.input.size() ? one : other) = std::move(entry);
    }
    return;
  }
  auto& fresh = fresh_.at(static_cast<std::size_t>(entry.novelty));
  if (fresh.size() < tuning::most_fresh) fresh.push_back(entry);
  if (!inputs.insert(stable_hash(entry.input, entry.setup))) return;
  if (inputs.keys().size() <= tuning::queue_room.at(static_cast<std::size_t>(entry.novelty)))
    unreported.push_back(entry);
  if (kept.size() < tuning::most_kept) {
    kept.push_back(std::move(entry));
  } else {
    Entry &one = random.pick(kept), &other = random.pick(kept);
    (one.novelty > other.novelty ? one : other) = std::move(entry);
  }
}

Entry Corpus::pick(Random& random) {
  if (kept.empty() || (!passing_.empty() && random.chance(tuning::passing_pick_chance)))
    return random.pick(passing_);
  Entry* best = &random.pick(kept);
  for (int round = 0; round < 3; ++round) {
    Entry& other = random.pick(kept);
    if (selection_cost(other) < selection_cost(*best)) best = &other;
  }
  ++best->visits;
  return *best;
}

bool Corpus::has_fresh() const {
  return std::ranges::any_of(fresh_, [](const auto& fresh) { return !fresh.empty(); });
}

std::optional<Entry> Corpus::take_fresh() {
  for (auto& fresh : fresh_) {
    if (fresh.empty()) continue;
    Entry entry = std::move(fresh.front());
    fresh.pop_front();
    return entry;
  }
  return {};
}

bool Corpus::add_token(const Bytes& text, bool keyword) {
  const auto known = std::ranges::find(tokens, text, &Token::text);
  if (known != tokens.end()) return keyword && !std::exchange(known->keyword, true);
  if (tokens.size() >= (keyword ? tuning::most_tokens : tuning::most_tokens / 2)) return false;
  tokens.push_back({text, keyword});
  return true;
}

bool Corpus::has_keywords() const { return std::ranges::any_of(tokens, &Token::keyword); }

Candidates Corpus::keywords(std::size_t count, Random& random) const {
  Candidates chosen;
  std::size_t seen = 0;
  for (const Token& token : tokens) {
    if (!token.keyword) continue;
    if (++seen <= count) {
      chosen.push_back(token.text);
    } else if (const std::size_t place = random.below(seen); place < count) {
      chosen[place] = token.text;
    }
  }
  return chosen;
}

}  // namespace feeler::guided
