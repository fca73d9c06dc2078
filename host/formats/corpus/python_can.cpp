// What python-can prints for a frame, and writes to a .txt log:
//   Timestamp: 1700000000.000000    ID:      7e0    S Rx      DL:  3    02 10 03     Channel: can0
#include <algorithm>

#include "host/formats/corpus/logs.hpp"

namespace feeler {
namespace {

constexpr std::size_t flags_at = 4;

class PythonCanText final : public TextLogReader {
 public:
  PythonCanText(ByteReader& stream, LogFile& file) : TextLogReader(stream, file, is_python_can_line) {}

 private:
  std::optional<LoggedFrame> parse(Words words) override {
    if (words[0].starts_with('#')) return std::nullopt;
    const auto label = std::ranges::find_if(
        words, [](std::string_view word) { return is_word(word, "dl:") || is_word(word, "dlc:"); });
    const std::size_t length_at = label - words.begin() + 1;
    if (length_at <= flags_at || length_at >= words.size() || !is_word(words[2], "id:"))
      throw BrokenRecord{R"(the line lacks "Timestamp:", "ID:" or "DL:")"};
    const auto has_flag = [&](std::string_view flag) {
      return std::any_of(words.begin() + flags_at, label,
                         [&](std::string_view word) { return is_word(word, flag); });
    };
    if (has_flag("e") || has_flag("r")) return std::nullopt;
    const auto id = number_in(words[3], 16);
    if (!id || *id > CanId::max_extended) throw BrokenRecord{quote(words[3]) + " is not a CAN id"};
    const auto length = number_in(words[length_at], 10);
    if (!length || *length > fd_frame_size)
      throw BrokenRecord{quote(words[length_at]) + " is not a frame's length"};
    const std::size_t size = has_flag("f") ? *length : std::min<std::size_t>(*length, classic_frame_size);
    LoggedFrame frame{.id = {*id, has_flag("x") || *id > CanId::max_standard},
                      .data = bytes_in(words.subspan(length_at + 1), size, 16),
                      .time = time_in(words[1], 1s)};
    if (is_word(words[words.size() - 2], "channel:")) frame.channel = words.back();
    return frame;
  }
};

}  // namespace

bool is_python_can_line(std::string_view line) {
  const auto words = words_of(line);
  return words.size() > flags_at && is_word(words[0], "timestamp:") && is_word(words[2], "id:");
}

std::unique_ptr<LogReader> read_python_can(ByteReader& stream, LogFile& file) {
  return std::make_unique<PythonCanText>(stream, file);
}

}  // namespace feeler
