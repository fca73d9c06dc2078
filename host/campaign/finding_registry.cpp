#include "host/campaign/finding_registry.hpp"

#include <algorithm>
#include <utility>

namespace feeler {
namespace {

/// The second board may be the faulty one, so a third is asked before the first is blamed.
constexpr std::size_t most_denials = 2;

bool repeats(const Finding& finding) { return finding.confirmed || finding.is_board_fault(); }

bool lacks_opinion(const Finding& finding) {
  return repeats(finding) && finding.also_on.empty() && finding.not_on.size() < most_denials;
}

auto rank_of(const Finding& finding) {
  const Sequence steps = finding.reproducer.messages();
  std::size_t size = 0;
  for (const Input& step : steps) size += step.size();
  return std::tuple(!repeats(finding), steps.size(), size, steps);
}

}  // namespace

Finding joined(const Finding& a, const Finding& b) {
  Finding best = rank_of(b) < rank_of(a) ? b : a;
  best.hits = std::max(a.hits, b.hits);
  if (!repeats(a) || !repeats(b)) return best;
  std::set<std::string> seen{a.board, b.board};
  std::set<std::string> denied;
  for (const Finding* account : {&a, &b}) {
    seen.insert(account->also_on.begin(), account->also_on.end());
    denied.insert(account->not_on.begin(), account->not_on.end());
  }
  for (const std::string& board : seen) denied.erase(board);
  seen.erase(best.board);
  best.also_on.assign(seen.begin(), seen.end());
  best.not_on.assign(denied.begin(), denied.end());
  best.confirmed = !best.is_board_fault();
  return best;
}

bool FindingRegistry::Entry::wants(const std::string& firmware, const std::string& board) const {
  return is_open && finding.firmware == firmware && finding.board != board && !asked.contains(board) &&
         !std::ranges::binary_search(finding.not_on, board);
}

// A finding from an earlier run is not tried again: its board may have had another name, or another
// firmware of the same name.
FindingRegistry::FindingRegistry(CampaignStore& store, Hooks hooks)
    : store_(store), hooks_(std::move(hooks)) {
  for (StoredFinding& stored : store.findings()) {
    if (stored.finding.is_unexamined) continue;
    Entry& known = entries_.emplace_back(Entry{std::move(stored.finding)});
    by_name_[{known.finding.firmware, known.finding.signature}] = &known;
  }
}

const FindingRegistry::Entry* FindingRegistry::find(const Finding& finding) const {
  const auto found = by_name_.find({finding.firmware, finding.signature});
  return found == by_name_.end() ? nullptr : found->second;
}

void FindingRegistry::add(const Finding& finding) {
  Entry*& slot = by_name_[{finding.firmware, finding.signature}];
  if (slot != nullptr && (repeats(slot->finding) || !repeats(finding)))
    return update(*slot, joined(slot->finding, finding));
  if (slot == nullptr) slot = &entries_.emplace_back();
  Entry& known = *slot;
  known = {.finding = finding, .is_pending = true, .is_open = lacks_opinion(finding)};
  known.finding.found_after = hooks_.now().elapsed;
  if (known.is_open) open_.push_back(&known);
  if (!known.is_open || !hooks_.has_other_board(known)) return decide(known);
  save(known);
}

void FindingRegistry::add_hit(const Finding& finding, const std::string& board) {
  const auto found = by_name_.find({finding.firmware, finding.signature});
  if (found == by_name_.end()) return;
  Entry& known = *found->second;
  ++known.finding.hits;
  known.has_unsaved_hits = true;
  if (finding.confirmed && known.is_open && board != known.finding.board) {
    Finding account = known.finding;
    account.board = board;
    update(known, joined(known.finding, account));
  }
}

FindingRegistry::Entry* FindingRegistry::next_for(const std::string& firmware, const std::string& board) {
  const auto found = std::ranges::find_if(
      open_, [&](const Entry* open) { return !open->is_being_tried && open->wants(firmware, board); });
  return found == open_.end() ? nullptr : *found;
}

void FindingRegistry::add_opinion(Entry& tried, const std::string& board, std::optional<bool> reproduced) {
  tried.asked.insert(board);
  Finding account = tried.finding;
  if (reproduced) (*reproduced ? account.also_on : account.not_on).push_back(board);
  update(tried, joined(tried.finding, account));
}

void FindingRegistry::update(Entry& known, Finding finding) {
  const bool overturned = finding.confirmed != known.finding.confirmed;
  const bool changed = finding.also_on != known.finding.also_on || finding.not_on != known.finding.not_on ||
                       finding.reproducer.messages() != known.finding.reproducer.messages();
  finding.found_after = known.finding.found_after;
  known.finding = std::move(finding);
  known.is_open = known.is_open && lacks_opinion(known.finding);
  if (!known.is_open) std::erase(open_, &known);
  if (known.is_pending ? !known.is_open || !hooks_.has_other_board(known) : overturned) return decide(known);
  if (changed) save(known);
}

void FindingRegistry::review(bool closing) {
  for (Entry* open : std::vector(open_)) {
    if (open->is_pending && (closing || !hooks_.has_other_board(*open))) decide(*open);
  }
}

void FindingRegistry::decide(Entry& known) {
  known.is_pending = false;
  const Path entry = save(known);
  hooks_.on_decided({known.finding, entry});
}

Path FindingRegistry::save(Entry& known) {
  known.has_unsaved_hits = false;
  Finding stored = known.finding;
  if (known.is_pending) {
    stored.confirmed = false;
    stored.not_on.clear();
  }
  return store_.put_finding(stored, hooks_.now().executions);
}

void FindingRegistry::name_firmware(const std::string& identity) {
  store_.name_firmware(identity);
  for (Entry& known : entries_) {
    if (!known.finding.firmware.empty() || by_name_.contains({identity, known.finding.signature})) continue;
    by_name_.erase({"", known.finding.signature});
    known.finding.firmware = identity;
    by_name_[{identity, known.finding.signature}] = &known;
  }
}

void FindingRegistry::save_hits() {
  for (Entry& known : entries_) {
    if (known.has_unsaved_hits) save(known);
  }
}

}  // namespace feeler
