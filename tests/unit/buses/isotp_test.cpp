// The ISO-TP codecs of the host and of the firmware.
#include "transports/can/isotp.hpp"

#include "feeler/isotp.h"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;
using namespace feeler::isotp;
using test::hex;

namespace {

/// The firmware's side, with its frames gathered in `sent`.
struct Firmware {
  explicit Firmware(const Format& format, std::uint8_t block_size = 0, std::uint8_t st_min = 0)
      : config{.send =
                   [](void* user, const std::uint8_t* data, std::size_t size) {
                     static_cast<Firmware*>(user)->sent.emplace_back(view_of(data, size));
                   },
               .user = this,
               .buffer = buffer.data(),
               .buffer_size = buffer.size(),
               .frame_size = static_cast<std::uint8_t>(format.frame_size),
               .block_size = block_size,
               .st_min = st_min,
               .pad = format.padding.has_value(),
               .padding = format.padding.value_or(0xCC),
               .extended = format.address.has_value(),
               .tx_address = format.address.value_or(0),
               .rx_address = format.address.value_or(0)} {
    feeler_isotp_init(&tp, &config);
  }

  Bytes feed(ByteView frame) {
    return Bytes(view_of(buffer.data(), feeler_isotp_feed(&tp, data_of(frame), frame.size())));
  }
  void send(ByteView message) { feeler_isotp_send(&tp, data_of(message), message.size(), 0); }
  void poll(std::uint32_t now_ms = 0) {
    while (feeler_isotp_poll(&tp, now_ms) != 0) {
    }
  }

  std::vector<std::uint8_t> buffer = std::vector<std::uint8_t>(max_short_message);
  feeler_isotp_config config;
  feeler_isotp tp{};
  std::vector<Bytes> sent;
};

std::vector<Format> formats() {
  return {{},
          {.address = 0xF1, .padding = 0xAA},
          {.frame_size = 64},
          {.frame_size = 12, .address = 0x10, .padding = 0}};
}

}  // namespace

TEST_CASE("messages are cut into the frames that the standard lays down") {
  using Frames = std::vector<Bytes>;
  CHECK(segment(hex("1003"), {}) == Frames{hex("02 1003")});
  CHECK(segment(hex("1003"), {.padding = 0x55}) == Frames{hex("02 1003 5555555555")});
  CHECK(segment("1234567", {}) == Frames{hex("07") + "1234567"});
  CHECK(segment("12345678", {}) == Frames{hex("1008") + "123456", hex("21") + "78"});
  CHECK(segment("1234567", {.address = 0xF1}) == Frames{hex("f1 1007") + "12345", hex("f1 21") + "67"});
  CHECK(segment("12345678", {.frame_size = 64}) == Frames{hex("0008") + "12345678" + hex("cccc")});
  CHECK(segment(Bytes(4095, 'x'), {}).front() == hex("1fff") + "xxxxxx");
  CHECK(segment(Bytes(4096, 'x'), {}).front() == hex("1000 00001000") + "xx");
  CHECK(segment(Bytes(200, 'x'), {})[16] == hex("20") + "xxxxxxx");
}

TEST_CASE("host and firmware make and read the same frames for every size up to 4,095") {
  const Bytes content = test::random_bytes(max_short_message, 1);
  for (const Format& format : formats()) {
    Firmware firmware(format);
    Reassembler host({.address = format.address});
    const bool plain = format.frame_size == 8 && !format.address;
    for (std::size_t size = max_short_message; size > 0; size -= plain || size < 300 ? 1 : 97) {
      const ByteView message = ByteView(content).substr(0, size);
      const auto frames = segment(message, format);
      firmware.sent.clear();
      firmware.send(message);
      firmware.feed(encode(FlowControl{}, format));
      firmware.poll();
      if (firmware.sent != frames) FAIL("frames differ at size " << size);

      Bytes at_firmware, at_host;
      for (const Bytes& frame : frames) {
        at_firmware += firmware.feed(frame);
        at_host += host.feed(frame).message.value_or("");
      }
      firmware.poll();
      REQUIRE((at_firmware == message && at_host == message));
    }
  }
}

TEST_CASE("a reserved STmin means 127 ms, and a gap is never rounded down") {
  const auto gap_of = [](std::string_view frame) { return decode_flow_control(hex(frame), {})->gap; };
  CHECK(gap_of("300014") == 20ms);
  CHECK(gap_of("3000f3") == 300us);
  for (const auto* reserved : {"300080", "3000f0", "3000fa"}) CHECK(gap_of(reserved) == 127ms);
  CHECK(encode(FlowControl{.gap = 250us}, {}) == hex("3000f3"));
  CHECK(encode(FlowControl{.block_size = 8, .gap = 901us}, {}) == hex("300801"));
}

TEST_CASE("malformed frames yield no message") {
  for (const auto* frame :
       {"00", "00 11", "05 1122", "1008 1122", "1006 112233445566", "40 11", "02 01 00000000000000000000"}) {
    INFO(frame);
    Reassembler host;
    const auto step = host.feed(hex(frame));
    CHECK((!step.message && step.fault == isotp::Fault::malformed && !host.in_progress()));
    CHECK(Firmware({}).feed(hex(frame)).empty());
  }
}

TEST_CASE("a message that is too long is refused with an overflow") {
  CHECK(Reassembler({.max_message = 100}).feed(hex("1065 112233445566")).reply ==
        FlowControl::Status::overflow);
  Firmware firmware({});
  firmware.feed(hex("1000 00001000 1122"));
  firmware.poll();
  CHECK(firmware.sent == std::vector{hex("320000")});
}

TEST_CASE("the firmware keeps to block size, STmin and wait frames, and gives up after a second") {
  Firmware firmware({});
  const Bytes message(100, 'x');
  firmware.send(message);
  firmware.feed(hex("310000"));
  firmware.poll(900);
  firmware.poll(1800);
  firmware.feed(hex("300205"));
  std::vector<std::uint32_t> times;
  for (std::uint32_t now = 1800; now < 2700; ++now) {
    if (feeler_isotp_poll(&firmware.tp, now) != 0) times.push_back(now);
  }
  CHECK(times == std::vector<std::uint32_t>{1806, 1812});
  CHECK(feeler_isotp_sending(&firmware.tp));
  firmware.poll(2900);
  CHECK(!feeler_isotp_sending(&firmware.tp));
}

TEST_CASE("the firmware asks for each block, and drops a message with a frame missing") {
  Firmware firmware({}, 2, 7);
  const auto frames = segment(Bytes(40, 'x'), {});
  for (const Bytes& frame : frames) {
    firmware.feed(frame);
    firmware.poll();
  }
  CHECK(firmware.sent == std::vector<Bytes>(3, hex("300207")));
  for (const std::size_t index : {0, 1, 3, 2, 4, 5}) CHECK(firmware.feed(frames[index]).empty());
}
