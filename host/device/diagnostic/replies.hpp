// Reads UDS and KWP2000 exchanges: whose a reply is, its verdict, and what a request does to the session.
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

/// Whether the request resets the ECU or ends the connection.
bool is_reset(Protocol protocol, ByteView request);
/// Whether it enters the programming session, which starts the bootloader in most ECUs.
bool starts_bootloader(Protocol protocol, ByteView request);
/// Either of those, or any other change of session, which may leave a bootloader.
bool may_restart(Protocol protocol, ByteView request);
/// Whether every ECU restarts its session timer at this request.
bool renews_session(ByteView request);

/// Whether more tries could lock the tester out of the ECU.
bool warns_of_lockout(ByteView reply);

}  // namespace feeler
