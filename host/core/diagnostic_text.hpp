// Diagnostic requests and replies in words.
#pragma once

#include "host/core/diagnostics.hpp"

namespace feeler {

/// The standard's name for what a request such as 22 F1 90 selects; empty if it has none.
std::string_view name_of_identifier(Protocol protocol, ByteView request);

/// "10 03 (diagnostic-session-control: extended session)". A long request is cut short.
std::string describe_request(Protocol protocol, ByteView request);
/// "10 03, unlock 01, 34 00 22 80 00 01 00, 2 blocks, 37".
std::string describe_steps(const Sequence& steps);
/// "7f 27 35 (invalid key)".
std::string describe_reply(ByteView reply);

}  // namespace feeler
