// Reads UDS and KWP2000 replies: whose they are, and what verdict they give.
#pragma once

#include "host/core/diagnostics.hpp"

namespace feeler {

/// Whether `reply` could be the answer to `request`. A negative reply names only the service, so it
/// fits every request to that service.
bool could_answer(Protocol protocol, ByteView request, ByteView reply);

/// The detail is the code of a negative reply, or 0x100 plus the size of a positive one.
Result verdict_of(Protocol protocol, const Bytes& reply);

/// Whether two replies give the same verdict for the same reason.
inline bool agree(ByteView a, ByteView b) { return code_of(a) == code_of(b); }

inline bool is_positive(const std::optional<Bytes>& reply) { return reply && !code_of(*reply); }

/// Whether more tries could lock the tester out of the ECU.
bool warns_of_lockout(ByteView reply);

}  // namespace feeler
