// The messages between hosts. They hold data alone: no command, path or setting.
#pragma once

#include <optional>

#include "host/core/query.hpp"

namespace feeler {

/// Half of a NATS server's default limit, since it hands stored messages out in base64.
inline constexpr std::size_t largest_message = 512 << 10;

struct SharedItem {
  /// Sent by number: add only at the end.
  enum class Kind : std::uint8_t {
    prefix,
    token,
    valid,
    finding,
    boards,    ///< the sender's roster
    ending,    ///< the same, from a host that is about to finish
    farewell,  ///< the same, from a host that has finished
  };

  Kind kind = Kind::prefix;
  std::string firmware;
  Setup setup;
  Bytes content;

  /// Of a prefix or a valid input.
  Case as_case() const { return {setup, content}; }
  std::uint64_t hash() const;
  /// At least what it adds to a message.
  std::size_t weight() const;
};

struct SharedMessage {
  std::string host;
  std::vector<SharedItem> items;
};

/// Letters, digits, '-' and '_', at most 64: for hosts and campaigns.
bool is_plain_name(std::string_view name);

Bytes encode_message(const SharedMessage& message);
/// Verifies, and gives nothing for damage.
std::optional<SharedMessage> decode_message(ByteView bytes);

}  // namespace feeler
