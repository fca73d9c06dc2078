#include "analysis/concolic/frontier.hpp"

namespace feeler::analysis {
namespace {

constexpr std::size_t most_bytes = 300 << 20;

std::size_t bytes_of(const Lead& lead) { return lead.input.size() + 2 * sizeof lead; }

}  // namespace

void Frontier::found_family(Bytes input, std::size_t focus, double rarity) {
  const auto family = static_cast<std::uint32_t>(families_.size());
  families_.push_back({.founder = {std::move(input), focus, family, true}});
  founders_.emplace(rarity, family);
}

void Frontier::add(Lead lead) {
  if (bytes_ > most_bytes) return;
  bytes_ += bytes_of(lead);
  Family& family = families_[lead.family];
  if (!lead.is_novel && family.waiting.empty()) turns_.emplace(-family.turns, lead.family);
  std::deque<Lead>& queue = lead.is_novel ? novel_ : family.waiting;
  queue.push_back(std::move(lead));
}

std::optional<Lead> Frontier::take() {
  if (!founders_.empty()) {
    const std::uint32_t family = founders_.top().second;
    founders_.pop();
    return families_[family].founder;
  }
  std::deque<Lead>* queue = &novel_;
  if (novel_.empty()) {
    if (turns_.empty()) return std::nullopt;
    const std::uint32_t number = turns_.top().second;
    turns_.pop();
    Family& family = families_[number];
    if (family.waiting.size() > 1) turns_.emplace(-family.turns - 1, number);
    ++family.turns;
    queue = &family.waiting;
  }
  Lead lead = std::move(queue->front());
  queue->pop_front();
  bytes_ -= bytes_of(lead);
  return lead;
}

void Frontier::start_again() {
  for (const Family& family : families_) add({family.founder.input, 0, family.founder.family, true, true});
}

}  // namespace feeler::analysis
