#include "host/replay/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"

namespace feeler {
namespace {

constexpr std::size_t widest_bar = 30;
constexpr std::size_t plain_width = 100;

}  // namespace

std::string progress_line(std::uint64_t done, std::optional<std::uint64_t> total, std::uint64_t faults,
                          Duration elapsed, std::size_t width) {
  const double rate = elapsed > 0s ? static_cast<double>(done) / to_seconds(elapsed) : 0;
  const bool measured = total && *total >= done && *total > 0;
  std::string text = measured ? fmt::format("{:3}%  {}/{} inputs", 100 * done / *total, format_count(done),
                                            format_count(*total))
                              : count_of(done, "input");
  text += rate < 10 ? fmt::format("  {:.1f}/s", rate)
                    : fmt::format("  {}/s", format_count(static_cast<std::uint64_t>(rate)));
  if (measured && rate > 0) {
    constexpr double longest = 1e8;
    text += fmt::format("  {} left", format_duration(std::chrono::ceil<std::chrono::seconds>(from_seconds(
                                         std::min(static_cast<double>(*total - done) / rate, longest)))));
  }
  if (faults > 0) text += "  " + count_of(faults, "fault");
  if (!measured || text.size() + 8 > width) return text.substr(0, width);
  const std::size_t bar = std::min(widest_bar, width - text.size() - 3);
  return fmt::format("[{:{}}] {}", std::string(bar * done / *total, '='), bar, text);
}

void Progress::show(std::uint64_t done, std::uint64_t faults, Duration elapsed) {
  if (elapsed - last_shown_ < (bar_.is_terminal() ? 100ms : 10s)) return;
  last_shown_ = elapsed;
  if (bar_.is_terminal())
    return bar_.draw({progress_line(done, total_, faults, elapsed, bar_.size().columns)});
  std::fputs((progress_line(done, total_, faults, elapsed, plain_width) + "\n").c_str(), to_);
}

void Progress::make_room_for(std::FILE* file) {
  if (bar_.is_drawn() && can_redraw(file)) bar_.clear();
}

}  // namespace feeler
