#include "host/formats/framing_settings.hpp"

#include <algorithm>

namespace feeler {
namespace {

constexpr std::int64_t furthest = 4096;

std::optional<bool> is_big_endian(const Settings& table) {
  const auto order = table.choice("order", {"big", "little"});
  if (!order) return {};
  return *order == 0;
}

std::optional<Checksum> read_checksum(const Settings& table) {
  std::vector<std::string> names;
  for (const ChecksumKind& kind : checksum_kinds()) names.emplace_back(kind.name);
  const std::size_t nmea = names.size(), none = nmea + 1;
  names.insert(names.end(), {"nmea", "none"});
  const auto kind = table.choice("kind", names);
  if (!kind) table.reject("kind", "[checksum] has no kind", R"(add one, such as kind = "crc16-modbus")");
  if (*kind == none) return {};

  Checksum checksum{.kind = *kind};
  if (*kind == nmea) {
    const std::size_t exclusive_or = std::ranges::find(names, "xor8") - names.begin();
    checksum = {.kind = exclusive_or, .start = 1, .hex = true, .before = "*", .after = "\r\n"};
  }
  checksum.start = table.integer("start", 0, furthest).value_or(checksum.start);
  checksum.hex = table.boolean("hex").value_or(checksum.hex);
  checksum.big_endian =
      is_big_endian(table).value_or(checksum.hex || checksum_kinds()[checksum.kind].big_endian);
  if (const auto text = table.text("before")) checksum.before = unescape(*text, table.where("before"));
  if (const auto text = table.text("after")) checksum.after = unescape(*text, table.where("after"));
  return checksum;
}

LengthField read_length(const Settings& table) {
  const auto at = table.integer("at", 0, furthest);
  if (!at) table.reject("at", "[length] does not say where the field is", "add its offset, such as at = 2");
  const std::int64_t size = table.integer("size", 1, 4).value_or(1);
  return {.at = static_cast<std::size_t>(*at),
          .size = static_cast<std::size_t>(size),
          .big_endian = is_big_endian(table).value_or(true),
          .excess = table.integer("start", -furthest, furthest).value_or(*at + size)};
}

}  // namespace

std::optional<Framing> read_framing(const Settings& root) {
  const bool has_checksum = root.has("checksum"), has_length = root.has("length");
  const Settings checksum = root.table("checksum"), length = root.table("length");
  if (!has_checksum && !has_length) return {};
  Framing framing;
  if (has_checksum) framing.checksum = read_checksum(checksum);
  if (has_length) {
    framing.length = read_length(length);
    if (length.boolean("counts_checksum").value_or(false)) framing.length->excess -= framing.overhead();
  }
  return framing;
}

}  // namespace feeler
