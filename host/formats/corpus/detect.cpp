#include "host/formats/corpus/detect.hpp"

#include <algorithm>
#include <map>

#include "host/formats/corpus/hex_text.hpp"
#include "host/formats/corpus/logs.hpp"

namespace feeler {
namespace {

/// A TRC header alone can be 40 lines.
constexpr std::size_t lines_examined = 200;

std::vector<std::string> first_lines(ByteView head) {
  const CorpusOptions quiet;
  LogFile file("", quiet);
  ByteReader stream = ByteReader::of_bytes(head);
  LineReader reader(stream, file, nullptr);
  std::vector<std::string> lines;
  for (auto line = reader.next(); line && lines.size() < lines_examined; line = reader.next())
    lines.emplace_back(*line);
  return lines;
}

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
  if (!mostly_hex) return {};
  if (is_among(extension, {".txt", ".csv", ".log"})) return {CorpusFormat::hex};
  if (good == 0) return {};

  // "1234" and "[10, 20]" are inputs to a JSON parser more often than they are lists of bytes.
  const bool named_raw = is_among(extension, {".bin", ".raw", ".dat", ".json"});
  const bool in_brackets = lines[0].find_first_of("[{\"") == 0;
  const bool one_word = counts[HexLikeness::bytes] == 0 && good == 1;
  if (named_raw || in_brackets || one_word || good <= strangers) return {.could_be_hex = true};
  return {CorpusFormat::hex};
}

}  // namespace

Detection detect_format(ByteView head, std::string_view extension) {
  if (looks_like_pcap(head)) return {CorpusFormat::pcap};
  if (looks_like_blf(head)) return {CorpusFormat::blf};
  const std::vector<std::string> lines = first_lines(head);
  for (const std::string& line : lines) {
    if (!is_text(line)) return {};
    if (is_trc_line(line)) return {CorpusFormat::trc};
    if (is_asc_line(line)) return {CorpusFormat::asc};
    if (is_candump_line(line) && !is_commented_hex(line)) return {CorpusFormat::candump};
  }
  return detect_hex(lines, extension);
}

}  // namespace feeler
