// Firmware images, for --words-from: ELF, Intel HEX, S-records and plain binaries.
#include "host/formats/image_words.hpp"
#include "tests/fuzz/fuzz.hpp"

void feeler::fuzz::read(ByteView content) { words_in(image_contents(content, "input")); }
