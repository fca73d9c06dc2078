// Every decoder between a device's bytes and a verdict. The first byte picks the stack of links and its
// dialect, and the rest tells the device how to misbehave.
#include "tests/fuzz/fuzz.hpp"
#include "tests/rigs/hostile_device.hpp"

void feeler::fuzz::read(ByteView content) {
  static const std::vector<std::string> stacks = test::hostile_stacks();
  if (content.empty()) return;
  const test::Ordeal ordeal =
      test::run_ordeal(stacks[byte_at(content, 0) % stacks.size()], content.substr(1), 1200);
  check_message(ordeal.error);
  if (ordeal.is_stuck || ordeal.most_heap > 32 << 20) std::abort();
}
