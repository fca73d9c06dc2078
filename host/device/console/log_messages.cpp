#include "host/device/console/log_messages.hpp"

#include "host/device/console/reply_text.hpp"

namespace feeler {
namespace {

/// The size of the prompt that starts this line, if a log message follows it; or else 0.
std::size_t prompt_before_log(std::string_view line, std::string_view next_line, const Patterns& ignore,
                              const Pattern& pattern) {
  const auto prompt = pattern.find(line);
  if (!prompt) return 0;
  const bool starts_line = prompt->whole.data() == line.data();
  const std::size_t size =
      static_cast<std::size_t>(prompt->whole.data() - line.data()) + prompt->whole.size();
  if (find_any(ignore, line.substr(0, size))) return 0;
  // Some messages begin with a line end of their own.
  const std::string_view rest = size == line.size() && starts_line ? next_line : line.substr(size);
  const auto log = rest.empty() ? std::nullopt : find_any(ignore, rest);
  return log && (starts_line || log->whole.data() == rest.data()) ? size : 0;
}

}  // namespace

std::string without_log_messages(std::string_view text, const Patterns& ignore,
                                 const std::optional<Pattern>& prompt) {
  if (ignore.empty()) return std::string(text);
  const std::size_t whole = text.rfind('\n') + 1;
  const auto lines = lines_of(text.substr(0, whole));
  std::string kept;
  std::string_view held;  // a prompt that only log messages have followed so far
  const auto keep = [&](std::string_view line) {
    if (!line.starts_with(held)) kept += held;  // or else it has been drawn again
    kept += line;
    held = {};
  };
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view next = at + 1 < lines.size() ? lines[at + 1] : "";
    if (const std::size_t size = prompt ? prompt_before_log(lines[at], next, ignore, *prompt) : 0) {
      held = lines[at].substr(0, size);
    } else if (!find_any(ignore, lines[at])) {
      keep(std::string(lines[at]) + '\n');
    }
  }
  keep(text.substr(whole));
  return kept;
}

}  // namespace feeler
