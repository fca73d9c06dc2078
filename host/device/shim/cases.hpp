// Encodes cases for a stateful shim, and decodes what only such a shim sends. No I/O.
#pragma once

#include "host/core/query.hpp"

namespace feeler::shim {

/// What the encoding adds to a message that has no set-up.
inline constexpr std::size_t case_overhead = 6;

/// The sweep, with its set-up at the start of its prefix. Its candidates carry no values.
Query encode_case(const Query& query);

/// One message, whose values are filled in, that follows whatever ran last if `continues`.
Query encode_step(const Input& message, bool continues, Wants wants, bool raw);

/// Splits what was fetched for Wants::reply into the result and the reply.
Result decode_with_reply(ByteView fetched, Wants wants);

struct StatefulDescription {
  bool replies = false, restores = false;
  std::size_t setup_size = 0;
};

Query description_query();
/// Nothing if the firmware lacks stateful.c, and has only sent the query back.
std::optional<StatefulDescription> decode_description(ByteView fetched);

}  // namespace feeler::shim
