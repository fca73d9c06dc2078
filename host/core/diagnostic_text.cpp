#include "host/core/diagnostic_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/words.hpp"

namespace feeler {
namespace {

using namespace std::string_view_literals;
using NamedStart = std::pair<ByteView, std::string_view>;

constexpr std::size_t most_shown_bytes = 16;

/// From F180 on in UDS, and from 80 on in KWP2000's identification, where the first few differ.
constexpr auto identification_names = std::to_array<std::string_view>({
    "boot software",
    "application software",
    "application data",
    "boot software fingerprint",
    "application software fingerprint",
    "application data fingerprint",
    "active session",
    "spare part number",
    "software number",
    "software version",
    "supplier",
    "manufacturing date",
    "serial number",
    "supported functional units",
    "kit assembly part number",
    "",
    "VIN",
    "hardware number",
    "supplier's hardware number",
    "supplier's hardware version",
    "supplier's software number",
    "supplier's software version",
    "type approval number",
    "system name",
    "repair shop code",
    "programming date",
    "calibration shop code",
    "calibration date",
    "calibration equipment software",
    "installation date",
    "ODX file",
    "entity",
});
constexpr unsigned first_identification = 0x80, first_in_kwp = 0x87, last_in_kwp = 0x9d;

constexpr auto uds_selections = std::to_array<NamedStart>({
    {"\x10\x01", "default session"},
    {"\x10\x02", "programming session"},
    {"\x10\x03", "extended session"},
    {"\x10\x04", "safety system session"},
    {"\x11\x01", "hard reset"},
    {"\x11\x02", "key off and on"},
    {"\x11\x03", "soft reset"},
    {"\x31\x01\xff\x00"sv, "erase memory"},
    {"\x31\x01\xff\x01", "check programming dependencies"},
});
constexpr auto kwp_selections = std::to_array<NamedStart>({
    {"\x10\x81", "default session"},
    {"\x10\x85", "programming session"},
    {"\x10\x86", "development session"},
    {"\x10\x87", "adjustment session"},
});

std::string abridged_hex(ByteView bytes) {
  const std::string start = to_hex(bytes.substr(0, most_shown_bytes), " ");
  return bytes.size() > most_shown_bytes ? fmt::format("{} ... {} bytes", start, bytes.size()) : start;
}

}  // namespace

std::string_view name_of_identifier(Protocol protocol, ByteView request) {
  if (request.size() < 2) return "";
  const Bytes loud = audible(protocol, request);
  const bool uds = protocol == Protocol::uds;
  for (const auto& [start, name] : uds ? std::span<const NamedStart>(uds_selections) : kwp_selections) {
    if (loud.starts_with(start)) return name;
  }
  if (is_seed_request(loud)) return "seed";
  if (is_key(loud)) return "key";
  unsigned number = 0;
  if (uds && request.size() > 2 && request[1] == '\xf1' &&
      service_of(protocol, byte_at(request, 0)).selector == Selector::identifier) {
    number = byte_at(request, 2);
  } else if (!uds && request[0] == '\x1a' && byte_at(request, 1) >= first_in_kwp &&
             byte_at(request, 1) <= last_in_kwp) {
    number = byte_at(request, 1);
  }
  number -= first_identification;
  return number < identification_names.size() ? identification_names[number] : "";
}

std::string describe_request(Protocol protocol, ByteView request) {
  if (request.empty()) return "nothing";
  const std::string_view service = service_of(protocol, byte_at(request, 0)).name;
  const std::string_view selected = name_of_identifier(protocol, request);
  return fmt::format("{} ({}{}{})", abridged_hex(request),
                     service.empty() ? "manufacturer's service" : service, selected.empty() ? "" : ": ",
                     selected);
}

std::string describe_steps(const Sequence& steps) {
  const auto is_block = [](const Bytes& step) { return byte_at(step, 0) == sid::transfer_data; };
  std::string text;
  for (auto step = steps.begin(); step != steps.end();) {
    if (!text.empty()) text += ", ";
    if (const auto end = std::find_if_not(step, steps.end(), is_block); end != step) {
      text += count_of(static_cast<std::uint64_t>(end - step), "block");
      step = end;
    } else if (step + 1 != steps.end() && is_key_for(step[0], step[1])) {
      text += "unlock " + to_hex(step->substr(1), " ");
      step += 2;
    } else {
      text += abridged_hex(*step++);
    }
  }
  return text;
}

std::string describe_reply(ByteView reply) {
  const auto code = code_of(reply);
  const std::string_view meaning = code ? name_of_code(*code) : "accepted";
  return fmt::format("{} ({})", abridged_hex(reply), meaning.empty() ? "refused" : meaning);
}

}  // namespace feeler
