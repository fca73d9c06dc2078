#include "host/device/guard/gate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"

namespace feeler {
namespace {

/// A search leaves one part in this many of a budget, and no more than triage of one finding needs.
constexpr std::uint64_t reserve_share = 4, largest_reserve = 16;
/// Minimising takes one part in this many of what is left, and leaves enough to confirm the result.
constexpr std::uint64_t spare_share = 5, kept_to_confirm = 6;

}  // namespace

bool Gate::is_given_step(ByteView message) const {
  return wear_.allows_step && wear_.allows_step(message, wear_.record->given.contains(Bytes(message)));
}

bool Gate::permits(ByteView message, bool is_step) const {
  const auto closes = [&](const Bytes& start) { return message.starts_with(start); };
  return ((!rule_ || rule_(message)) && std::ranges::none_of(closed_, closes)) ||
         (is_step && is_given_step(message));
}

bool Gate::allows(ByteView message, bool is_step) const {
  return permits(message, is_step) && (wear_.budgets.empty() || can_afford({Bytes(message)}));
}

bool Gate::allows_all(const Sequence& setup) const {
  return std::ranges::all_of(setup, [&](ByteView message) { return permits(message, true); });
}

std::vector<std::string> Gate::names_of(ByteView message) const {
  return wear_.names_of ? wear_.names_of(message) : std::vector<std::string>();
}

bool Gate::can_afford(const Sequence& messages, bool is_search) const {
  if (wear_.budgets.empty()) return true;
  RequestCounts needed;
  for (const Input& message : messages) {
    for (const std::string& name : names_of(message)) ++needed[name];
  }
  return std::ranges::all_of(wear_.budgets, [&](const auto& row) {
    const auto& [name, budget] = row;
    if (!needed.contains(name)) return true;
    const auto sent = wear_.record->sent.find(name);
    const std::uint64_t reserve = is_search ? std::min(budget / reserve_share, largest_reserve) : 0;
    return needed[name] + reserve + (sent == wear_.record->sent.end() ? 0 : sent->second) <= budget;
  });
}

bool Gate::can_spare(std::uint64_t spent_before) const {
  return spent_ == spent_before || (left_ > kept_to_confirm && spent_ - spent_before < left_ / spare_share);
}

bool Gate::pass(ByteView message) {
  if (rule_ && !rule_(message) && !is_given_step(message)) {
    throw UsageError("the guard refuses the request " + to_hex(message, " "),
                     "allow it by name in the board file's [guard] table, if that is safe");
  }
  wait(1);
  return count(message);
}

// Nothing waits between the test and the count, so two boards cannot both take the last of a budget.
bool Gate::count(ByteView message) {
  const std::vector<std::string> names = names_of(message);
  if (names.empty()) return true;
  if (!can_afford({Bytes(message)})) return false;
  std::uint64_t least_left = UINT64_MAX;
  for (const std::string& name : names) {
    const std::uint64_t sent = ++wear_.record->sent[name];
    if (const auto budget = wear_.budgets.find(name); budget != wear_.budgets.end())
      least_left = std::min(least_left, budget->second - sent);
  }
  const bool has_budget = least_left != UINT64_MAX;
  if (has_budget) {
    ++spent_;
    left_ = least_left;
  }
  wear_.record->on_count(has_budget);
  return true;
}

void Gate::wait(std::size_t count) {
  if (spacing_ == 0s) return;
  clock_.sleep_until(next_);
  next_ = std::max(next_, clock_.now()) + spacing_ * static_cast<Duration::rep>(count);
}

std::string describe_counts(const RequestCounts& sent, const RequestCounts& budgets) {
  std::string text;
  for (const auto& [name, count] : sent) {
    text += fmt::format("{}{} {}", text.empty() ? "requests that change the ECU: " : ", ", escape(name),
                        format_count(count));
    const auto budget = budgets.find(name);
    if (budget == budgets.end()) continue;
    text += " of " + format_count(budget->second);
    const std::uint64_t reserve = std::min(budget->second / reserve_share, largest_reserve);
    if (count >= budget->second) {
      text += " (the budget is spent)";
    } else if (count + reserve >= budget->second) {
      text += " (the rest is kept to confirm findings)";
    }
  }
  return text;
}

std::vector<Bytes> encode_counts(const RequestCounts& counts) {
  std::vector<Bytes> rows;
  for (const auto& [name, count] : counts) rows.push_back(fmt::format("{} {}", count, name));
  return rows;
}

RequestCounts decode_counts(const std::vector<Bytes>& rows) {
  RequestCounts counts;
  for (const Bytes& row : rows) {
    const std::size_t space = row.find(' ');
    const auto count = parse_integer(row.substr(0, space));
    if (space == Bytes::npos || count.value_or(-1) < 0) {
      throw UsageError("the stored count of requests is damaged, so the budgets cannot be kept",
                       "start in a new folder, with budgets that allow for what was sent");
    }
    counts[row.substr(space + 1)] = static_cast<std::uint64_t>(*count);
  }
  return counts;
}

}  // namespace feeler
