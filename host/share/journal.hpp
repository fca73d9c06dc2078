// The seam to the server: a list of messages to which every host appends, and which each reads from
// the start. Calls block the calling task. They throw LinkError while the server is away, and
// UsageError if it turns us down.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler {

class Journal {
 public:
  struct Page {
    /// The server has lost its messages, or this is the first page: reading has started over.
    bool is_first = false;
    bool is_last = true;
    std::vector<Bytes> messages;
  };

  virtual ~Journal() = default;

  /// For people. It holds no credential.
  virtual std::string name() const = 0;
  /// The messages after those of the last page. It does not wait for new ones.
  virtual Page read() = 0;
  /// Returns once the server has stored it.
  virtual void append(const Bytes& message) = 0;
};

}  // namespace feeler
