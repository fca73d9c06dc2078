// Decodes what the shim sends. The bytes are untrusted: a malformed payload gives nothing.
#pragma once

#include "host/core/finding.hpp"

namespace feeler::shim {

struct Greeting {
  std::uint8_t tag = 0;  ///< of the HELLO or OPEN that it answers
  std::uint8_t version = 0;
  // The rest is read only from a version that we speak.
  std::uint8_t flags = 0;
  std::size_t slots = 0;
  std::size_t slot_size = 0;
  std::uint8_t expected = 0;  ///< the sequence number of the next request
  std::size_t max_input = 0;
  std::string identity;

  /// From the record: the last candidate that was started, and how the device went down.
  struct Place {
    std::uint8_t sequence, index;
  };
  std::optional<Place> place;
  std::optional<Fault> fault;
};

std::optional<Greeting> decode_greeting(ByteView payload);

/// The results of consecutive candidates of one request.
struct Chunk {
  std::size_t first = 0;
  std::vector<Result> results;
};

std::optional<Chunk> decode_results(ByteView payload, Wants wants);

}  // namespace feeler::shim
