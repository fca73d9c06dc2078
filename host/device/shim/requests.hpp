// Encodes queries as requests, in the fewest bytes. No I/O.
#pragma once

#include "host/core/query.hpp"

namespace feeler::shim {

struct Request {
  Bytes payload;
  /// The candidates that it runs. None, if it only loads a part of a long input.
  std::size_t count = 0;
};

/// Mirrors the input that the shim holds, so that only what differs is sent.
class RequestEncoder {
 public:
  explicit RequestEncoder(std::size_t slot_size = 0) : slot_size_(slot_size) {}

  /// The next request towards running up to `limit` candidates, from the one at `first`. `flags`
  /// are FEELER_RUN_* bits besides those that follow from the query.
  Request next(const Query& query, std::size_t first, std::size_t limit, std::uint8_t sequence,
               unsigned flags, ByteView assist_header = {});

  /// A request did not run, so what the shim holds is unknown.
  void forget() { held_.clear(); }

 private:
  std::size_t slot_size_;
  Bytes held_;
};

}  // namespace feeler::shim
