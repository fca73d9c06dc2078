// Compares two scans.
#include <fmt/core.h>

#include <algorithm>

#include "base/endian.hpp"
#include "host/scan/scan_report.hpp"

namespace feeler {
namespace {

bool has_tried(const ScanReport& scan, ByteView key) {
  const auto opens = [&](const Bytes& opening) {
    return key.starts_with(opening) || opening.starts_with(key);
  };
  if (!scan.complete || std::ranges::none_of(scan.allowed, opens)) return false;
  const Selector selector = service_of(scan.map.protocol, byte_at(key, 0)).selector;
  if (key.size() < 3 || (selector != Selector::identifier && selector != Selector::routine)) return true;
  return Ranges{{scan.identifiers}}.contains(big_endian<std::uint16_t>(key, key.size() - 2));
}

/// Lists what is in `one` and surely not in `other`.
void add_missing(const ScanReport& one, const ScanReport& other, bool is_new,
                 std::vector<ScanChange>& changes) {
  const auto add = [&](const std::string& where, const std::string& what) {
    changes.push_back({where, is_new ? "absent" : what, is_new ? what : "absent"});
  };
  for (const SessionMap& session : one.map.sessions) {
    const auto twin = std::ranges::find(other.map.sessions, session.setup, &SessionMap::setup);
    if (twin == other.map.sessions.end()) {
      if (std::ranges::all_of(session.setup, [&](const Bytes& step) { return has_tried(other, step); }))
        add(title_of(session), "present");
      continue;
    }
    for (const auto& [key, entry] : session.entries) {
      if (!twin->entries.contains(key) && has_tried(other, key))
        add(title_of(session) + ": " + to_hex(key, " "), std::string(name_of(entry.access)));
    }
  }
}

void add_altered(Protocol protocol, const SessionMap& before, const SessionMap& after, bool are_whole,
                 std::vector<ScanChange>& changes) {
  for (const auto& [key, now] : after.entries) {
    const auto old = before.entries.find(key);
    if (old == before.entries.end()) continue;
    const std::string where = title_of(after) + ": " + to_hex(key, " ");
    const auto old_value = value_of(protocol, key, old->second), new_value = value_of(protocol, key, now);
    // Whether a service has accepted anything depends on how much of it was tried.
    if (old->second.access != now.access && (key.size() > 1 || are_whole)) {
      changes.push_back({where, std::string(name_of(old->second.access)), std::string(name_of(now.access))});
    } else if (old_value && new_value && old_value != new_value) {
      changes.push_back({where, describe_value(*old_value), describe_value(*new_value),
                         !name_of_item(protocol, key).empty()});
    }
  }
}

}  // namespace

std::vector<ScanChange> changes_between(const ScanReport& before, const ScanReport& after) {
  std::vector<ScanChange> changes;
  if (before.firmware != after.firmware)
    changes.push_back({"firmware", quote(before.firmware), quote(after.firmware)});
  add_missing(before, after, false, changes);
  add_missing(after, before, true, changes);
  const bool are_whole = before.complete && after.complete && before.identifiers == after.identifiers &&
                         before.allowed == after.allowed;
  for (const SessionMap& session : after.map.sessions) {
    const auto old = std::ranges::find(before.map.sessions, session.setup, &SessionMap::setup);
    if (old != before.map.sessions.end()) add_altered(after.map.protocol, *old, session, are_whole, changes);
  }
  for (const SeedSamples& level : after.security) {
    const auto old = std::ranges::find(before.security, level.level, &SeedSamples::level);
    if (old == before.security.end() || old->weakness() == level.weakness()) continue;
    const auto words = [](const SeedSamples& one) {
      return one.weakness().empty() ? "no repeat" : one.weakness();
    };
    changes.push_back({fmt::format("seed of level {:02x}", level.level), words(*old), words(level)});
  }
  return changes;
}

}  // namespace feeler
