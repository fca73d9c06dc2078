#include "host/formats/image_words.hpp"

#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>

#include "base/endian.hpp"
#include "base/error.hpp"
#include "host/formats/text.hpp"

namespace feeler {
namespace {

constexpr std::size_t largest_image = 512 << 20, most_words = 4096, longest_word = 32;

std::vector<Bytes> elf_contents(Bytes file, const std::string& origin) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(file.data(), file.size()), elf_end);
  const auto slice = [&](std::size_t offset, std::size_t size) {
    return file.substr(std::min(offset, file.size()), size);
  };
  std::vector<Bytes> data, code;
  bool has_constants = false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_ALLOC))
      continue;
    has_constants = has_constants || !(header.sh_flags & (SHF_EXECINSTR | SHF_WRITE));
    (header.sh_flags & SHF_EXECINSTR ? code : data).push_back(slice(header.sh_offset, header.sh_size));
  }
  // Many linker scripts for microcontrollers put the constants into .text.
  if (!has_constants) data.insert(data.end(), code.begin(), code.end());
  if (!data.empty()) return data;
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf.get(), index, &segment); ++index) {
    if (segment.p_type == PT_LOAD) data.push_back(slice(segment.p_offset, segment.p_filesz));
  }
  if (data.empty())
    throw UsageError(origin + " is an ELF file with nothing to load, or a damaged one",
                     "give the linked firmware");
  return data;
}

/// Reads Intel HEX and S-records, and joins the records that follow one another in memory.
class RecordReader {
 public:
  explicit RecordReader(const std::string& origin) : origin_(origin) {}

  void take(std::string_view line) {
    ++line_;
    line = line.substr(0, line.find_last_not_of(" \t\x1a") + 1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.starts_with(':')) take_intel(from_hex(line.substr(1)).value_or(""));
    if (is_s_record(line)) take_s_record(line[1] - '0', from_hex(line.substr(2)).value_or(""));
  }

  std::vector<Bytes> contents() const {
    std::vector<Bytes> runs;
    std::uint64_t end = UINT64_MAX;
    for (const auto& [address, data] : records_) {
      (address == end ? runs.back() : runs.emplace_back()) += data;
      end = address + data.size();
    }
    return runs;
  }

  static bool is_s_record(std::string_view line) {
    return line.size() >= 2 && (line[0] == 'S' || line[0] == 's') && line[1] >= '0' && line[1] <= '9';
  }

 private:
  static std::uint64_t number(ByteView bytes) { return decode_number(bytes, std::endian::big); }

  /// A record starts with its size, less `uncounted`, and its bytes add up to `total`.
  void check(ByteView record, std::size_t least, std::size_t uncounted, std::uint8_t total) const {
    const std::uint8_t sum = std::accumulate(data_of(record), data_of(record) + record.size(), 0U);
    if (record.size() >= least && byte_at(record, 0) + uncounted == record.size() && sum == total) return;
    throw UsageError(fmt::format("{}:{}: this record is damaged", origin_, line_), "export the image again");
  }

  void take_intel(const Bytes& record) {
    constexpr std::uint8_t data = 0, segment_base = 2, linear_base = 4;
    check(record, 5, 5, 0);
    const Bytes payload = record.substr(4, record.size() - 5);
    if (byte_at(record, 3) == data) records_[base_ + number(record.substr(1, 2))] = payload;
    if (byte_at(record, 3) == segment_base) base_ = number(payload) << 4;
    if (byte_at(record, 3) == linear_base) base_ = number(payload) << 16;
  }

  void take_s_record(std::size_t type, const Bytes& record) {
    const bool has_data = type >= 1 && type <= 3;
    check(record, has_data ? type + 3 : 2, 1, 0xff);
    if (has_data)
      records_[number(record.substr(1, type + 1))] = record.substr(type + 2, record.size() - type - 3);
  }

