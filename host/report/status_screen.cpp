#include "host/report/status_screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/report/skip_rule_text.hpp"

namespace feeler {
namespace {

constexpr Duration rate_window = 3s;
constexpr std::size_t rules_on_screen = 4, rules_in_summary = 8;

std::string whole(double value) { return format_count(static_cast<std::uint64_t>(std::max(value, 0.0))); }

std::string clock_time(Duration duration) {
  return duration < 1min ? fmt::format("{}s", duration / 1s) : format_duration(duration);
}

std::string findings_of(const Totals& totals) {
  return count_of(totals.crashes, "crash", "crashes") + ", " + count_of(totals.hangs, "hang");
}

std::string time_left(const CampaignStatus& status, double rate) {
  std::optional<Duration> left = status.time_left;
  if (status.runs_left && rate >= 1) {
    const double seconds = std::min(static_cast<double>(*status.runs_left) / rate, 1e9);
    left = std::min(left.value_or(Duration::max()), from_seconds(seconds));
  }
  return left ? clock_time(*left) + " left" : "until Ctrl-C";
}

std::uint64_t sum_of(const FaultCounts& faults) {
  std::uint64_t sum = 0;
  for (const auto& [cause, count] : faults) sum += count;
  return sum;
}

std::string boards_up(const CampaignStatus& status) {
  return fmt::format("{} of {} boards up", std::ranges::count_if(status.boards, &BoardStatus::is_up),
                     status.boards.size());
}

bool has_mixed_firmware(const CampaignStatus& status) {
  const auto first = std::ranges::find_if(status.boards, &BoardStatus::is_up);
  return std::any_of(first, status.boards.end(), [&](const BoardStatus& board) {
    return board.is_up && board.firmware != first->firmware;
  });
}

/// Breaks `text` between words, since the screen cuts what is too long.
std::vector<std::string> wrapped_rows(std::string_view label, const std::string& text, std::size_t width) {
  std::vector<std::string> rows{fmt::format("  {:<11}", label)};
  const std::size_t indent = rows.front().size();
  std::istringstream words(text);
  for (std::string word; words >> word; rows.back() += " " + word) {
    if (rows.back().size() > indent && rows.back().size() + 1 + word.size() > width)
      rows.emplace_back(indent, ' ');
  }
  return rows;
}

/// A long prefix changes at its end.
std::string end_of(const Input& input) {
  constexpr std::size_t shown = 40;
  return input.size() <= shown ? quote(input) : "..." + quote(input.substr(input.size() - shown));
}

}  // namespace

void StatusScreen::show(const CampaignStatus& status) {
  while (recent_.size() > 1 && status.run_time - recent_.front().run_time > rate_window) recent_.pop_front();
  if (status.run_time == 0s) recent_.clear();
  recent_.push_back(status);
  if (live_.is_terminal()) return draw();
  if (status.run_time < next_line_) return;
  next_line_ = status.run_time + std::clamp<Duration>(status.run_time / 4, 5s, 10min);
  say(plain_line(status));
  for (const Obstacle& obstacle : status.obstacles) {
    if (told_.insert(obstacle.kind).second) say(describe(obstacle));
  }
}

void StatusScreen::say(const std::string& text) {
  const bool had_block = live_.is_drawn();
  clear();
  // Output that has gone away, such as a closed terminal, must not end the campaign.
  std::fputs((printable_text(text) + "\n").c_str(), out_);
  if (had_block) draw();
  std::fflush(out_);
}

void StatusScreen::draw() { live_.draw(block(recent_.back(), live_.size().rows)); }

StatusScreen::Rates StatusScreen::rates_of(const CampaignStatus& status, std::size_t board) const {
  const double seconds = to_seconds(status.run_time - earlier().run_time);
  if (seconds <= 0 || board >= earlier().boards.size()) return {};
  const BoardStatus& now = status.boards[board];
  const BoardStatus& then = earlier().boards[board];
  const auto rate = [&](std::uint64_t to, std::uint64_t from) {
    return (static_cast<double>(to) - static_cast<double>(from)) / seconds;
  };
  return {rate(now.executions, then.executions), rate(now.device.link.sent, then.device.link.sent),
          rate(now.device.link.received, then.device.link.received)};
}

double StatusScreen::total_rate(const CampaignStatus& status) const {
  double rate = 0;
  for (std::size_t i = 0; i < status.boards.size(); ++i) rate += rates_of(status, i).executions;
  return rate;
}

std::string StatusScreen::link_use(const CampaignStatus& status, std::size_t board) const {
  const Rates rates = rates_of(status, board);
  const double percent = 100 * to_seconds(status.boards[board].device.byte_time);
  if (percent == 0) return fmt::format("{:.1f} kB/s out, {:.1f} in", rates.sent / 1e3, rates.received / 1e3);
  return fmt::format("{:.0f}% out, {:.0f}% in", rates.sent * percent, rates.received * percent);
}

std::vector<std::string> StatusScreen::block(const CampaignStatus& status, std::size_t height) const {
  const Totals& totals = status.totals;
  const double rate = total_rate(status);
  const auto row = [](const char* a, const std::string& first, const char* b, const std::string& second) {
    return fmt::format("  {:<12}{:<28}{:<10}{}", a, first, b, second);
  };
  std::vector<std::string> lines{
      "",
      row("time", clock_time(totals.elapsed) + ", " + time_left(status, rate), "findings",
          findings_of(totals)),
      row("executions", format_count(totals.executions), "rate", whole(rate) + "/s"),
      row("valid", format_count(totals.valid) + ", " + format_count(totals.queue) + " in the queue", "states",
          format_count(totals.states)),
      "  prefix      " + end_of(status.prefix),
      "  last valid  " + quote(status.last_valid),
      ""};
  for (const std::string& rule : describe_skip_rules(totals.skip_rules, rules_on_screen))
    lines.insert(lines.end() - 1, "  skip rule   " + rule);
  if (!status.sharing.empty()) lines.insert(lines.end() - 1, "  sharing     " + status.sharing);
  // The first matters most, and the summary lists them all.
  if (!status.obstacles.empty()) {
    const std::size_t width = live_.size().columns;
    for (const auto& [label, text] : {std::pair("held back", status.obstacles.front().what),
                                      std::pair("remedy", status.obstacles.front().remedy)}) {
      const std::vector<std::string> rows = wrapped_rows(label, text, width);
      lines.insert(lines.end() - 1, rows.begin(), rows.end());
    }
  }
  for (std::string& line : board_rows(status, std::max(height, lines.size() + 3) - lines.size() - 1)) {
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string> StatusScreen::board_rows(const CampaignStatus& status, std::size_t most) const {
  constexpr std::size_t widest_name = 16;
  std::vector<std::size_t> shown(status.boards.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (shown.size() > most) {
    // Where not all fit, those that need attention come first.
    std::ranges::stable_partition(shown, [&](std::size_t i) { return !status.boards[i].activity.empty(); });
    shown.resize(most - 1);
  }
  std::size_t width = 11;
  for (const std::size_t i : shown) width = std::clamp(status.boards[i].name.size(), width, widest_name);

  std::vector<std::string> rows;
  for (const std::size_t i : shown) {
    const BoardStatus& board = status.boards[i];
    std::string name = printable_name(board.name);
    if (name.size() > widest_name) name = ".." + name.substr(name.size() - widest_name + 2);
    std::string health = fmt::format("{}/s, link {}, {}, {}", whole(rates_of(status, i).executions),
                                     link_use(status, i), count_of(sum_of(board.device.link.faults), "fault"),
                                     count_of(board.device.resets, "reset"));
    if (has_mixed_firmware(status)) health += ", " + quote(board.firmware);
    rows.push_back(fmt::format("  {:<{}} {}", name, width, board.activity.empty() ? health : board.activity));
  }
  if (shown.size() < status.boards.size())
    rows.push_back(fmt::format("  and {} more; {}", status.boards.size() - shown.size(), boards_up(status)));
  return rows;
}

std::string StatusScreen::plain_line(const CampaignStatus& status) const {
  const Totals& totals = status.totals;
  const double rate = total_rate(status);
  std::string line = fmt::format("[{}] {} executions, {}/s, {} valid, {}, {}", clock_time(totals.elapsed),
                                 format_count(totals.executions), whole(rate), format_count(totals.valid),
                                 count_of(totals.states, "state"), findings_of(totals));
  line += status.boards.size() == 1 ? ", link " + link_use(status, 0) : ", " + boards_up(status);
  if (status.time_left || status.runs_left) line += ", " + time_left(status, rate);
  if (status.boards.size() == 1 && !status.boards[0].activity.empty())
    line += "; " + status.boards[0].activity;
  return line;
}

std::string describe(const Obstacle& obstacle) {
  return fmt::format("{}: {}\n  remedy:  {}", obstacle.kind == Obstacle::no_counter ? "note" : "warning",
                     obstacle.what, obstacle.remedy);
}

std::string summarise(const Roster& roster) {
  std::string text;
  for (const BoardRecord& board : roster) {
    text += fmt::format("{}  {}{}: {}, {}", text.empty() ? "" : "\n", printable_name(board.name),
                        board.host.empty() ? "" : " @ " + escape(board.host),
                        count_of(board.executions, "execution"), count_of(board.resets, "reset"));
    if (board.recoveries != 0)
      text += ", " + count_of(board.recoveries, "power cycle or reflash", "power cycles or reflashes");
    if (board.quarantines != 0) text += ", " + count_of(board.quarantines, "quarantine");
    if (!board.trouble.empty()) text += ", out of service";
  }
  return text;
}

std::string summarise(const Totals& totals) {
  std::string text =
      fmt::format("{} in {}: {} ({} in the queue), {}, {}", count_of(totals.executions, "execution"),
                  format_duration(totals.elapsed), count_of(totals.valid, "valid input"),
                  format_count(totals.queue), count_of(totals.states, "state"), findings_of(totals));
  FaultCounts troubles = totals.link_faults;
  if (const auto found = totals.counters.find(counter::unexplained); found != totals.counters.end()) {
    troubles.insert(*found);
  }
  const char* separator = "\nnot findings: ";
  for (const auto& [cause, count] : troubles) {
    if (count != 0)
      text += fmt::format("{}{}: {}", std::exchange(separator, ", "), escape(cause), format_count(count));
  }
  for (const std::string& rule : describe_skip_rules(totals.skip_rules, rules_in_summary))
    text += "\nskip rule: " + rule;
  return text;
}

}  // namespace feeler
