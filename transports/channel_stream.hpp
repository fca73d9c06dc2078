// A byte stream carried in a channel's messages, as the shim needs over CAN.
#pragma once

#include "transports/link.hpp"

namespace feeler {

/// Each write is one message if it fits. One that the peer does not take is lost, as on a noisy
/// serial line, so what runs on the stream needs checks and retries of its own.
std::unique_ptr<Stream> stream_over(std::unique_ptr<Channel> channel);

/// The link itself if it is a stream, or else a stream over it.
std::unique_ptr<Link> as_stream(std::unique_ptr<Link> link);

}  // namespace feeler
