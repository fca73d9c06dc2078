#include "host/formats/corpus/hex_text.hpp"

#include <algorithm>

namespace feeler {
namespace {

/// The groups of digits in a line, without its comment, separators, brackets and quotes.
std::vector<std::string_view> groups_of(std::string_view line) {
  constexpr std::string_view separators = " \t,;:-\"'[]{}";
  if (line.starts_with(';')) return {};
  line = line.substr(0, line.find('#'));
  line = line.substr(0, line.find("//"));
  std::vector<std::string_view> groups;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::size_t start = at;
    while (at < line.size() && separators.find(line[at]) == separators.npos &&
           (line[at] != '\\' || at == start))
      ++at;
    if (at > start) groups.push_back(line.substr(start, at - start));
    if (at < line.size() && line[at] == '\\') --at;
  }
  return groups;
}

bool is_marked(std::string_view group) {
  return begins_with_word(group, "0x") || begins_with_word(group, "\\x");
}

std::optional<Bytes> bytes_of(std::string_view group) {
  if (!is_marked(group)) return from_hex(group);
  group.remove_prefix(2);
  if (group.empty()) return std::nullopt;
  return group.size() == 1 ? from_hex("0" + std::string(group)) : from_hex(group);
}

bool is_hex_line(std::string_view line) {
  return !line.starts_with('#') && hex_likeness(line) != HexLikeness::other;
}

class HexText final : public EntrySource {
 public:
  HexText(ByteReader& stream, LogFile& file) : file_(file), lines_(stream, file, is_hex_line) {}

  std::optional<Entry> next() override {
    while (const auto line = lines_.next()) {
      try {
        if (auto input = parse(*line))
          return Entry{.source = file_.source(file_.place()), .content = {{}, *input}};
      } catch (const BrokenRecord& error) {
        file_.broken(error.cause);
      }
    }
    file_.finish();
    return std::nullopt;
  }

 private:
  std::optional<Input> parse(std::string_view line) {
    const auto groups = groups_of(line);
    if (groups.empty()) return line.starts_with("\"\"") ? std::optional(Input()) : std::nullopt;
    if (first_) refuse_other_formats(line, groups);
    first_ = false;
    Input input;
    for (const std::string_view group : groups) {
      const auto bytes = bytes_of(group);
      if (!bytes) {
        const bool odd = from_hex("0" + std::string(group.substr(is_marked(group) ? 2 : 0))).has_value();
        throw BrokenRecord{quote(group) + (odd ? " has an odd number of digits" : " is not hex")};
      }
      input += *bytes;
    }
    return input;
  }

  /// These would parse, and their addresses would be sent as data.
  void refuse_other_formats(std::string_view line, Words groups) const {
    if (line.starts_with(':')) {
      file_.refuse("this is Intel HEX, a firmware image, and not a list of inputs",
                   "give it to `feeler fuzz --words-from`, or send it as it is with --format raw");
    }
    const std::string_view first = groups[0];
    if (groups.size() > 1 && first.size() >= 4 && first.find_first_not_of('0') == first.npos &&
        (groups[1].size() < first.size() || line.substr(first.size()).starts_with(':'))) {
      file_.refuse("this looks like a hex dump, with offsets in its first column",
                   "turn it into a raw file with `xxd -r`, or write each byte of the line apart");
    }
  }

  LogFile& file_;
  LineReader lines_;
  bool first_ = true;
};

}  // namespace

HexLikeness hex_likeness(std::string_view line) {
  const auto groups = groups_of(line);
  if (groups.empty()) return HexLikeness::comment;
  const std::size_t good =
      std::ranges::count_if(groups, [](std::string_view group) { return bytes_of(group).has_value(); });
  if (good == groups.size()) return good > 1 || is_marked(groups[0]) ? HexLikeness::bytes : HexLikeness::word;
  if (groups.size() > 1) {
    // A title may hold a date, but seldom starts with one.
    const bool starts_as_hex =
        bytes_of(groups[0]) || groups[0].size() <= 2 || number_in(groups[0].substr(0, 1), 10);
    return starts_as_hex && 2 * good >= groups.size() ? HexLikeness::damaged : HexLikeness::other;
  }
  const std::size_t digits =
      std::ranges::count_if(groups[0], [](unsigned char c) { return std::isxdigit(c) != 0; });
  const bool has_decimal = groups[0].find_first_of("0123456789") != std::string_view::npos;
  return has_decimal && digits + 1 >= groups[0].size() ? HexLikeness::damaged : HexLikeness::other;
}

std::unique_ptr<EntrySource> open_hex_text(ByteReader& stream, LogFile& file) {
  return std::make_unique<HexText>(stream, file);
}

}  // namespace feeler
