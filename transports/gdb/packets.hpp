// The framing of GDB's remote serial protocol: $data#checksum. No I/O.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler::gdb {

/// `data` must be text without $, #, } or *.
Bytes encode_packet(ByteView data);

struct Event {
  enum class Kind { packet, damaged, refusal, noise };
  Kind kind;
  Bytes data;  ///< of a packet, with its runs and escapes undone; or one byte of noise

  bool operator==(const Event&) const = default;
};

/// Its memory is bounded. Acknowledgements give no event.
class PacketDecoder {
 public:
  std::vector<Event> feed(ByteView bytes);

 private:
  Bytes pending_;  ///< from the $ on
};

}  // namespace feeler::gdb
