// What a scan has found, as a table, as JSON, and beside an earlier scan.
#pragma once

#include "base/ranges.hpp"
#include "base/time.hpp"
#include "host/core/diagnostic_map.hpp"

namespace feeler {

/// The seeds that one security level gave.
struct SeedSamples {
  std::uint8_t level = 0;
  std::vector<Bytes> seeds{};        ///< each in a session that was entered anew
  std::vector<Bytes> after_reset{};  ///< each the first since a reset

  /// Such as "constant"; empty if none shows.
  std::string weakness() const;
};

struct ScanReport {
  std::string firmware;
  Bytes vin;
  std::vector<Bytes> allowed;  ///< the guard's openings
  Range identifiers{0, 0xFFFF};
  DiagnosticMap map;
  std::vector<SeedSamples> security;
  std::vector<std::string> findings;  ///< confirmed crashes and hangs, in words
  bool security_done = false, complete = false;
  std::uint64_t requests = 0;    ///< without probes and changes of session
  std::uint64_t unanswered = 0;  ///< of those
  Duration elapsed{};
};

struct ScanChange {
  std::string where, before, after;
  bool counts = true;  ///< not for a value that may well be a measurement
};

/// The standard's name of an item of the map; empty if it has none.
std::string_view name_of_item(Protocol protocol, ByteView key);
/// What a read of the item gave; nothing for any other item.
std::optional<Bytes> value_of(Protocol protocol, ByteView key, const MapEntry& entry);
/// In quotes if it is text, and otherwise in hex.
std::string describe_value(ByteView value);
/// The requests for other sessions that this one accepted.
std::vector<Bytes> ways_out_of(const SessionMap& session);

std::string table_of(const ScanReport& report);

/// An item that only one scan has counts only if the other has surely tried it.
std::vector<ScanChange> changes_between(const ScanReport& before, const ScanReport& after);

std::string to_json(const ScanReport& report, const std::vector<ScanChange>* changes = nullptr);
/// Throws UsageError, naming `origin`.
ScanReport scan_from_json(std::string_view text, const std::string& origin);

}  // namespace feeler
