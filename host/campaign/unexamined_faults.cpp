#include "host/campaign/unexamined_faults.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace feeler {

UnexaminedFaults::UnexaminedFaults(CampaignStore& store) : store_(store) {
  for (StoredFinding& stored : store.findings()) {
    if (stored.finding.is_unexamined) entries_.push_back({std::move(stored.finding)});
  }
}

std::list<UnexaminedFaults::Entry>::iterator UnexaminedFaults::in_hand_of(const std::string& board) {
  return std::ranges::find_if(entries_,
                              [&](const Entry& entry) { return entry.is_in_hand && entry.board == board; });
}

void UnexaminedFaults::save(Entry& entry, Finding seen, const Totals& now) {
  const Finding& before = entry.finding;
  // A signature of its own, since the real one is known only after minimising.
  const std::uint64_t hash =
      stable_hash(seen.board, now.executions + static_cast<std::uint64_t>(now.elapsed / 1us));
  seen.signature =
      before.is_unexamined ? before.signature : fmt::format("seen-{:08x}", static_cast<std::uint32_t>(hash));
  seen.is_unexamined = true;
  seen.found_after = now.elapsed;
  store_.put_finding(seen, now.executions);
  // The board may have come back with another firmware.
  if (before.is_unexamined && before.firmware != seen.firmware) store_.remove_finding(before);
  entry.finding = std::move(seen);
}

void UnexaminedFaults::hold(const Finding& seen, const Totals& now) {
  const auto entry = in_hand_of(seen.board);
  if (entry == entries_.end())
    return save(entries_.emplace_back(Entry{.board = seen.board, .is_in_hand = true}), seen, now);
  if (entry->finding.fault != seen.fault || entry->finding.reproducer != seen.reproducer)
    save(*entry, seen, now);
}

void UnexaminedFaults::add(const Finding& seen, const Totals& now) {
  const auto is_same = [&](const Entry& entry) {
    return entry.finding.fault.pc == seen.fault.pc && entry.finding.firmware == seen.firmware;
  };
  if (std::ranges::none_of(entries_, is_same))
    save(entries_.emplace_back(Entry{.board = seen.board}), seen, now);
}

void UnexaminedFaults::drop(const std::string& board) {
  const auto entry = in_hand_of(board);
  if (entry == entries_.end()) return;
  store_.remove_finding(entry->finding);
  entries_.erase(entry);
}

void UnexaminedFaults::set_aside(const std::string& board, bool has_stand_in) {
  const auto entry = in_hand_of(board);
  if (entry == entries_.end()) return;
  if (has_stand_in && !entry->finding.fault.self_reported()) return drop(board);
  entry->is_in_hand = false;
}

bool UnexaminedFaults::has_one_for(const std::string& board, const std::string& firmware) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.waits_for(board, firmware); });
}

std::optional<Finding> UnexaminedFaults::take(const std::string& board, const std::string& firmware) {
  for (Entry& entry : entries_) {
    if (!entry.waits_for(board, firmware)) continue;
    entry.board = board;
    entry.is_in_hand = true;
    return entry.finding;
  }
  return std::nullopt;
}

}  // namespace feeler
