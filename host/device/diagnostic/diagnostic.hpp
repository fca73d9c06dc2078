// The uds and kwp dialects: an ECU's own replies are the verdicts. They need a Channel.
//
// A query that is not raw runs each candidate in the query's set-up. Raw queries run as a tester
// would send them: one that changes the session changes it for those after it.
#pragma once

#include "host/device/dialect.hpp"
#include "host/device/guard/allow_list.hpp"

namespace feeler {

struct DiagnosticConfig {
  AllowList allowed;

  Sequence setup;               ///< sent before any input, and again whenever its effect may be lost
  std::vector<Setup> sessions;  ///< the ways into sessions other than the default

  /// A request whose reply in the default session differs from that in the others.
  std::optional<Bytes> session_check;
  /// A request whose reply changes when the ECU boots, and only then.
  std::optional<Bytes> reboot_check;

  Duration session_timeout = 5s;  ///< S3: the ECU leaves a session after this long without a request
  Duration pending_timeout = 5s;  ///< P2*: the wait after "response pending"
  Duration pending_limit = 60s;   ///< the longest wait for one request, however often that comes
  Duration recovery_time = 3s;    ///< silence for longer than this is a hang
  Duration reset_delay = 5s;      ///< the longest time from the reply to a reset until the restart

  /// Turns a seed into its key, and throws UsageError if it cannot. Null without [security].
  std::function<Bytes(std::uint8_t level, const Bytes& seed)> compute_key;
  Duration security_delay = 10s;  ///< how long the ECU refuses to give a seed, after a boot or a wrong key

  bool reads_identity = true;
  /// Passed on to the search, whose openings the dialect adds.
  DiagnosticInfo info;

  Protocol protocol() const { return allowed.protocol(); }
};

/// The way into each session that the list allows one by one.
std::vector<Setup> sessions_allowed_by(const AllowList& allowed);

/// Forms of "tester present" that the list allows, the most usual first.
std::vector<Bytes> probes_allowed_by(const AllowList& allowed);

std::unique_ptr<Dialect> make_diagnostic_dialect(const DialectServices& services, DiagnosticConfig config);

}  // namespace feeler
