// Makes up injections. The same random numbers give the same input.
#pragma once

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "host/injection/dbc.hpp"
#include "transports/injection/script.hpp"

namespace feeler::injection {

/// Wrong lengths, sequence numbers and flow control, and messages that interrupt each other. `long_reads` are
/// requests whose replies are likely to take several frames.
Bytes make_isotp_fault(Random& random, const IsoTpSettings& link, const std::vector<Bytes>& long_reads);

Bytes make_doip_fault(Random& random, const DoipSettings& link);

/// Where raw frames may go, and what is known of them.
struct RawFrames {
  Ranges ids;
  std::vector<CanId> reserved{};  ///< the board's own ids
  bool fd = false;
  std::vector<dbc::Message> messages{};  ///< on ids that it takes

  /// Never an id of diagnostics, whose requests only the allow-list lets through.
  bool takes(CanId id) const;
};

/// It takes at least one id.
Bytes make_raw_frames(Random& random, const RawFrames& frames);

}  // namespace feeler::injection
