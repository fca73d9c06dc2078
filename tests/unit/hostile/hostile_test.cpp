#include "tests/rigs/hostile_device.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

constexpr std::size_t heap_limit = 1 << 20;

Bytes script_of(Deed deed, ByteView more = {}) { return one_byte(static_cast<unsigned>(deed)) + Bytes(more); }

void check_survived(const std::string& stack, const Bytes& script, unsigned baud) {
  const Ordeal ordeal = run_ordeal(stack, script, baud);
  INFO(stack << ", " << to_hex(script) << ": " << ordeal.error);
  REQUIRE_FALSE(ordeal.is_stuck);
  REQUIRE(ordeal.most_heap < heap_limit);
  REQUIRE((ordeal.answered == queries_in_ordeal) == ordeal.error.empty());
}

}  // namespace

TEST_CASE("with no script, the device behind each stack is a sound one") {
  for (const std::string& stack : hostile_stacks()) {
    const Ordeal ordeal = run_ordeal(stack, "", 115200);
    INFO(stack << ": " << ordeal.error);
    CHECK(ordeal.answered == queries_in_ordeal);
    CHECK(ordeal.complete >= 2 * queries_in_ordeal);
  }
}

TEST_CASE("a device that babbles for ever neither hangs the host nor grows its memory") {
  // Text; "response pending", bare and as ISO-TP; a first frame that promises 4 GB, and one for 4 KB;
  // a consecutive frame; "wait"; a whole reply; and a DoIP header that promises 2 GB.
  const Bytes words =
      GENERATE(Bytes("tick tock\r\n"), hex("7F 22 78"), hex("03 7F 22 78"), hex("10 00 FF FF FF FF 62 01"),
               hex("1F FF 62 01 61 00 00 00"), hex("21 00 00 00 00 00 00 00"), hex("31 00 00"),
               hex("03 62 01 61"), hex("02 FD 80 01 7F FF FF FF"));
  const Deed how = GENERATE(Deed::invent, Deed::noise);
  const std::size_t honest_answers = GENERATE(0, 12, 24);
  const unsigned pause = GENERATE(0, 200);
  for (const std::string& stack : hostile_stacks()) {
    const Bytes start = Bytes(honest_answers, 0) + script_of(how, one_byte(words.size()) + words) +
                        script_of(Deed::babble, one_byte(pause));
    check_survived(stack, start + script_of(Deed::mute), 115200);
  }
}

TEST_CASE("nor does one that lies, answers late or says anything at all") {
  for (const std::string& stack : hostile_stacks()) {
    Random random(stable_hash(stack));
    for (int trial = 0; trial < 150; ++trial) {
      Bytes script;
      for (int deeds = 0; deeds < 6; ++deeds) {
        script += Bytes(random.below(16), 0) + one_byte(random.below(kinds_of_deed - 1)) +
                  one_byte(random.below(12)) + random_bytes(random.below(4), random.next());
      }
      check_survived(stack, script, 9600);
    }
  }
}

}  // namespace feeler::test
