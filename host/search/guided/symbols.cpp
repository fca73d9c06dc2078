#include "host/search/guided/symbols.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace feeler::guided {

Alphabet::Alphabet(const std::vector<Bytes>& symbols) {
  for (const Bytes& symbol : symbols) {
    if (symbol.empty()) continue;
    starting_with_[byte_at(symbol, 0)].push_back(symbols_.size());
    symbols_.push_back(symbol);
    bytes_ = bytes_ && symbol.size() == 1;
    text_ = text_ && std::ranges::all_of(symbol, guided::is_text);
  }
  for (auto& list : starting_with_) {
    std::ranges::stable_sort(list, std::greater(), [&](Symbol symbol) { return symbols_[symbol].size(); });
  }
}

std::optional<Symbol> Alphabet::first_of(ByteView text) const {
  if (text.empty()) return {};
  for (const Symbol symbol : starting_with_[byte_at(text, 0)]) {
    if (bytes_ || text.starts_with(symbols_[symbol])) return symbol;
  }
  return {};
}

std::vector<Bytes> Alphabet::spell(const std::vector<Symbol>& symbols) const {
  std::vector<Bytes> texts(symbols.size());
  std::ranges::transform(symbols, texts.begin(), [this](Symbol symbol) { return symbols_[symbol]; });
  return texts;
}

bool Alphabet::spells(ByteView text) const {
  while (const auto symbol = first_of(text)) text.remove_prefix(symbols_[*symbol].size());
  return text.empty();
}

std::vector<std::size_t> Alphabet::cuts(ByteView input, std::size_t from) const {
  std::vector<std::size_t> cuts;
  cuts.reserve(input.size() + 1);
  for (std::size_t at = from; at < input.size();) {
    cuts.push_back(at);
    const auto symbol = bytes_ ? std::nullopt : first_of(input.substr(at));
    at += symbol ? symbols_[*symbol].size() : 1;
  }
  cuts.push_back(input.size());
  return cuts;
}

Classes::Classes(std::size_t symbols) : class_of_(symbols), members_(1, std::vector<Symbol>(symbols)) {
  std::iota(members_[0].begin(), members_[0].end(), 0);
}

std::vector<Symbol> Classes::refine(std::span<const std::uint16_t> values) {
  std::vector<Symbol> parted;
  for (std::size_t index = 0, count = members_.size(); index < count; ++index) {
    std::map<std::uint16_t, std::vector<Symbol>> parts;
    for (const Symbol symbol : members_[index]) parts[values[symbol]].push_back(symbol);
    if (parts.size() < 2) continue;
    const auto largest =
        std::ranges::max_element(parts, {}, [](const auto& part) { return part.second.size(); });
    members_[index] = std::move(largest->second);
    parts.erase(largest);
    for (auto& [value, part] : parts) {
      for (const Symbol symbol : part) class_of_[symbol] = members_.size();
      parted.push_back(part.front());
      members_.push_back(std::move(part));
    }
  }
  return parted;
}

std::vector<Symbol> Classes::sample(Random& random) const {
  std::vector<Symbol> sample;
  sample.reserve(members_.size());
  for (const auto& members : members_) sample.push_back(random.pick(members));
  std::ranges::sort(sample);
  return sample;
}

std::optional<std::size_t> pick_weighted(Random& random, std::span<const float> weights) {
  double rest = std::accumulate(weights.begin(), weights.end(), 0.0) * random.fraction();
  std::optional<std::size_t> chosen;
  for (std::size_t i = 0; i < weights.size() && rest >= 0; ++i) {
    if (weights[i] <= 0) continue;
    chosen = i;
    rest -= weights[i];
  }
  return chosen;
}

}  // namespace feeler::guided
