#include "host/cli/progress_line.hpp"

#include <fmt/core.h>

#include "base/printable.hpp"
#include "base/words.hpp"

namespace feeler {

void ProgressLine::show(const std::string& stage, std::uint64_t done, std::uint64_t total) {
  const Time now = clock_.now();
  if (stage != stage_) {
    stage_ = stage;
    began_ = next_shown_ = now;
    done_before_ = done;
  }
  if (now < next_shown_) return;
  next_shown_ = now + (lines_.is_terminal() ? 100ms : 10s);
  std::string text = fmt::format("{}: {} of {}", stage, format_count(done), format_count(total));
  if (done > done_before_ && total >= done && now - began_ >= 1s) {
    const double share = static_cast<double>(total - done) / static_cast<double>(done - done_before_);
    const Duration left = from_seconds(std::min(to_seconds(now - began_) * share, 1e8));
    text += fmt::format(", about {} left", format_duration(std::chrono::ceil<std::chrono::seconds>(left)));
  }
  if (lines_.is_terminal()) return lines_.draw({text});
  fmt::print(stderr, "{}\n", text);
}

void ProgressLine::say(const std::string& text) {
  clear();
  fmt::print(stderr, "{}\n", printable_text(text));
}

}  // namespace feeler
