// A serial line in memory, with a baud rate, latency and injected faults. It runs on any Clock.
#pragma once

#include <utility>

#include "base/clock.hpp"
#include "transports/link.hpp"

namespace feeler {

struct LineModel {
  Duration byte_time{};
  Duration latency{};  ///< each way

  /// Each is the probability for one byte, in either direction.
  double flip = 0, drop = 0, repeat = 0;
  std::uint64_t seed = 1;

  static constexpr LineModel uart(unsigned baud, Duration latency) {
    return {.byte_time = Duration(10s) / baud, .latency = latency};
  }
};

/// One end of a line.
class LineEnd : public Stream {
 public:
  /// Sends bytes that become ready at `time`, for a writer whose own time runs ahead of the clock.
  virtual void write_at(Time time, ByteView bytes) = 0;
  /// The same line's model. Changes apply to bytes written afterwards, from either end.
  virtual LineModel& model() = 0;
};

/// Both ends of a full-duplex line. Either may outlive the other. A write is read as a whole, when
/// its last byte has arrived.
std::pair<std::unique_ptr<LineEnd>, std::unique_ptr<LineEnd>> make_simulated_line(Clock& clock,
                                                                                  const LineModel& model);

}  // namespace feeler
