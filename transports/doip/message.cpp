#include "transports/doip/message.hpp"
#include "base/endian.hpp"

namespace feeler::doip {
namespace {

/// A version and its inverse. Versions count up from 1, and leave room for later editions here;
/// 0xFF belongs to vehicle identification.
bool starts_header(ByteView bytes) {
  const unsigned version = byte_at(bytes, 0);
  return (version ^ byte_at(bytes, 1)) == 0xFF && ((version >= 1 && version <= 0x0F) || version == 0xFF);
}

}  // namespace

Bytes encode(const Message& message) {
  return one_byte(message.version) + one_byte(message.version ^ 0xFFU) +
         big_endian_bytes(static_cast<std::size_t>(message.type), 2) +
         big_endian_bytes(message.payload.size(), 4) + message.payload;
}

Bytes encode(const Addressed& payload) {
  return big_endian_bytes(payload.source, 2) + big_endian_bytes(payload.target, 2) + payload.data;
}

std::optional<Addressed> decode_addressed(ByteView payload) {
  if (payload.size() < 5) return std::nullopt;
  return Addressed{static_cast<std::uint16_t>(decode_number(payload.substr(0, 2), std::endian::big)),
                   static_cast<std::uint16_t>(decode_number(payload.substr(2, 2), std::endian::big)),
                   Bytes(payload.substr(4))};
}

Bytes activation_request(std::uint16_t source, std::uint8_t activation_type, ByteView oem) {
  const Bytes reserved(4, '\0');
  return big_endian_bytes(source, 2) + one_byte(activation_type) + reserved + Bytes(oem);
}

Bytes alive_response(std::uint16_t source) { return big_endian_bytes(source, 2); }

void Decoder::feed(ByteView bytes) {
  buffer_.erase(0, start_);
  start_ = 0;
  buffer_ += bytes;
}

std::optional<Message> Decoder::next() {
  for (; pending() >= header_size; ++start_, ++skipped_) {
    const ByteView rest = ByteView(buffer_).substr(start_);
    const std::size_t size = decode_number(rest.substr(4, 4), std::endian::big);
    if (!starts_header(rest) || size > max_payload_) continue;
    if (rest.size() < header_size + size) break;
    start_ += header_size + size;
    return Message{static_cast<Type>(decode_number(rest.substr(2, 2), std::endian::big)),
                   Bytes(rest.substr(header_size, size)), byte_at(rest, 0)};
  }
  return std::nullopt;
}

}  // namespace feeler::doip
