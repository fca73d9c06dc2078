// The file that `replay --expect` reads.
#include "host/replay/expectations.hpp"
#include "tests/fuzz/fuzz.hpp"

void feeler::fuzz::read(ByteView content) {
  const CorpusOptions options{.note = check_message};
  Expectations expectations(ByteReader::of_bytes(content), "input", Compared::all, options);
  check_message(expectations.compare({.input = "{}", .result = {.outcome = Outcome::complete}}).value_or(""));
}
