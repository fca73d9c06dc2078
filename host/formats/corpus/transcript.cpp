#include "host/formats/corpus/transcript.hpp"

#include <algorithm>

namespace feeler {
namespace {

constexpr std::size_t longest_prompt = 64;

/// What follows the board's prompt, or else a usual one, such as "=> ", "uart:~$ " or "Router(config)#".
std::optional<std::string_view> after_prompt(std::string_view line, const LogAddresses& board) {
  if (board.ends_in_prompt) {
    for (std::size_t size = 1; size <= std::min(line.size(), longest_prompt); ++size) {
      if (board.ends_in_prompt(line.substr(0, size))) return line.substr(size);
    }
    return std::nullopt;
  }
  const std::size_t end = line.substr(0, longest_prompt).find_first_of("> #$%<");
  if (end == line.npos || line[end] == ' ' || line[end] == '<') return std::nullopt;
  const std::string_view rest = line.substr(std::min(line.find_first_not_of(line[end], end), line.size()));
  const bool is_number = line.find_first_not_of("0123456789.") == end && end > 0;
  return is_number || (end == 0 && !rest.starts_with(' ')) ? std::nullopt : std::optional(rest);
}

/// A modem prints no prompt, but each of its commands starts alike.
bool is_modem_command(std::string_view line) {
  return (line.starts_with("AT") || line.starts_with("at")) &&
         (line.size() <= 4 || std::string_view("+&#$^%").find(line[2]) != std::string_view::npos);
}

/// Empty if nothing was typed on this line.
Input typed_on(std::string_view line, const LogAddresses& board) {
  Input typed;
  for (const char c : is_modem_command(line) ? line : after_prompt(line, board).value_or("")) {
    if (c != '\b' && c != '\x7f') {
      if (!typed.empty() || (c != ' ' && c != '\t')) typed += c;
    } else if (!typed.empty()) {
      typed.pop_back();
    }
  }
  return typed;
}

class Transcript final : public EntrySource {
 public:
  Transcript(ByteReader& stream, LogFile& file) : file_(file), lines_(stream, file, nullptr) {}

  std::optional<Entry> next() override {
    while (const auto line = lines_.next()) {
      Input typed = typed_on(*line, file_.options().addresses);
      if (typed.empty()) continue;
      has_typed_ = true;
      return Entry{.source = file_.source(file_.place()), .content = {{}, std::move(typed)}};
    }
    if (has_typed_) return std::nullopt;
    file_.refuse("no line has a prompt with a command after it",
                 "set \"prompt\" in the board file's [console] table");
  }

 private:
  LogFile& file_;
  LineReader lines_;
  bool has_typed_ = false;
};

}  // namespace

bool looks_like_transcript(ByteView head, const LogAddresses& board, bool is_mostly_hex) {
  if (!board.is_console) return false;
  const std::vector<std::string> lines = first_lines(head);
  // A file of one line is an input by itself.
  return lines.size() > 1 && std::ranges::any_of(lines, [&](const std::string& line) {
           return !(is_mostly_hex && line.starts_with('#')) && !typed_on(line, board).empty();
         });
}

std::unique_ptr<EntrySource> open_transcript(ByteReader& stream, LogFile& file) {
  return std::make_unique<Transcript>(stream, file);
}

}  // namespace feeler
