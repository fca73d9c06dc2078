// An ELM327 as a slow CAN bus, for finding ECUs.
#pragma once

#include "base/clock.hpp"
#include "transports/can/bus.hpp"

namespace feeler {

struct Elm327BusSettings {
  bool extended = false;  ///< the adapter works with one width of id at a time
  unsigned bitrate = 500'000;
  /// Its serial line is too slow for a whole bus, so it passes on only the ids that match under the mask.
  std::uint32_t filter = 0, mask = 0;
};

/// It hears everything until the first frame is sent, and then only for 100 ms after each frame. The adapter
/// pads all frames. Throws LinkError.
std::unique_ptr<CanBus> open_elm327_bus(Clock& clock, std::unique_ptr<Stream> port,
                                        const Elm327BusSettings& settings);

}  // namespace feeler
