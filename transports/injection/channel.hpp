// Channels that can also send injections, between two diagnostic messages.
#pragma once

#include "transports/injection/player.hpp"

namespace feeler {

class InjectingChannel : public Channel {
 public:
  struct Effect {
    std::string sent;  ///< in words
    std::size_t frames = 1;
    injection::Pulse pulse = injection::Pulse::steady;
  };

  /// The input has passed the guard. What the ECU says within `quiet` is dropped. Throws LinkError.
  virtual Effect inject(ByteView input, Duration quiet) = 0;
};

/// With a heartbeat, it throws LinkError unless that comes.
std::unique_ptr<InjectingChannel> open_injecting(Clock& clock, std::unique_ptr<CanBus> bus,
                                                 const IsoTpSettings& settings,
                                                 const std::shared_ptr<injection::Heartbeat>& heartbeat);
/// Each injection ends the connection, or the entity might take the next message for the rest of it.
std::unique_ptr<InjectingChannel> open_injecting(Clock& clock,
                                                 std::function<std::unique_ptr<Stream>()> connect,
                                                 const DoipSettings& settings);

}  // namespace feeler
