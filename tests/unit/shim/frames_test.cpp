// One table of frames, checked against the host's codec and against the shim's.
#include "host/device/shim/frames.hpp"

#include <sstream>
#include <utility>

#include "base/files.hpp"
#include "base/random.hpp"
#include "feeler/shim.h"
#include "feeler/wire.h"
#include "host/device/shim/replies.hpp"
#include "host/device/shim/requests.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

using namespace feeler;
using namespace feeler::shim;

namespace {

struct Row {
  bool from_host;
  Bytes payload, wire;
};

std::vector<Row> table() {
  std::vector<Row> rows;
  std::istringstream file(read_file(test::source_folder() / "tests/fixtures/v1/shim-exchange.txt"));
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line[0] == '#') continue;
    const std::size_t space = line.rfind(' ');
    rows.push_back({line[0] == '>', *from_hex(line.substr(1, space)), *from_hex(line.substr(space))});
  }
  REQUIRE(rows.size() == 23);
  return rows;
}

feeler_verdict bracketed_digits(ByteView input) {
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (i > 0 && input[i] == ']' && i + 1 == input.size()) return feeler_complete();
    if (i == 0 ? input[i] != '[' : input[i] < '0' || input[i] > '9') return feeler_incorrect_at(i);
  }
  return feeler_incomplete();
}

/// The shim with no line: bytes in, bytes out. Its memory is on the heap, where a sanitizer guards it.
struct BareShim {
  explicit BareShim(std::size_t misalignment = 0) : memory(FEELER_SHIM_MEMORY(32, 1) + misalignment) {
    config.write = [](void* self, const std::uint8_t* bytes, std::size_t size) {
      static_cast<BareShim*>(self)->sent += view_of(bytes, size);
    };
    config.run = [](void* user, const std::uint8_t* data, std::size_t size) {
      auto& self = *static_cast<BareShim*>(user);
      ++self.runs;
      self.copies_are_sound &= size <= 32 && reinterpret_cast<std::uintptr_t>(data) % 8 == 0 &&
                               data >= self.memory.data() && data + size <= &self.memory.back();
      return feeler_with_detail(bracketed_digits(view_of(data, size)), static_cast<std::uint16_t>(size));
    };
    config.fix_up = [](std::uint8_t* data, std::size_t size, std::size_t capacity) {
      if (size < capacity) data[size++] = ']';
      return size;
    };
    config.user = this;
    config.memory = memory.data() + misalignment;
    config.memory_size = memory.size() - misalignment;
    config.identity = "v1";
    REQUIRE(feeler_shim_init(&shim, &config) == 0);
  }

  void feed(ByteView bytes) { feeler_shim_feed(&shim, data_of(bytes), bytes.size()); }
  Bytes work() {
    while (feeler_shim_poll(&shim) != 0) {
    }
    return std::exchange(sent, {});
  }
  void open() {
    work();
    feed(encode_frame(Bytes{FEELER_OPEN, 1}));
    work();
  }

  std::vector<std::uint8_t> memory;
  feeler_shim_config config{};
  feeler_shim shim{};
  Bytes sent;
  std::size_t runs = 0;
  bool copies_are_sound = true;
};

}  // namespace

TEST_CASE("the host encodes and decodes every frame of the table") {
  for (const Row& row : table()) {
    CHECK(to_hex(encode_frame(row.payload)) == to_hex(row.wire));
    CHECK(FrameDecoder().feed(row.wire) == std::vector<Segment>{{Segment::Kind::frame, row.payload}});
  }
}

TEST_CASE("the shim answers the table's requests with the table's replies") {
  BareShim bare;
  for (const Row& row : table()) {
    if (row.from_host) {
      bare.feed(row.wire);
    } else {
      CHECK(to_hex(bare.work()) == to_hex(row.wire));
    }
  }
}

