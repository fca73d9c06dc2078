// What a device can do, and what asking it costs.
#pragma once

#include "base/time.hpp"
#include "host/core/diagnostics.hpp"
#include "host/core/query.hpp"

namespace feeler {

/// Measured when the device is opened.
///
/// With sweeps, a query takes the link for about per_query + per_byte x (the bytes that differ from
/// the previous query's prefix + tail, and those that list the candidates: two for a range of
/// bytes), and the device for per_execution x candidates. With several queries in flight the two
/// overlap, and the larger counts. Without sweeps, every candidate is a query of its own, and
/// crosses the link whole.
struct Costs {
  Duration round_trip{};  ///< of the smallest query, from sending to its answer
  Duration per_query{};
  Duration per_byte{};
  Duration per_execution{};
};

struct DeviceInfo {
  std::string identity;  ///< of the firmware. The device chose these bytes: escape them
  std::size_t max_input = 256;
  std::size_t min_input = 0;
  std::size_t in_flight = 1;  ///< queries that keep it busy
  bool sweeps = false;
  bool cycles = false;      ///< it can count them
  bool fix_up = false;      ///< it sets lengths and checksums itself
  bool reset_hook = false;  ///< it clears its parser's state before each input
  bool assist = false;      ///< it builds inputs from a Recipe, and filters results
  /// Set-ups, besides none, under which a blocked input is worth trying again.
  std::vector<Setup> setups;
  Costs costs;
  std::optional<DiagnosticInfo> diagnostics;  ///< if it speaks UDS or KWP2000

  bool stateful = false;  ///< its bugs are sought with sequences of messages
  /// A stateful shim. Each candidate runs after a reset and the set-up, whatever ran before it.
  bool keeps_setup = false;
  bool restores = false;     ///< it runs the set-up only once for each sweep
  bool replies = false;      ///< it gives its replies, and fills in carried values
  std::size_t max_case = 0;  ///< the bytes of a set-up and an input that it can keep

  /// Whether a byte takes the link longer than an input takes the device.
  bool has_slow_link() const { return costs.per_byte > costs.per_execution; }
};

}  // namespace feeler
