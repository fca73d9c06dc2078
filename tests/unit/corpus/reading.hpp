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
    reading.inputs.insert(reading.inputs.end(), entry->inputs.begin(), entry->inputs.end());
    reading.entries.push_back(*entry);
  }
  return reading;
}

inline Path put(const Path& path, ByteView content) {
  make_folders(path.parent_path());
  write_file(path, content);
  return path;
}

}  // namespace feeler::test
