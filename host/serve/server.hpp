// Puts a virtual board on a link. Each call returns after Ctrl-C, and the last also when its input ends.
#pragma once

#include "host/serve/options.hpp"
#include "transports/socket.hpp"

namespace feeler {

/// One client at a time. The board keeps running between clients.
void serve_on_tcp(RealClock& clock, const ServeOptions& options, const Endpoint& endpoint);

/// `link` is a symbolic link to a new pty for as long as this runs.
void serve_on_pty(RealClock& clock, const ServeOptions& options, const Path& link);

void serve_on_stdio(RealClock& clock, const ServeOptions& options);

}  // namespace feeler
