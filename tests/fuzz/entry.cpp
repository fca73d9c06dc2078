#include "tests/fuzz/fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    feeler::fuzz::read(feeler::view_of(data, size));
  } catch (const feeler::UsageError& error) {
    feeler::fuzz::check_message(error.what());
  }
  return 0;
}
