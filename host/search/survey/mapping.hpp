// Writes what an exchange shows into the map.
#pragma once

#include "host/core/diagnostic_map.hpp"

namespace feeler::survey {

/// The ECU's negative response code for this very request. A result can also hold the reply that
/// turned its set-up down.
std::optional<std::uint8_t> code_for(ByteView request, const Result& result);

/// The entry that a request belongs to, below its service. Empty if it has none, or several.
Bytes key_of(Protocol protocol, ByteView request);

/// Updates the request's service and its entry. Being accepted proves that an entry exists; a
/// negative reply seldom does, and adds one only if the caller is sure that it `exists`. True if the
/// request is the first of its entry and length to be accepted.
bool record(Protocol protocol, SessionMap& session, const Bytes& request, const Result& result,
            bool exists = false);

}  // namespace feeler::survey
