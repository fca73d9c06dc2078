#include "host/formats/corpus/detect.hpp"

#include <algorithm>
#include <map>

#include "host/formats/corpus/hex_text.hpp"
#include "host/formats/corpus/logs.hpp"
#include "host/formats/corpus/uart_rows.hpp"

namespace feeler {
namespace {

/// A TRC header alone can be 40 lines.
constexpr std::size_t lines_examined = 200;

bool is_text(std::string_view line) {
  return std::ranges::none_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; });
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Such as "22F19000# read the VIN", where "18DA10F1#0322F190" is a frame.
bool is_commented_hex(std::string_view line) {
  const HexLikeness likeness = hex_likeness(line);
  if (likeness != HexLikeness::word)
    return likeness == HexLikeness::bytes || likeness == HexLikeness::comment;
  const std::string_view rest = line.substr(line.find('#') + 1);
  return rest.starts_with(' ') || rest.find_first_not_of("0123456789abcdefABCDEF#._RT ") != rest.npos;
}

constexpr Detection unknown_log{
    .unreadable = "it looks like a log, in a format that feeler does not know",
    .remedy = "export it as ASC, BLF or candump, or as CSV with headings such as time, id, dlc and data"};

bool is_named_as_raw(std::string_view extension) {
  return is_among(extension, {".bin", ".raw", ".dat", ".json"});
}

/// A time with a fraction, and bytes in hex: several that are set apart, or a long run of them.
bool is_logged_frame(std::string line) {
  constexpr std::size_t least_bytes = 3;
  std::ranges::replace_if(
      line, [](char c) { return std::string_view(",;|\"()[]=#").find(c) != std::string_view::npos; }, ' ');
  bool has_time = false, has_bytes = false;
  std::size_t in_a_row = 0;
  for (std::string_view word : words_of(line)) {
    has_time |= (word.find('.') != word.npos && word.rfind('.') + 3 < word.size() && time_in(word, 1s)) ||
                (word.find(':') != word.npos && word.size() > 8 && time_in_cell(word, 1s));
    if (begins_with_word(word, "0x")) word.remove_prefix(2);
    const std::size_t size = from_hex(word).value_or("").size();
    in_a_row = size == 1 ? in_a_row + 1 : 0;
    has_bytes |= in_a_row >= least_bytes || size >= classic_frame_size;
  }
  return has_time && has_bytes;
}

/// The headings of a logic analyser's other exports, of a table of frames without their data, and of
/// Wireshark's list of packets.
bool is_capture_heading(std::string_view line) {
  const std::string lower = lower_case_of(line);
  const auto has = [&](std::string_view text) { return lower.find(text) != lower.npos; };
  return lower.starts_with("time [s]") || has("arbitration_id") ||
         (has("start_time") && has("duration") && has("type")) ||
         (has("no.") && has("time") && has("protocol") && has("info"));
}

std::optional<Detection> detect_unreadable(ByteView head) {
  if (head.starts_with("MDF     ") || head.starts_with("UnFinMF ")) {
    return Detection{.unreadable = "it is an ASAM MDF (MF4) log, which feeler cannot read",
                     .remedy =
                         "convert it with `python3 -m can.logconvert IN.mf4 OUT.blf`, after `pip install "
                         "python-can[mf4]`"};
  }
  if (head.starts_with("SQLite format 3") && head.find("arbitration_id") != head.npos) {
    return Detection{.unreadable = "it is python-can's SQLite log, which feeler cannot read",
                     .remedy = "convert it with `python3 -m can.logconvert IN.db OUT.blf`"};
  }
  return std::nullopt;
}

Detection detect_hex(const std::vector<std::string>& lines, std::string_view extension) {
  std::map<HexLikeness, std::size_t> counts;
  std::size_t strangers = 0;  // lines of other text after the first that is like hex
  for (const std::string& line : lines) {
    const HexLikeness likeness = hex_likeness(line);
    const bool started =
        counts[HexLikeness::bytes] + counts[HexLikeness::word] + counts[HexLikeness::damaged] > 0;
    if (likeness == HexLikeness::other && started) ++strangers;
    ++counts[likeness];
  }
  const std::size_t good = counts[HexLikeness::bytes] + counts[HexLikeness::word];
  const std::size_t damaged = counts[HexLikeness::damaged];
  const std::size_t titles = counts[HexLikeness::other] - strangers;
  const bool mostly_hex =
      good + damaged > 0 && good + damaged >= strangers && titles <= std::max<std::size_t>(good, 3);
  if (extension == ".hex" && !lines.empty()) return {CorpusFormat::hex};
  const std::size_t frames = std::ranges::count_if(lines, is_logged_frame);
  const bool is_log = frames > good && (frames > 2 || 2 * frames >= lines.size());
  if (!is_named_as_raw(extension) && (is_log || (!lines.empty() && is_capture_heading(lines[0]))))
    return unknown_log;
  if (!mostly_hex) return {};
  if (is_among(extension, {".txt", ".csv", ".log"}))
    return good == 0 && damaged > 1 ? unknown_log : Detection{CorpusFormat::hex};
  if (good == 0) return {};

  // "1234" and "[10, 20]" are inputs to a JSON parser more often than they are lists of bytes.
  const bool in_brackets = lines[0].find_first_of("[{\"") == 0;
  const bool one_word = counts[HexLikeness::bytes] == 0 && good == 1;
  if (is_named_as_raw(extension) || in_brackets || one_word || good <= strangers)
    return {.could_be_hex = true};
  return {CorpusFormat::hex};
}

}  // namespace

Detection detect_format(ByteView head, std::string_view extension) {
  if (looks_like_pcap(head)) return {CorpusFormat::pcap};
  if (looks_like_blf(head)) return {CorpusFormat::blf};
  if (const auto unreadable = detect_unreadable(head)) return *unreadable;
  std::vector<std::string> lines = first_lines(head);
  lines.resize(std::min(lines.size(), lines_examined));
  const auto binary = std::ranges::find_if_not(lines, is_text);
  const bool is_all_text = binary == lines.end();
  lines.erase(binary, lines.end());
  for (const std::string& line : lines) {
    if (UartRows::is_first_line(line)) return {CorpusFormat::uart};
    if (is_python_can_line(line)) return {CorpusFormat::python_can};
    if (is_trc_line(line)) return {CorpusFormat::trc};
    if (is_asc_line(line)) {
      // Some rows of Kvaser's text log are like lines of ASC, but they follow headings.
      const std::vector<std::string> above(lines.begin(), std::ranges::find(lines, line));
      const auto is_remark = [](const std::string& text) { return text.starts_with("//"); };
      const bool is_row = has_can_table(above) && std::ranges::none_of(above, is_remark);
      return {is_row ? CorpusFormat::can_table : CorpusFormat::asc};
    }
    if (is_candump_line(line) && !is_commented_hex(line)) return {CorpusFormat::candump};
  }
  if (has_can_table(lines)) return {CorpusFormat::can_table};
  return is_all_text ? detect_hex(lines, extension) : Detection{};
}

}  // namespace feeler