TEST_CASE("the host writes the table's requests, and understands its replies") {
  const auto rows = table();
  const auto greeting = decode_greeting(rows[0].payload);
  REQUIRE(greeting);
  CHECK(greeting->identity == "v1");
  CHECK(greeting->max_input == 32);

  RequestEncoder encoder(greeting->slot_size);
  CHECK(encoder.next(Query::single("[1"), 0, 1, 0, FEELER_RUN_RAW).payload == rows[7].payload);
  Query sweep{.prefix = "[1", .wants = {.offset = true}, .raw = true};
  for (char c = '/'; c <= ':'; ++c) sweep.candidates.emplace_back(1, c);
  CHECK(encoder.next(sweep, 0, 12, 1, 0).payload == rows[9].payload);

  std::vector<Result> expected(12, {.outcome = Outcome::incomplete});
  expected.front() = expected.back() = {.outcome = Outcome::incorrect, .offset = 2};
  CHECK(decode_results(rows[10].payload, sweep.wants)->results == expected);
}

TEST_CASE("neither side takes a frame of the table with a bit flipped or a byte missing") {
  for (const Row& row : table()) {
    for (std::size_t at = 1; at + 1 < row.wire.size(); ++at) {
      for (unsigned bit = 0; bit <= 8; ++bit) {
        Bytes damaged = row.wire;
        damaged.replace(at, 1, bit == 8 ? Bytes() : one_byte(byte_at(damaged, at) ^ 1U << bit));
        // After an escape, every byte but one stands for the escape byte itself.
        if (byte_at(row.wire, at - 1) == FEELER_ESC) continue;
        for (const Segment& segment : FrameDecoder().feed(damaged))
          REQUIRE(segment.kind != Segment::Kind::frame);
        BareShim bare;
        bare.open();
        bare.feed(damaged);
        for (const Segment& reply : FrameDecoder().feed(bare.work())) {
          REQUIRE(byte_at(reply.bytes, 0) == FEELER_REFUSAL);
        }
      }
    }
  }
}

TEST_CASE("text between frames is kept apart, and endless text takes bounded memory") {
  FrameDecoder decoder;
  const auto segments = decoder.feed("boot 1.0\r\n" + encode_frame("\x82\x01"));
  CHECK(segments ==
        std::vector<Segment>{{Segment::Kind::text, "boot 1.0\r\n"}, {Segment::Kind::frame, "\x82\x01"}});
  decoder.feed(Bytes(1 << 20, 'x'));
  CHECK(decoder.flush().size() < 70'000);
}

TEST_CASE("feeding never runs the target, and a poll runs a bounded number of candidates") {
  BareShim bare;
  bare.open();
  bare.feed(encode_frame(*from_hex("50 00 00 01 00 ff")));
  CHECK(bare.runs == 0);
  CHECK(feeler_shim_poll(&bare.shim) == 1);
  CHECK((bare.runs > 0 && bare.runs <= 16));
  bare.work();
  CHECK(bare.runs == 256);
}

TEST_CASE("the shim refuses a configuration that cannot work") {
  BareShim bare;
  bare.config.memory_size = FEELER_SHIM_MEMORY(0, 1);
  CHECK(feeler_shim_init(&bare.shim, &bare.config) == -1);
  bare.feed(encode_frame(Bytes{FEELER_HELLO, 0}));
  CHECK(bare.work().empty());
}

TEST_CASE("the copy stays aligned and in bounds for any request with a good CRC") {
  Random random(7);
  for (std::size_t misalignment = 0; misalignment < 8; ++misalignment) {
    BareShim bare(misalignment);
    for (int round = 0; round < 3000; ++round) {
      bare.feed(encode_frame(Bytes{FEELER_OPEN, 1}));
      const auto greeting = decode_greeting(FrameDecoder().feed(bare.work()).back().bytes);
      Bytes request = one_byte(FEELER_RUN | random.below(64)) + one_byte(greeting->expected);
      for (std::size_t n = random.below(random.chance(0.8) ? 10 : 70); n > 0; --n) {
        push_byte(request, static_cast<unsigned>(random.below(random.chance(0.8) ? 12 : 256)));
      }
      bare.feed(encode_frame(request));
      bare.work();
    }
    CHECK(bare.runs > 1000);
    CHECK(bare.copies_are_sound);
  }
}
