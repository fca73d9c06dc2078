// Dictionaries. What is read can be written, and reads back the same.
#include "host/formats/dictionary.hpp"

#include "host/formats/text.hpp"
#include "tests/fuzz/fuzz.hpp"

void feeler::fuzz::read(ByteView content) {
  const auto tokens = parse_dictionary(normalise_text(content), "input", 1);
  if (parse_dictionary(format_dictionary(tokens), "output") != tokens) std::abort();
}
