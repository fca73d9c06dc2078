// The shim protocol's framing: delimiters, escapes and a CRC. No I/O.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler::shim {

inline constexpr std::size_t crc_size = 4;

/// With a delimiter at each end.
Bytes encode_frame(ByteView payload);

/// What lay between two delimiters.
struct Segment {
  enum class Kind { frame, text, damaged };
  Kind kind;
  Bytes bytes;  ///< a frame's payload; otherwise as received

  bool operator==(const Segment&) const = default;
};

/// Splits a stream into frames and whatever else shares the line. Its memory is bounded.
class FrameDecoder {
 public:
  std::vector<Segment> feed(ByteView bytes);
  /// Gives up on what has come since the last delimiter, and returns it.
  Bytes flush();

 private:
  Bytes pending_;
};

/// Whether these bytes read as something that a program printed.
bool looks_like_text(ByteView bytes);

}  // namespace feeler::shim
