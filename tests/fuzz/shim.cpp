// The shim's receiver and its ISO-TP port, in memory of exactly the promised size. The first two bytes
// pick the configuration. The rest is pieces, each with a first byte that gives its size and its kind.
#include "feeler/shim.h"

#include <vector>

#include "feeler/isotp.h"
#include "host/device/shim/frames.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace {

/// Reads all of it, for the sanitizers to check.
void touch(void* /*user*/, const std::uint8_t* bytes, std::size_t size) {
  feeler::stable_hash(feeler::view_of(bytes, size));
}

feeler_verdict overwrite(void* /*user*/, const std::uint8_t* data, std::size_t size) {
  const auto hash = static_cast<std::uint16_t>(feeler::stable_hash(feeler::view_of(data, size)));
  std::fill_n(const_cast<std::uint8_t*>(data), size, 0xC0);
  return {static_cast<std::uint8_t>(hash % 4), static_cast<std::uint8_t>(hash / 4 % 4), hash, hash};
}

std::size_t fill_up(std::uint8_t* data, std::size_t size, std::size_t capacity) {
  std::fill(data + size, data + capacity, 0xDB);
  return capacity;
}

}  // namespace

void feeler::fuzz::read(ByteView content) {
  if (content.size() < 2) return;
  const unsigned options = byte_at(content, 0);
  const std::size_t max_input = 1 + byte_at(content, 1);
  const unsigned in_flight = 1 + options % 4;
  std::vector<std::uint8_t> memory(FEELER_SHIM_MEMORY(max_input, in_flight));
  std::vector<std::uint8_t> guarded(max_input + 4), assist(max_input);
  feeler_record record{};
  const feeler_shim_config config{.write = touch,
                                  .memory = memory.data(),
                                  .memory_size = memory.size(),
                                  .in_flight = static_cast<std::uint8_t>(in_flight),
                                  .nul_terminate = static_cast<std::uint8_t>(options & 4),
                                  .record = &record,
                                  .guard = (options & 8) != 0 ? guarded.data() + guarded.size() : nullptr,
                                  .fix_up = (options & 16) != 0 ? fill_up : nullptr,
                                  .cycles = []() -> std::uint32_t { return 7; },
                                  .run = overwrite,
                                  .assist_memory = assist.data(),
                                  .assist_memory_size = assist.size()};
  feeler_shim shim;
  if (feeler_shim_init(&shim, &config) != 0) std::abort();

  std::vector<std::uint8_t> message(max_input);
  const feeler_isotp_config can{.send = touch,
                                .buffer = message.data(),
                                .buffer_size = message.size(),
                                .block_size = static_cast<std::uint8_t>(options >> 6),
                                .extended = static_cast<std::uint8_t>(options & 32)};
  feeler_isotp isotp;
  feeler_isotp_init(&isotp, &can);

  std::uint32_t now = 0;
  for (content.remove_prefix(2); !content.empty(); now += 100) {
    const unsigned kind = byte_at(content, 0) >> 6;
    const ByteView piece = content.substr(1, byte_at(content, 0) & 63);
    content.remove_prefix(1 + piece.size());
    // Most pieces get a right CRC, or little would pass the receiver.
    const Bytes framed = kind < 2 ? shim::encode_frame(piece) : Bytes(piece);
    const std::vector<std::uint8_t> bytes(framed.begin(), framed.end());
    if (kind < 3) {
      feeler_shim_feed(&shim, bytes.data(), bytes.size());
    } else if (const std::size_t size = feeler_isotp_feed(&isotp, bytes.data(), bytes.size())) {
      feeler_isotp_send(&isotp, message.data(), size, now);
    }
    feeler_isotp_poll(&isotp, now);
    while (kind != 1 && feeler_shim_poll(&shim) != 0) {
    }
  }
}
