// Reads a corpus whole, and keeps what the reader said about it.
#pragma once

#include "host/formats/corpus/corpus.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {

struct Reading {
  std::vector<Entry> entries;
  Sequence inputs;
  std::string notes;
};

inline Reading read_corpus(const Path& path, CorpusOptions options = {}) {
  Reading reading;
  options.note = [&](const std::string& line) { reading.notes += line + "\n"; };
  const auto source = open_corpus({path}, options);
  while (auto entry = source->next()) {
    reading.inputs.insert(reading.inputs.end(), entry->content.inputs.begin(), entry->content.inputs.end());
    reading.entries.push_back(*entry);
  }
  return reading;
}

inline Path put(const Path& path, ByteView content) {
  make_folders(path.parent_path());
  write_file(path, content);
  return path;
}

inline Bytes hex(std::string_view text) { return from_hex(text).value(); }

inline CorpusOptions for_ecu() { return {.addresses = {.can_id = CanId::of(0x7e0)}}; }

inline Reading read_content(ByteView content, const CorpusOptions& options = for_ecu(),
                            const std::string& name = "log") {
  const TemporaryFolder folder;
  return read_corpus(put(folder / name, content), options);
}

/// In the byte order asked for.
inline Bytes number(std::uint64_t value, std::size_t size, bool big_endian = false) {
  Bytes bytes;
  for (std::size_t i = 0; i < size; ++i) push_byte(bytes, value >> 8 * (big_endian ? size - 1 - i : i));
  return bytes;
}

}  // namespace feeler::test
