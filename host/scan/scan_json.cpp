// A scan as JSON. docs/ecu-discovery.md lists the fields.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "host/scan/scan_report.hpp"

namespace feeler {
namespace {

using Json = nlohmann::ordered_json;

constexpr int scan_version = 1;

Json hex_array(const std::vector<Bytes>& items) {
  Json array = Json::array();
  for (const Bytes& item : items) array.push_back(to_hex(item));
  return array;
}

Json shown(ByteView bytes) { return {{"hex", to_hex(bytes)}, {"text", escape(bytes)}}; }
Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Bytes bytes_in(const Json& hex) { return from_hex(hex.get<std::string>()).value(); }

std::vector<Bytes> all_bytes_in(const Json& array) {
  std::vector<Bytes> items;
  for (const Json& hex : array) items.push_back(bytes_in(hex));
  return items;
}

Json session_json(Protocol protocol, const SessionMap& session) {
  Json items = Json::array();
  for (const auto& [key, entry] : session.entries) {
    const auto value = value_of(protocol, key, entry);
    items.push_back({{"request", to_hex(key)},
                     {"name", text_or_null(name_of_item(protocol, key))},
                     {"access", name_of(entry.access)},
                     {"code", entry.access == MapEntry::Access::accepted ? Json() : Json(entry.code)},
                     {"lengths", entry.lengths},
                     {"reply", to_hex(entry.reply)},
                     {"value", value ? shown(*value) : Json()}});
  }
  return {{"setup", hex_array(session.setup)},
          {"leads_to", hex_array(ways_out_of(session))},
          {"identifiers_tried", session.identifiers_tried},
          {"items", items}};
}

SessionMap session_in(const Json& json) {
  using enum MapEntry::Access;
  SessionMap session{.setup = all_bytes_in(json.at("setup"))};
  for (const Json& item : json.at("items")) {
    const auto access = item.at("access").get<std::string>();
    const Bytes key = bytes_in(item.at("request"));
    if (key.empty() || std::ranges::count(session.setup, "") > 0) throw std::bad_optional_access();
    session.entries[key] = {.access = access == name_of(accepted)  ? accepted
                                      : access == name_of(blocked) ? blocked
                                                                   : present,
                            .reply = bytes_in(item.at("reply"))};
  }
  return session;
}

ScanReport report_in(const Json& json) {
  ScanReport report{.firmware = bytes_in(json.at("firmware").at("hex")),
                    .vin = bytes_in(json.at("vin").at("hex")),
                    .allowed = all_bytes_in(json.at("allowed")),
                    .identifiers = {json.at("identifiers").at(0), json.at("identifiers").at(1)},
                    .map = {json.at("protocol") == "kwp" ? Protocol::kwp : Protocol::uds},
                    .findings = json.at("findings").get<std::vector<std::string>>(),
                    .security_done = json.at("security_done"),
                    .complete = json.at("complete"),
                    .requests = json.at("requests"),
                    .unanswered = json.at("unanswered"),
                    .elapsed = from_seconds(std::clamp(json.at("seconds").get<double>(), 0.0, 1e9))};
  for (const Json& session : json.at("sessions")) report.map.sessions.push_back(session_in(session));
  for (const Json& level : json.at("security"))
    report.security.push_back(
        {level.at("level"), all_bytes_in(level.at("seeds")), all_bytes_in(level.at("after_reset"))});
  return report;
}

}  // namespace

std::string to_json(const ScanReport& report, const std::vector<ScanChange>* changes) {
  Json json{{"version", scan_version},
            {"protocol", report.map.protocol == Protocol::uds ? "uds" : "kwp"},
            {"firmware", shown(report.firmware)},
            {"vin", shown(report.vin)},
            {"complete", report.complete},
            {"security_done", report.security_done},
            {"requests", report.requests},
            {"unanswered", report.unanswered},
            {"seconds", to_seconds(report.elapsed)},
            {"allowed", hex_array(report.allowed)},
            {"identifiers", {report.identifiers.first, report.identifiers.last}},
            {"findings", report.findings},
            {"sessions", Json::array()},
            {"security", Json::array()}};
  for (const SessionMap& session : report.map.sessions)
    json["sessions"].push_back(session_json(report.map.protocol, session));
  for (const SeedSamples& level : report.security) {
    json["security"].push_back({{"level", level.level},
                                {"weakness", text_or_null(level.weakness())},
                                {"seeds", hex_array(level.seeds)},
                                {"after_reset", hex_array(level.after_reset)}});
  }
  if (changes != nullptr) {
    json["changes"] = Json::array();
    for (const auto& [where, before, after, counts] : *changes)
      json["changes"].push_back({{"where", where}, {"before", before}, {"after", after}, {"counts", counts}});
  }
  return json.dump(2) + "\n";
}

ScanReport scan_from_json(std::string_view text, const std::string& origin) {
  std::string cause = "a request in it is not hex";
  try {
    const Json json = Json::parse(text);
    if (json.at("version") == scan_version) return report_in(json);
    cause = "it is of another version";
  } catch (const Json::exception& error) {
    cause = error.what();
    cause.erase(0, cause.find(' ') + 1);       // the library's number for the error
  } catch (const std::bad_optional_access&) {  // NOLINT(bugprone-empty-catch): that is the cause above
  }
  throw UsageError(fmt::format("{} is not a scan that feeler can read: {}", printable_name(origin), cause),
                   "give a scan.json, or what `feeler scan --json` printed");
}

}  // namespace feeler
