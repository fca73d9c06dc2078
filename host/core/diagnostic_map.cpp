#include "host/core/diagnostic_map.hpp"

#include <fmt/core.h>

#include "base/words.hpp"
#include "host/core/diagnostic_map_generated.h"
#include "host/core/flat.hpp"

namespace feeler {
namespace {

using Access = MapEntry::Access;

/// An ECU that accepts every identifier must not flood the terminal.
constexpr std::size_t rows_shown_per_service = 64;

std::string describe_lengths(const std::set<std::uint32_t>& lengths) {
  std::string text;
  for (const std::uint32_t length : lengths) {
    if (!lengths.contains(length - 1)) {
      text += fmt::format("{}{}", text.empty() ? "" : ", ", length);
    } else if (!lengths.contains(length + 1)) {
      text += fmt::format("-{}", length);
    }
  }
  return text;
}

std::string describe_access(const MapEntry& entry) {
  if (entry.access == Access::accepted) return "accepted";
  const std::string_view name = name_of_code(entry.code);
  return fmt::format("{}: {} (0x{:02x})", name_of(entry.access), name.empty() ? "code" : name, entry.code);
}

std::string_view name_of_key(Protocol protocol, ByteView key) {
  const Service service = service_of(protocol, byte_at(key, 0));
  if (key.size() == 1) return service.name.empty() ? "manufacturer's service" : service.name;
  if (service.selector == Selector::memory) return "address format";
  return key.size() == 2 && service.selector != Selector::local_id ? "sub-function" : "identifier";
}

std::string describe_session(Protocol protocol, const SessionMap& session) {
  std::string text = fmt::format("  {}", title_of(session));
  if (session.identifiers_tried > 0) {
    text += fmt::format(" ({} of 65,536 data identifiers tried)", format_count(session.identifiers_tried));
  }
  text += session.entries.empty() ? ": nothing found\n" : "\n";
  std::size_t below_service = 0;
  for (const MapRow& row : rows_of(protocol, session)) {
    below_service = row.is_service ? 0 : below_service + 1;
    if (below_service == rows_shown_per_service + 1) text += "      more in feeler report\n";
    if (below_service > rows_shown_per_service) continue;
    text += fmt::format("    {:<38} {}{}{}\n",
                        fmt::format("{}{} {}", row.is_service ? "" : "  ", row.request, row.name), row.access,
                        row.lengths.empty() ? "" : ", length ", row.lengths);
  }
  return text;
}

}  // namespace

std::string_view name_of(Access access) {
  return access == Access::accepted ? "accepted" : access == Access::blocked ? "blocked" : "present";
}

std::vector<MapRow> rows_of(Protocol protocol, const SessionMap& session) {
  std::vector<MapRow> rows;
  rows.reserve(session.entries.size());
  for (const auto& [key, entry] : session.entries) {
    rows.push_back({to_hex(key, " "), std::string(name_of_key(protocol, key)), describe_access(entry),
                    describe_lengths(entry.lengths), key.size() == 1});
  }
  return rows;
}

std::string title_of(const SessionMap& session) {
  std::string steps;
  for (const Input& step : session.setup) steps += (steps.empty() ? "" : ", ") + to_hex(step, " ");
  return steps.empty() ? "default session" : "session after " + steps;
}

std::string describe(const DiagnosticMap& map) {
  std::string text = fmt::format("Diagnostic map ({})\n",
                                 map.services_done ? "all allowed services and sub-functions tried"
                                                   : "unfinished: resume the campaign to complete it");
  for (const SessionMap& session : map.sessions) text += describe_session(map.protocol, session);
  return text;
}

Bytes encode_map(const DiagnosticMap& map) {
  stored_map::MapT stored;
  stored.protocol = static_cast<std::uint8_t>(map.protocol);
  stored.services_done = map.services_done;
  for (const SessionMap& session : map.sessions) {
    auto& out = *stored.sessions.emplace_back(std::make_unique<stored_map::SessionT>());
    out.setup = session.setup;
    out.identifiers_tried = session.identifiers_tried;
    for (const auto& [key, entry] : session.entries) {
      auto& row = *out.entries.emplace_back(std::make_unique<stored_map::EntryT>());
      row.key = key;
      row.access = static_cast<std::uint8_t>(entry.access);
      row.code = entry.code;
      row.lengths.assign(entry.lengths.begin(), entry.lengths.end());
      row.example = entry.example;
      row.reply = entry.reply;
    }
  }
  flatbuffers::FlatBufferBuilder builder;
  stored_map::FinishMapBuffer(builder, stored_map::Map::Pack(builder, &stored));
  return bytes_of(builder);
}

std::optional<DiagnosticMap> decode_map(ByteView bytes) {
  const auto stored = unpacked<stored_map::Map>(bytes, stored_map::MapIdentifier());
  if (!stored) return std::nullopt;
  DiagnosticMap map{.protocol = static_cast<Protocol>(stored->protocol),
                    .services_done = stored->services_done};
  if (map.protocol > Protocol::kwp) return std::nullopt;
  for (const auto& session : stored->sessions) {
    SessionMap out{.setup = session->setup, .identifiers_tried = session->identifiers_tried};
    for (const auto& row : session->entries) {
      const auto access = static_cast<Access>(row->access);
      if (row->key.empty() || access > Access::accepted) return std::nullopt;
      out.entries[row->key] = {
          access, row->code, {row->lengths.begin(), row->lengths.end()}, row->example, row->reply};
    }
    map.sessions.push_back(std::move(out));
  }
  return map;
}

}  // namespace feeler
