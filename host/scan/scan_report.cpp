#include "host/scan/scan_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "host/core/diagnostic_text.hpp"

namespace feeler {
namespace {

/// An ECU that accepts every identifier must not flood the terminal.
constexpr std::size_t most_rows_of_service = 512;

std::ptrdiff_t most_alike(const std::vector<Bytes>& seeds) {
  std::ptrdiff_t most = 0;
  for (const Bytes& seed : seeds) most = std::max(most, std::ranges::count(seeds, seed));
  return most;
}

std::string hex_list(const std::vector<Bytes>& items, std::string_view between_bytes) {
  std::string text;
  for (const Bytes& item : items) text += (text.empty() ? "" : ", ") + to_hex(item, between_bytes);
  return text;
}

std::string row_of(const DiagnosticMap& map, const Bytes& key) {
  std::string cells, value, refusal;
  for (const SessionMap& session : map.sessions) {
    const auto found = session.entries.find(key);
    cells += fmt::format("{:<10}", found == session.entries.end() ? "-" : name_of(found->second.access));
    if (found == session.entries.end()) continue;
    const MapEntry& entry = found->second;
    if (const auto read = value_of(map.protocol, key, entry); read && value.empty())
      value = describe_value(*read);
    if (entry.access == MapEntry::Access::blocked && !is_session_code(entry.code))
      refusal = fmt::format("{} ({:#04x})", name_of_code(entry.code), entry.code);
  }
  const std::string item =
      fmt::format("{}{} {}", key.size() == 1 ? "" : "  ", to_hex(key, " "), name_of_item(map.protocol, key));
  std::string row = fmt::format("  {:<44} {}{}", item, cells, value.empty() ? refusal : value);
  return row.erase(row.find_last_not_of(' ') + 1) + "\n";
}

std::string items_table(const DiagnosticMap& map) {
  std::set<Bytes> keys;
  std::string text = fmt::format("{:<47}", "Request, in session");
  for (std::size_t i = 0; i < map.sessions.size(); ++i) {
    text += fmt::format("{:<10}", i + 1);
    for (const auto& [key, entry] : map.sessions[i].entries) keys.insert(key);
  }
  text += "Value\n";
  std::size_t below_service = 0;
  for (const Bytes& key : keys) {
    below_service = key.size() == 1 ? 0 : below_service + 1;
    if (below_service <= most_rows_of_service) text += row_of(map, key);
    if (below_service == most_rows_of_service + 1) text += "    more with --json\n";
  }
  return text;
}

}  // namespace

std::string SeedSamples::weakness() const {
  if (seeds.size() < 2) return "";
  // Two seeds of one byte are alike by chance too often.
  const std::ptrdiff_t telling = seeds.front().size() > 1 ? 2 : 3;
  if (most_alike(seeds) == std::ssize(seeds)) {
    const bool stays = std::ranges::count(after_reset, seeds.front()) == std::ssize(after_reset);
    if (stays) return "constant";
    if (most_alike(after_reset) < telling) return "constant until a reset";
  }
  if (most_alike(after_reset) >= telling) return "repeats after a reset";
  return most_alike(seeds) >= telling ? "repeats" : "";
}

std::string_view name_of_item(Protocol protocol, ByteView key) {
  return key.size() == 1 ? service_of(protocol, byte_at(key, 0)).name : name_of_identifier(protocol, key);
}

std::optional<Bytes> value_of(Protocol protocol, ByteView key, const MapEntry& entry) {
  const Service service = service_of(protocol, byte_at(key, 0));
  const bool is_identifier =
      service.selector == Selector::identifier || service.selector == Selector::local_id;
  if (entry.access != MapEntry::Access::accepted || !service.read_only || !is_identifier || key.size() == 1 ||
      entry.reply.size() < key.size()) {
    return std::nullopt;
  }
  return entry.reply.substr(key.size());
}

std::string describe_value(ByteView value) {
  constexpr std::size_t most_shown = 24;
  const ByteView text = value.substr(0, value.find_last_not_of('\0') + 1);
  if (text.size() > 2 && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return quote(value);
  return to_hex(value.substr(0, most_shown), " ") +
         (value.size() > most_shown ? fmt::format(" ... {} bytes", value.size()) : "");
}

std::vector<Bytes> ways_out_of(const SessionMap& session) {
  std::vector<Bytes> ways;
  for (const auto& [key, entry] : session.entries) {
    if (key.size() == 2 && byte_at(key, 0) == sid::session_control &&
        entry.access == MapEntry::Access::accepted)
      ways.push_back(key);
  }
  return ways;
}

std::string table_of(const ScanReport& report) {
  std::string text;
  if (!report.firmware.empty()) text += fmt::format("Firmware  {}\n", quote(report.firmware, 256));
  if (!report.vin.empty()) text += fmt::format("VIN       {}\n", quote(report.vin));
  text += text.empty() ? "Sessions\n" : "\nSessions\n";
  for (std::size_t i = 0; i < report.map.sessions.size(); ++i) {
    const SessionMap& session = report.map.sessions[i];
    const std::string ways = hex_list(ways_out_of(session), " ");
    text += fmt::format("  {}  {}{}{}\n", i + 1, title_of(session), ways.empty() ? "" : ": leads to ", ways);
  }
  text += "\n" + items_table(report.map);
  if (!report.findings.empty()) text += "\nFindings\n";
  for (const std::string& finding : report.findings) text += "  " + printable_text(finding) + "\n";
  if (!report.security.empty()) text += "\nSecurity levels\n";
  for (const SeedSamples& level : report.security) {
    const std::string weakness = level.weakness();
    text += fmt::format("  {:02x}  {}: {}; {}\n", level.level,
                        weakness.empty() ? "no seed came twice" : "weak seed, " + weakness,
                        hex_list(level.seeds, ""),
                        level.after_reset.empty() ? "not tried after a reset"
                                                  : "after resets " + hex_list(level.after_reset, ""));
  }
  return text;
}

}  // namespace feeler
