// One download or upload, and how to build valid steps for it at another address or size.
#pragma once

#include "host/core/diagnostics.hpp"

namespace feeler::transfer {

/// The longest transfer that is sent to its end.
inline constexpr std::size_t most_blocks = 512, most_bytes = 64 << 10;

/// The fields of RequestDownload and RequestUpload.
struct Start {
  std::uint8_t service = sid::request_download;
  std::uint8_t data_format = 0;
  std::uint64_t address = 0, size = 0;
  std::size_t address_width = 3, size_width = 3;
  /// UDS gives the widths in a byte. In KWP2000 both are three, and the data format stands between them.
  bool has_widths = true;

  /// Nothing for a manufacturer's own layout.
  static std::optional<Start> parse(Protocol protocol, ByteView request);
  Bytes encode() const;
};

/// The highest number of this many bytes.
std::uint64_t all_ones(std::size_t width);

struct Transfer {
  /// Splits the sequence at its last start, which it must have.
  Transfer(Protocol spoken, const Sequence& sequence);

  /// The start of a transfer that is short enough to be sent whole, if this one is not.
  std::optional<Bytes> shortened_start() const;
  /// The longest block request that the ECU's reply to a start announces, or else the longest recorded.
  std::size_t announced_maximum(ByteView reply) const;

  bool is_upload() const { return byte_at(start, 0) == sid::request_upload; }
  std::size_t header_size() const { return has_counter ? 2 : 1; }
  /// The block with this index, counted from 0, as a request of `length` bytes. It holds the recorded data
  /// as far as that goes.
  Bytes block(std::size_t index, std::size_t length) const;
  /// The valid steps after this start: at most `most` blocks, and the exit if those were all.
  Sequence steps_after(const Bytes& request, std::size_t most) const;

  Protocol protocol;
  Setup lead;
  Bytes start;
  Sequence blocks;  ///< as recorded; there may be none
  Bytes exit = one_byte(sid::transfer_exit);
  bool is_whole = false;  ///< the recording has every block
  bool has_counter = true;
  std::size_t maximum = 0;  ///< the length of a block request; zero until the ECU has announced it
};

}  // namespace feeler::transfer
