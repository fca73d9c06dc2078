// One piece of a survey's work, and the requests that it stands for.
#pragma once

#include "host/core/diagnostics.hpp"

namespace feeler::survey {

struct Step {
  /// Stored by number.
  enum class Kind : std::uint8_t {
    session,      ///< does the ECU enter DeviceInfo::setups[from]?
    service,      ///< does it know `head`, padded with `from` zeros?
    padding,      ///< do `from` zeros after a sub-function get past the service's length check?
    selectors,    ///< each sub-function or one-byte identifier, padded with `from` zeros
    lengths,      ///< `head`, padded with each number of zeros in [from, to)
    formats,      ///< each size of address and length
    identifiers,  ///< those in [from, to), `width` to a request; 0 for as many as work
    recheck,      ///< `head` was found in another session
    grouping,     ///< may a request hold `width` identifiers? `head` has a known one and an absent one
    values,       ///< `head`, with boundary values in each byte from `from` on
  };

  Kind kind = Kind::service;
  std::uint32_t session = 0;  ///< in the map
  Bytes head;
  std::uint32_t from = 0, to = 0, width = 0;
};

inline constexpr std::uint32_t identifier_count = 0x10000;

/// High byte first.
Bytes identifier_bytes(std::uint32_t identifier);

/// For every kind but `session`.
std::vector<Bytes> requests_of(Protocol protocol, const Step& step);

}  // namespace feeler::survey