  const std::string& origin_;
  std::size_t line_ = 0;
  std::uint64_t base_ = 0;
  std::map<std::uint64_t, Bytes> records_;
};

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(std::min(lines.back().size() + 1, text.size()))) {
    lines.push_back(text.substr(0, text.find('\n')));
  }
  return lines;
}

/// Whether one of the first lines is a record. Some tools put comments before them.
bool has_records(ByteView file) {
  const std::string start = normalise_text(file.substr(0, 4096));
  if (start.find('\0') != std::string::npos) return false;
  return std::ranges::any_of(lines_of(start), [](std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    return line.size() >= 10 && (line[0] == ':' || RecordReader::is_s_record(line)) &&
           from_hex(line.substr(2, 8));
  });
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_word_byte(char c) {
  return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '+';
}
bool is_printable(char c) { return c >= ' ' && c <= '~'; }

/// The longest runs of bytes that all pass the test.
std::vector<ByteView> runs_of(ByteView bytes, bool (*test)(char)) {
  std::vector<ByteView> runs;
  for (auto at = bytes.begin(); (at = std::find_if(at, bytes.end(), test)) != bytes.end();
       at += runs.back().size()) {
    runs.emplace_back(at, std::find_if_not(at, bytes.end(), test));
  }
  return runs;
}

/// Machine code that happens to be printable changes between cases and signs at random.
bool looks_meant(ByteView text) {
  const auto sort_of = [](char c) { return c >= 'a' && c <= 'z' ? 0 : is_letter(c) ? 1 : 2; };
  std::size_t changes = 0;
  for (std::size_t i = 1; i < text.size(); ++i) changes += sort_of(text[i]) != sort_of(text[i - 1]);
  return changes * 3 <= text.size() + 1 && std::ranges::any_of(text, is_letter);
}

}  // namespace

std::vector<Bytes> image_contents(ByteView file, const std::string& origin) {
  if (file.starts_with(ELFMAG)) return elf_contents(Bytes(file), origin);
  if (!has_records(file)) return {Bytes(file)};
  RecordReader reader(origin);
  const std::string text = normalise_text(file);
  for (const std::string_view line : lines_of(text)) reader.take(line);
  return reader.contents();
}

std::vector<Bytes> words_in(const std::vector<Bytes>& contents) {
  enum Rank : std::uint8_t { whole_word, whole_string, part, unlikely };
  std::map<ByteView, Rank> ranks;
  const auto note = [&](ByteView word, Rank rank) {
    if (word.size() < 2 || word.size() > longest_word) return;
    Rank& best = ranks.try_emplace(word, unlikely).first->second;
    if (looks_meant(word)) best = std::min(best, rank);
  };
  for (const Bytes& bytes : contents) {
    for (const ByteView text : runs_of(bytes, is_printable)) {
      const char after = *(text.data() + text.size());
      const bool ended = after == 0 || after == '\r' || after == '\n';
      if (!ended && text.size() < 4) continue;
      const auto words = runs_of(text, is_word_byte);
      const bool one_word = words.size() == 1 && words[0].size() == text.size();
      if (words.size() <= 2) note(text, !ended ? part : one_word ? whole_word : whole_string);
      for (const ByteView word : words) {
        if (looks_meant(word)) note(word, ended ? part : unlikely);
      }
    }
  }
  std::vector<std::pair<ByteView, Rank>> ranked(ranks.begin(), ranks.end());
  std::ranges::stable_sort(ranked, {}, [](const auto& word) { return word.second; });
  std::vector<Bytes> words;
  for (std::size_t i = 0; i < std::min(ranked.size(), most_words); ++i) words.emplace_back(ranked[i].first);
  return words;
}

std::vector<Bytes> read_image_words(const Path& path) {
  auto words = words_in(image_contents(read_file(path, largest_image), path.string()));
  if (words.empty()) throw UsageError(path.string() + " holds no text", "give the firmware image itself");
  return words;
}

}  // namespace feeler
