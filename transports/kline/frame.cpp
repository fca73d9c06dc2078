#include "transports/kline/frame.hpp"

#include <numeric>

namespace feeler::kline {
namespace {

/// Bits of the format byte.
enum : unsigned { has_addresses = 0x80, functional = 0x40, length_bits = 0x3F };

std::uint8_t checksum(ByteView bytes) {
  return static_cast<std::uint8_t>(std::accumulate(bytes.begin(), bytes.end(), 0U));
}

std::optional<Frame> take_frame(ByteView& bytes) {
  const unsigned format = byte_at(bytes, 0);
  const bool addressed = (format & has_addresses) != 0;
  const bool length_byte = (format & length_bits) == 0;
  const std::size_t header = 1 + (addressed ? 2 : 0) + (length_byte ? 1 : 0);
  // The functional bit alone marks a header of ISO 9141, which has no length.
  if (bytes.size() < header || (!addressed && (format & functional) != 0)) return std::nullopt;
  const std::size_t size = length_byte ? byte_at(bytes, header - 1) : format & length_bits;
  const std::size_t end = header + size;
  if (size == 0 || bytes.size() <= end || checksum(bytes.substr(0, end)) != byte_at(bytes, end))
    return std::nullopt;

  Frame frame{.data = Bytes(bytes.substr(header, size))};
  if (addressed)
    frame.addresses = Addresses{byte_at(bytes, 1), byte_at(bytes, 2), (format & functional) != 0};
  bytes.remove_prefix(end + 1);
  return frame;
}

}  // namespace

bool answers(const Frame& frame, const Addresses& request) {
  if (!frame.addresses) return true;
  return frame.addresses->target == request.source &&
         (request.functional || frame.addresses->source == request.target);
}

HeaderSupport HeaderSupport::from_key_byte(std::uint8_t key) {
  // An ECU that names neither way of a pair leaves the choice open.
  return {.length_in_format_byte = (key & 0x03) != 0x02,
          .length_byte = (key & 0x03) != 0x01,
          .addresses = (key & 0x0C) != 0x04};
}

Bytes encode(const Frame& frame, bool force_length_byte) {
  const auto size = static_cast<unsigned>(frame.data.size());
  const bool length_byte = force_length_byte || size > max_data_in_format_byte;
  unsigned format = length_byte ? 0 : size;
  if (frame.addresses) format |= has_addresses | (frame.addresses->functional ? functional : 0U);
  Bytes bytes = one_byte(format);
  if (frame.addresses) bytes += one_byte(frame.addresses->target) + one_byte(frame.addresses->source);
  if (length_byte) push_byte(bytes, size);
  bytes += frame.data;
  return bytes + one_byte(checksum(bytes));
}

std::optional<std::vector<Frame>> decode(ByteView bytes) {
  std::vector<Frame> frames;
  while (!bytes.empty()) {
    auto frame = take_frame(bytes);
    if (!frame) return std::nullopt;
    frames.push_back(std::move(*frame));
  }
  return frames;
}

}  // namespace feeler::kline
