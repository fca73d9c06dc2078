// The checksum and the length field that make a body into a frame which a device will look at.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler {

/// A checksum as the shim's assist computes it.
struct ChecksumMethod {
  unsigned number;                    ///< FEELER_CRC, FEELER_SUM and so on
  std::uint32_t polynomial = 0;       ///< reflected, if the CRC is
  std::uint32_t first = 0, last = 0;  ///< the value to start from, and what to XOR the result with
};

/// A way to compute a checksum.
struct ChecksumKind {
  std::string_view name;
  std::size_t size;  ///< bytes
  bool big_endian;   ///< as it is usually sent
  std::uint32_t (*compute)(ByteView);
  ChecksumMethod method;
};

const std::vector<ChecksumKind>& checksum_kinds();

/// It follows the body.
struct Checksum {
  std::size_t kind = 0;   ///< an index into checksum_kinds(). Stored: add kinds only at the end
  std::size_t start = 0;  ///< bytes of the body that it does not cover
  bool big_endian = true;
  bool hex = false;  ///< written as upper-case digits
  Bytes before;      ///< between the body and the checksum, and not covered
  Bytes after;

  bool operator==(const Checksum&) const = default;
};

/// It lies within the body.
struct LengthField {
  std::size_t at = 0;
  std::size_t size = 1;
  bool big_endian = true;
  std::int64_t excess = 0;  ///< the body's size, less the field's value

  bool operator==(const LengthField&) const = default;
};

struct Framing {
  std::optional<Checksum> checksum;
  std::optional<LengthField> length;

  bool empty() const { return !checksum && !length; }
  /// The bytes that follow the body.
  std::size_t overhead() const;

  /// Leaves alone a body that is too short to hold the field, or too long to be counted in it.
  void set_length(Bytes& body) const;
  void append_checksum(Bytes& body) const;
  Bytes wrap(Bytes body) const;
  /// The body, if the checksum is right.
  std::optional<Bytes> unwrap(ByteView frame) const;

  /// As the tables of a board file.
  std::string describe() const;

  bool operator==(const Framing&) const = default;
};

/// Every way to write a checksum that inference tries, for frames that end as `sample` does.
std::vector<Checksum> checksum_layouts(ByteView sample);

/// A trailing checksum that fits at least three of these valid inputs, and most of them; and with
/// it, a length field that fits all of those. Empty if there is no such checksum.
Framing infer_framing(const std::vector<Bytes>& samples);

/// Adds a length byte that fits all of these frames, if they come in at least three sizes.
Framing with_inferred_length(Framing framing, const std::vector<Bytes>& samples);

}  // namespace feeler
