#include "host/replay/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/words.hpp"

namespace feeler {
namespace {

constexpr std::size_t widest_bar = 30;
constexpr std::size_t plain_width = 100;

bool is_terminal(std::FILE* file) {
  const char* kind = std::getenv("TERM");
  return ::isatty(::fileno(file)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t width_of(std::FILE* terminal) {
  winsize size{};
  return ::ioctl(::fileno(terminal), TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
}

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

Progress::Progress(std::FILE* to, std::optional<std::uint64_t> total)
    : to_(to), total_(total), terminal_(is_terminal(to)) {}

void Progress::show(std::uint64_t done, std::uint64_t faults, Duration elapsed) {
  if (elapsed - last_shown_ < (terminal_ ? 100ms : 10s)) return;
  last_shown_ = elapsed;
  const std::string line =
      progress_line(done, total_, faults, elapsed, terminal_ ? width_of(to_) : plain_width);
  std::fputs((terminal_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), to_);
  drawn_ = terminal_;
}

void Progress::make_room_for(std::FILE* file) {
  if (drawn_ && is_terminal(file)) clear();
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", to_);
}

}  // namespace feeler
