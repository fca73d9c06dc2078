#include "base/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace feeler {

bool can_redraw(std::FILE* file) {
  const char* kind = std::getenv("TERM");
  return ::isatty(::fileno(file)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

LiveLines::Size LiveLines::size() const {
  winsize window{};
  if (::ioctl(::fileno(out_), TIOCGWINSZ, &window) != 0 || window.ws_col < 2) return {};
  // A line that wrapped would throw the count of lines off, so the last column stays empty.
  return {window.ws_row, window.ws_col - 1U};
}

void LiveLines::draw(const std::vector<std::string>& lines) {
  if (!is_terminal_ || (lines.empty() && drawn_ == 0)) return;
  const std::size_t columns = size().columns;
  std::string text = drawn_ == 0 ? "\r" : fmt::format("\x1b[{}A\r", drawn_);
  for (const std::string& line : lines) text += line.substr(0, columns) + "\x1b[K\n";
  // Output that has gone away, such as a closed terminal, must not end the work.
  std::fputs((text + "\x1b[J").c_str(), out_);
  std::fflush(out_);
  drawn_ = lines.size();
}

std::size_t escape_sequence_size(std::string_view text) {
  if (!text.starts_with('\x1b')) return 0;
  if (text.size() == 1) return 1;
  if (std::string_view("]PX^_").find(text[1]) != text.npos) {
    // A control string ends with BEL or ST. One with neither stops at its line's end.
    const std::size_t end = std::min(text.find_first_of("\a\x1b\r\n", 2), text.size());
    const std::string_view rest = text.substr(end);
    return end + (rest.starts_with('\a') ? 1 : rest.starts_with("\x1b\\") ? 2 : 0);
  }
  const bool has_parameters = text[1] == '[';
  std::size_t end = has_parameters ? 2 : 1;
  while (end < text.size() && text[end] >= ' ' && text[end] < (has_parameters ? '@' : '0')) ++end;
  return end < text.size() && text[end] >= ' ' ? end + 1 : end;
}

}  // namespace feeler
