#include "transports/gdb/packets.hpp"

#include <utility>

namespace feeler::gdb {
namespace {

constexpr std::size_t longest_packet = 1 << 17;

Bytes checksum_of(ByteView data) {
  unsigned sum = 0;
  for (const char byte : data) sum += static_cast<std::uint8_t>(byte);
  return one_byte(sum);
}

Event decode_packet(ByteView whole) {
  const ByteView body = whole.substr(1, whole.size() - 4);
  if (from_hex(whole.substr(whole.size() - 2)) != checksum_of(body))
    return {Event::Kind::damaged, Bytes(whole)};
  Bytes data;
  for (std::size_t i = 0; i < body.size() && data.size() < longest_packet; ++i) {
    const bool has_next = i + 1 < body.size();
    if (body[i] == '}' && has_next) {
      push_byte(data, byte_at(body, ++i) ^ 0x20U);
    } else if (body[i] == '*' && has_next && !data.empty() && byte_at(body, i + 1) >= ' ') {
      data.append(byte_at(body, ++i) - 29U, data.back());
    } else {
      data += body[i];
    }
  }
  return {Event::Kind::packet, data};
}

}  // namespace

Bytes encode_packet(ByteView data) { return "$" + Bytes(data) + "#" + to_hex(checksum_of(data)); }

std::vector<Event> PacketDecoder::feed(ByteView bytes) {
  std::vector<Event> events;
  for (const char byte : bytes) {
    if (byte == '$') {
      pending_ = "$";
    } else if (!pending_.empty()) {
      pending_ += byte;
      const std::size_t size = pending_.size();
      if (size >= 4 && pending_[size - 3] == '#')
        events.push_back(decode_packet(std::exchange(pending_, {})));
      if (pending_.size() > longest_packet)
        events.push_back({Event::Kind::damaged, std::exchange(pending_, {})});
    } else if (byte != '+') {
      events.push_back({byte == '-' ? Event::Kind::refusal : Event::Kind::noise, Bytes(1, byte)});
    }
  }
  return events;
}

}  // namespace feeler::gdb
