// One corpus format, named by the variable FUZZ_FORMAT. With none, it goes by content, as by default.
#include "host/formats/corpus/file.hpp"
#include "tests/fuzz/fuzz.hpp"

void feeler::fuzz::read(ByteView content) {
  static const char* const format = std::getenv("FUZZ_FORMAT");
  // The size picks the options, so that the content stays a file that feeler itself can be given.
  CorpusOptions options{.format = format != nullptr ? format : "",
                        .skip_broken = content.size() % 2 == 0,
                        .note = check_message};
  if (content.size() % 7 != 0) options.addresses = {.can_id = CanId::of(0x7e0), .doip_target = 0x1001};
  const auto entries = open_file("input", ByteReader::of_bytes(content), options);
  while (const auto entry = entries->next()) {
    if (entry->content.inputs.size() != 1) std::abort();
  }
}
