#include "host/campaign/progress_watch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "base/words.hpp"

namespace feeler {
namespace {

/// The first note comes after this long, and each further one after twice as long as the last. Triage
/// comes to an end, and so while it works the notes do not thin out.
constexpr Duration first_patience = 30s;
/// A link is blamed once it has repeated this many requests, and one for every so many bytes sent.
constexpr std::uint64_t least_repeats = 100, bytes_per_repeat = 100;

std::uint64_t count_in(const std::map<std::string, std::uint64_t>& counts, const char* name) {
  const auto found = counts.find(name);
  return found == counts.end() ? 0 : found->second;
}

std::string why_idle(const CampaignStatus& status, const Totals& before) {
  std::string reasons;
  for (const BoardStatus& board : status.boards) {
    if (!board.activity.empty())
      reasons +=
          fmt::format("{}{}: {}", reasons.empty() ? "" : "; ", printable_name(board.name), board.activity);
  }
  const auto has_grown = [&](const char* name) {
    return count_in(status.totals.counters, name) > count_in(before.counters, name);
  };
  if (!reasons.empty()) return reasons;
  if (has_grown(counter::avoided))
    return "the skip rules cover all that the search proposes; fix the known findings";
  if (has_grown(counter::refused))
    return "the guard refuses all that the search proposes; allow more, or change --prefix";
  return "the search has proposed nothing that the board takes; check --max-len, --prefix and --alphabet";
}

}  // namespace

std::optional<std::string> ProgressWatch::look(const CampaignStatus& status, Time now) {
  for (const BoardStatus& board : status.boards) {
    const std::uint64_t repeats = count_in(board.device.link.faults, repeated_requests);
    if (has_blamed_link_ || repeats < least_repeats || repeats * bytes_per_repeat < board.device.link.sent)
      continue;
    has_blamed_link_ = true;
    return fmt::format(
        "the link to {} loses so much that {} had to be sent again; if its UART keeps only part of "
        "each burst, set byte_gap, or lower the baud rate",
        printable_name(board.name), count_of(repeats, "request"));
  }
  if (!last_progress_ || status.totals.executions != at_last_progress_.executions) {
    last_progress_ = now;
    noted_after_ = {};
    at_last_progress_ = status.totals;
  }

  const bool is_in_triage = std::ranges::any_of(
      status.boards, [](const BoardStatus& board) { return board.is_up && !board.activity.empty(); });
  const Duration idle = now - *last_progress_;
  if (idle < noted_after_ + std::max(first_patience, is_in_triage ? 0s : noted_after_)) return std::nullopt;
  noted_after_ = idle;
  return fmt::format("no new input has run for {}: {}",
                     format_duration(std::chrono::floor<std::chrono::seconds>(idle)),
                     why_idle(status, at_last_progress_));
}

}  // namespace feeler
