#include "host/replay/json_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "host/formats/corpus/byte_reader.hpp"

namespace feeler {
namespace {

using Json = nlohmann::json;

std::string json_text(const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return '"' + text + '"';
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string json_hex(const std::optional<Bytes>& bytes) {
  return bytes ? '"' + to_hex(*bytes) + '"' : "null";
}

template <class Number>
std::string json_number(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "null";
}

std::string json_blame(const Blame& blame) {
  std::string after;
  for (const Input& input : blame.after) after += (after.empty() ? "" : ", ") + json_hex(input);
  return fmt::format(
      R"({{"description": {}, "signature": {}, "pc": {}, "reproduced": {}, "attempts": {}, "after": [{}], "fixed": {}}})",
      json_text(blame.fault.describe()), json_text(blame.signature), json_number(blame.fault.pc),
      blame.reproduced, blame.attempts, after, json_hex(blame.fixed));
}

std::optional<Bytes> hex_field(const Json& object, const char* key) {
  const auto field = object.find(key);
  if (field == object.end() || field->is_null()) return std::nullopt;
  auto bytes = field->is_string() ? from_hex(field->get_ref<const std::string&>()) : std::nullopt;
  if (!bytes) throw BrokenRecord{fmt::format(R"("{}" is not a string of hex digits)", key)};
  return bytes;
}

template <class Number>
std::optional<Number> number_field(const Json& object, const char* key) {
  const auto field = object.find(key);
  if (field == object.end() || field->is_null()) return std::nullopt;
  constexpr Number most = std::numeric_limits<Number>::max();
  if (!field->is_number_unsigned() || field->get<std::uint64_t>() > most) {
    throw BrokenRecord{fmt::format(R"("{}" is not a number from 0 to {})", key, most)};
  }
  return field->get<Number>();
}

std::optional<std::string> outcome_field(const Json& object) {
  const auto field = object.find("outcome");
  if (field == object.end()) throw BrokenRecord{R"(the line has no "outcome")"};
  if (field->is_null()) return std::nullopt;
  std::string name = field->is_string() ? field->get<std::string>() : "";
  for (unsigned code = 0; code <= static_cast<unsigned>(Outcome::hang); ++code) {
    if (name == name_of(static_cast<Outcome>(code))) return name;
  }
  throw BrokenRecord{quote(name) + " is not an outcome"};
}

}  // namespace

std::string to_json_line(const Replayed& replayed) {
  const Result& result = replayed.result;
  const std::string outcome =
      result.outcome == Outcome::pending ? "null" : fmt::format(R"("{}")", name_of(result.outcome));
  std::string line = fmt::format(
      R"({{"source": {}, "board": {}, "hex": "{}", "outcome": {}, "offset": {}, "detail": {}, "reply": {})",
      json_text(replayed.source), json_text(replayed.board), to_hex(replayed.input), outcome,
      json_number(result.offset), json_number(result.detail), json_hex(result.reply));
  if (replayed.change) line += R"(, "changed": )" + json_text(*replayed.change);
  if (replayed.blame) line += R"(, "fault": )" + json_blame(*replayed.blame);
  return line + "}";
}

Recorded from_json_line(std::string_view line) {
  // Only the top level is kept, so a line cannot cost many times its size.
  const auto keep = [](int depth, Json::parse_event_t, Json&) {
    if (depth > 16) throw BrokenRecord{"the JSON is nested too deeply"};
    return depth <= 1;
  };
  const Json object = line.starts_with('{') ? Json::parse(line, keep, false) : Json();
  if (!object.is_object()) throw BrokenRecord{"the line is not a whole JSON object"};
  auto input = hex_field(object, "hex");
  if (!input) throw BrokenRecord{R"(the line has no "hex")"};
  return {.input = std::move(*input),
          .outcome = outcome_field(object),
          .offset = number_field<std::uint32_t>(object, "offset"),
          .detail = number_field<std::uint16_t>(object, "detail"),
          .reply = hex_field(object, "reply")};
}

}  // namespace feeler
