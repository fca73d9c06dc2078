#include "host/device/shim/frames.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <utility>

#include "feeler/wire.h"

namespace feeler::shim {
namespace {

/// The longest frame is a fixed-up input of 32 KiB with every byte escaped.
constexpr std::size_t longest_segment = 66000;

Bytes crc_of(ByteView payload) {
  boost::crc_32_type crc;
  crc.process_bytes(payload.data(), payload.size());
  Bytes bytes;
  for (unsigned shift = 0; shift < 32; shift += 8) push_byte(bytes, crc.checksum() >> shift);
  return bytes;
}

Segment classify(Bytes raw) {
  Bytes plain;
  bool escaped = false;
  for (const unsigned char byte : raw) {
    if (byte != FEELER_ESC)
      push_byte(plain, !escaped ? byte : byte == FEELER_ESC_END ? +FEELER_END : +FEELER_ESC);
    escaped = byte == FEELER_ESC;
  }
  if (plain.size() >= 2 + crc_size) {
    const ByteView payload = ByteView(plain).substr(0, plain.size() - crc_size);
    if (plain.ends_with(crc_of(payload))) return {Segment::Kind::frame, Bytes(payload)};
  }
  const bool starts_as_frame = byte_at(raw, 0) >= FEELER_GREETING && byte_at(raw, 0) <= FEELER_RESULTS;
  const bool text = !starts_as_frame && looks_like_text(raw);
  return {text ? Segment::Kind::text : Segment::Kind::damaged, std::move(raw)};
}

}  // namespace

Bytes encode_frame(ByteView payload) {
  Bytes frame = one_byte(FEELER_END);
  for (const unsigned char byte : Bytes(payload) + crc_of(payload)) {
    if (byte == FEELER_END || byte == FEELER_ESC) push_byte(frame, FEELER_ESC);
    push_byte(frame, byte == FEELER_END ? +FEELER_ESC_END : byte == FEELER_ESC ? +FEELER_ESC_ESC : byte);
  }
  push_byte(frame, FEELER_END);
  return frame;
}

std::vector<Segment> FrameDecoder::feed(ByteView bytes) {
  std::vector<Segment> segments;
  for (const unsigned char byte : bytes) {
    if (byte != FEELER_END) push_byte(pending_, byte);
    const bool ends = byte == FEELER_END || pending_.size() == longest_segment;
    if (ends && !pending_.empty()) segments.push_back(classify(flush()));
  }
  return segments;
}

Bytes FrameDecoder::flush() { return std::exchange(pending_, {}); }

bool looks_like_text(ByteView bytes) {
  const auto plain = std::ranges::count_if(bytes, [](unsigned char byte) {
    return (byte >= 0x20 && byte < 0x7f) || (byte >= '\t' && byte <= '\r') || byte == 0x1b;
  });
  return static_cast<std::size_t>(plain) * 4 >= bytes.size() * 3;
}

}  // namespace feeler::shim
