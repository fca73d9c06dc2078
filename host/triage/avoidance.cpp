#include "host/triage/avoidance.hpp"

#include <algorithm>

namespace feeler {
namespace {

constexpr std::size_t most_rules = 128;
constexpr std::size_t most_survivors = 2048;
constexpr std::size_t longest_compared = 512;

Bytes longest_common_subsequence(ByteView a, ByteView b) {
  a = a.substr(0, longest_compared);
  b = b.substr(0, longest_compared);
  const std::size_t width = b.size() + 1;
  std::vector<std::uint16_t> length((a.size() + 1) * width);
  const auto at = [&](std::size_t i, std::size_t j) -> std::uint16_t& { return length[i * width + j]; };
  for (std::size_t i = a.size(); i-- > 0;) {
    for (std::size_t j = b.size(); j-- > 0;) {
      at(i, j) = a[i] == b[j] ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1));
    }
  }
  Bytes common;
  for (std::size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i] == b[j]) {
      common += a[i++];
      ++j;
    } else {
      ++(at(i + 1, j) >= at(i, j + 1) ? i : j);
    }
  }
  return common;
}

template <class Item>
void push_bounded(std::deque<Item>& items, Item item, std::size_t most) {
  items.push_back(std::move(item));
  if (items.size() > most) items.pop_front();
}

}  // namespace

bool InputPattern::matches(ByteView input) const {
  if (input.size() < least_size || !input.starts_with(prefix)) return false;
  std::size_t at = prefix.size();
  for (const char byte : scattered) {
    at = input.find(byte, at);
    if (at++ == ByteView::npos) return false;
  }
  return true;
}

InputPattern InputPattern::widened(const Input& input) const {
  const std::size_t shared = common_prefix_size(prefix, input);
  return {prefix.substr(0, shared),
          longest_common_subsequence(prefix.substr(shared) + scattered, ByteView(input).substr(shared)),
          std::min(least_size, input.size())};
}

bool Avoidance::Rule::covers(const Setup& in, ByteView input) const {
  return (exact ? input == first_hit : pattern.matches(input)) && in == setup;
}

void Avoidance::learn_hit(const std::string& signature, const Setup& setup, const Input& input,
                          bool by_itself) {
  const auto is_sound = [&](const InputPattern& pattern) {
    const auto covered = [&](const auto& known) {
      return pattern.matches(known.second) && known.first == setup;
    };
    return std::ranges::none_of(survivors_, covered) && std::ranges::none_of(counterexamples_, covered);
  };
  if (const std::string* predicted = predict(setup, input); predicted != nullptr && *predicted == signature)
    return;
  for (Rule& rule : rules_) {
    if (rule.signature != signature || rule.setup != setup || !by_itself || !rule.by_itself) continue;
    InputPattern wider = rule.pattern.widened(input);
    if (!is_sound(wider)) continue;
    rule.pattern = std::move(wider);
    rule.exact = false;
    return;
  }
  const InputPattern pattern = InputPattern::of(input);
  const bool exact = by_itself ? !is_sound(pattern) : input.empty();
  push_bounded(rules_, Rule{signature, setup, pattern, input, by_itself, exact}, most_rules);
}

void Avoidance::learn_survivor(const Setup& setup, const Input& input) {
  bool refutes = false;
  for (Rule& rule : rules_) {
    if (!rule.by_itself || rule.exact || !rule.covers(setup, input)) continue;
    rule.pattern = InputPattern::of(rule.first_hit);
    rule.exact = rule.pattern.matches(input);
    refutes = true;
  }
  push_bounded(refutes ? counterexamples_ : survivors_, {setup, input}, most_survivors);
}

const std::string* Avoidance::predict(const Setup& setup, ByteView input) const {
  const auto rule = std::ranges::find_if(rules_, [&](const Rule& r) { return r.covers(setup, input); });
  return rule == rules_.end() ? nullptr : &rule->signature;
}

}  // namespace feeler
