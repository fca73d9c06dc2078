#include "host/device/console/echo.hpp"

#include <algorithm>
#include <cctype>

#include "host/device/console/reply_text.hpp"
#include "host/device/console/screen.hpp"

namespace feeler {
namespace {

constexpr std::size_t narrowest_terminal = 10, widest_terminal = 1000, usual_columns = 80;
/// Room for a line's last redrawing with its colours, and for some log messages.
constexpr std::size_t bytes_per_character = 8, spare_bytes = 1024;

/// Cuts each whole line where a log message starts in it, which can be no later than `latest`.
std::string without_log_ends(std::string_view text, const Patterns& ignore, std::size_t latest) {
  std::string kept;
  for (std::string_view line : lines_of(text)) {
    const bool is_whole = line.data() + line.size() < text.data() + text.size();
    for (std::size_t at = 0; is_whole && at < std::min(line.size(), latest + 1); ++at) {
      const auto match = find_any(ignore, line.substr(at));
      if (match && match->whole.data() == line.data() + at) line = line.substr(0, at);
    }
    kept += line;
  }
  return kept;
}

std::string without_log_lines(std::string_view text, const Patterns& ignore) {
  std::string kept;
  for (const std::string_view line : lines_of(text)) {
    if (line.data() + line.size() == text.data() + text.size() || !find_any(ignore, line)) kept += line;
  }
  return kept;
}

/// An editor such as readline makes the terminal wrap by writing one character past its edge, and then
/// returns the cursor. So the first return tells the width, or a multiple of it.
std::vector<std::size_t> likely_widths(ByteView raw, std::size_t prompt_columns) {
  std::vector<std::size_t> widths{usual_columns};
  const std::size_t edge = prompt_columns + as_echoed(plain_text(raw.substr(0, raw.find('\r')))).size() - 1;
  for (std::size_t width = narrowest_terminal; width <= widest_terminal && width <= edge && edge + 1 != 0;
       ++width) {
    if (edge % width == 0 && width != usual_columns) widths.push_back(width);
  }
  return widths;
}

}  // namespace

std::string as_echoed(ByteView text) {
  std::string kept;
  for (const unsigned char c : text) {
    if (c >= ' ' && c < 0x7f) kept += static_cast<char>(std::tolower(c));
  }
  return kept;
}

bool redraws(ByteView raw) {
  for (std::size_t at = 0; (at = raw.find_first_of("\b\x1b\r", at)) != ByteView::npos; ++at) {
    if (raw[at] != '\r' || raw.substr(at + 1, 1) != "\n") return true;
  }
  return false;
}

bool echo_ends_with(ByteView raw, ByteView typed, std::size_t prompt_columns, const Patterns& ignore) {
  const std::size_t longest = bytes_per_character * typed.size() + spare_bytes;
  raw.remove_prefix(raw.size() - std::min(raw.size(), longest));
  const std::string wanted = as_echoed(typed);
  const auto fits = [&](const std::string& text) {
    if (as_echoed(text).ends_with(wanted)) return true;
    if (ignore.empty() || text.find('\n') == text.npos) return false;
    return as_echoed(without_log_lines(text, ignore)).ends_with(wanted) ||
           as_echoed(without_log_ends(text, ignore, prompt_columns + typed.size())).ends_with(wanted);
  };
  if (fits(plain_text(raw))) return true;
  if (raw.size() < wanted.size() || !redraws(raw)) return false;

  std::vector<std::size_t> widths = likely_widths(raw, prompt_columns);
  widths.push_back(prompt_columns + longest);
  return std::ranges::any_of(widths, [&](std::size_t width) {
    Screen screen(width);
    // These stand for the prompt, and cannot pass for an echo.
    screen.feed(Bytes(prompt_columns, '\x80').append(raw));
    return fits(screen.text_to_cursor()) || fits(screen.text());
  });
}

bool only_redraws(ByteView raw, std::string_view shown) {
  if (raw.ends_with('\r')) raw.remove_suffix(1);
  if (!redraws(raw)) return false;
  std::string text = plain_text(raw);
  std::ranges::replace(text, '\b', '\n');
  const std::string whole = as_echoed(shown);
  return std::ranges::all_of(lines_of(text), [&](std::string_view part) {
    return whole.find(as_echoed(part.substr(0, part.find_last_not_of(' ') + 1))) != whole.npos;
  });
}

}  // namespace feeler
