// One question by UDP, and all its answers.
#pragma once

#include <vector>

#include "transports/socket.hpp"

namespace feeler {

struct Datagram {
  std::string host;  ///< the sender's address, as a number
  Bytes content;
};

/// What arrives within `wait`. The endpoint may be a broadcast address. Throws LinkError.
std::vector<Datagram> ask_by_udp(RealClock& clock, const Endpoint& endpoint, ByteView question,
                                 Duration wait);

}  // namespace feeler
