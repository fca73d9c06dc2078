// Values that are carried from a reply into a later message, such as a token that differs on each run.
//
// On a stateful target, the text {{reply:02:1:4}} in a message stands for 4 bytes, from offset 1 of the reply
// to the latest earlier message that starts with the byte 02. Being part of the message, it is stored, shared
// and moved with it, and it stays right when other messages come or go.
#pragma once

#include "host/core/case.hpp"

namespace feeler {

struct Carry {
  static constexpr std::size_t longest = 64, last_offset = 0x7fff;

  Bytes source;  ///< how the earlier message starts; empty for the one just before
  std::size_t offset = 0, size = 0;

  /// As it stands in a message.
  Bytes text() const;
  /// The index of its source among the first `count` of these messages.
  std::optional<std::size_t> find_source(const Sequence& messages, std::size_t count) const;
  /// What the reply lacks is zero.
  Bytes value_in(ByteView reply) const;

  bool operator==(const Carry&) const = default;
};

struct PlacedCarry {
  Carry carry;
  std::size_t text_at = 0, text_size = 0;  ///< in the message as it is written
  std::size_t sent_at = 0;                 ///< in the message as it is sent
};

std::vector<PlacedCarry> carries_in(ByteView message);
inline bool has_carry(ByteView message) { return !carries_in(message).empty(); }

/// The message as it is sent after `earlier`, which got `replies`. A value with no source is zero.
Bytes with_values(ByteView message, const Sequence& earlier = {}, const Sequence& replies = {});

/// The latest messages and their replies, for a host that fills the values in itself.
class Trail {
 public:
  Bytes with_values(ByteView message) const { return feeler::with_values(message, messages_, replies_); }
  void add(Input message, Bytes reply);

 private:
  Sequence messages_, replies_;
};

/// The shortest start of messages[index] that no later message shares, if there is one.
std::optional<Bytes> name_source(const Sequence& messages, std::size_t index);

}  // namespace feeler
