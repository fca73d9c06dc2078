// The seam between ISO-TP and whatever carries CAN frames.
#pragma once

#include "transports/can/frame.hpp"
#include "transports/link.hpp"

namespace feeler {

class CanBus : public Link {
 public:
  /// False if there is no room for the frame now.
  virtual bool send(const CanFrame& frame) = 0;
  /// The next data frame, or nothing at the deadline. One that is already there is returned even if
  /// the deadline has passed.
  virtual std::optional<CanFrame> receive(Time deadline) = 0;

  /// When all that was sent will have reached the wire, where a slow adapter makes that matter.
  virtual Time drained_at() const { return {}; }
  /// The controller has left the bus after too many errors, and is not yet back.
  virtual bool is_off() const { return false; }
};

}  // namespace feeler
