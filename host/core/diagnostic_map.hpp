// What an ECU offers: its services, sub-functions, identifiers and lengths, per diagnostic session.
#pragma once

#include <map>
#include <set>

#include "host/core/diagnostics.hpp"

namespace feeler {

struct MapEntry {
  /// From the least to the most that is known. Stored by number.
  enum class Access : std::uint8_t {
    present,  ///< the ECU knows it, but has accepted no request for it yet
    blocked,
    accepted,
  };

  Access access = Access::present;
  std::uint8_t code = 0;            ///< the negative response code, unless accepted
  std::set<std::uint32_t> lengths;  ///< of whole requests that were accepted
  Bytes example, reply;             ///< the exchange that showed the access

  bool operator==(const MapEntry&) const = default;
};

std::string_view name_of(MapEntry::Access access);

struct SessionMap {
  Setup setup;  ///< empty for the session that the ECU starts in
  /// By the start of a request: a service, then its sub-function or identifier.
  std::map<Bytes, MapEntry> entries;
  std::uint32_t identifiers_tried = 0;  ///< of the 65,536 data identifiers

  bool operator==(const SessionMap&) const = default;
};

struct DiagnosticMap {
  Protocol protocol = Protocol::uds;
  std::vector<SessionMap> sessions;
  bool services_done = false;  ///< every allowed service and sub-function has been tried

  bool operator==(const DiagnosticMap&) const = default;
};

/// An entry as plain ASCII, for a table.
struct MapRow {
  std::string request;  ///< "19 02"
  std::string name;     ///< the service's, or "sub-function" or "identifier" below it
  std::string access;   ///< "accepted", "blocked: security access denied (0x33)"
  std::string lengths;  ///< "3, 5-7"
  bool is_service = false;
};

std::vector<MapRow> rows_of(Protocol protocol, const SessionMap& session);
/// "default session", "session after 10 03".
std::string title_of(const SessionMap& session);
/// Lines for a terminal.
std::string describe(const DiagnosticMap& map);

Bytes encode_map(const DiagnosticMap& map);
/// Nothing if the bytes are damaged.
std::optional<DiagnosticMap> decode_map(ByteView bytes);

}  // namespace feeler
