#include "host/core/framing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <functional>
#include <numeric>
#include <set>
#include "base/endian.hpp"

#include "feeler/wire.h"

namespace feeler {
namespace {

template <std::size_t bits, std::uint32_t polynomial, std::uint32_t first, std::uint32_t last, bool reflected>
ChecksumKind crc(std::string_view name, bool big_endian) {
  const auto compute = [](ByteView bytes) -> std::uint32_t {
    return boost::crc<bits, polynomial, first, last, reflected, reflected>(bytes.data(), bytes.size());
  };
  const auto mirrored = [](std::uint32_t value) {
    std::uint32_t result = 0;
    for (std::size_t bit = 0; bit < bits; ++bit) result = result << 1 | (value >> bit & 1);
    return result;
  };
  return {name, bits / 8, big_endian, compute,
          reflected ? ChecksumMethod{FEELER_REFLECTED_CRC, mirrored(polynomial), mirrored(first), last}
                    : ChecksumMethod{FEELER_CRC, polynomial, first, last}};
}

std::uint32_t sum(ByteView bytes) {
  return std::accumulate(data_of(bytes), data_of(bytes) + bytes.size(), 0U);
}
std::uint32_t negated_sum(ByteView bytes) { return 0 - sum(bytes); }
std::uint32_t inverted_sum(ByteView bytes) { return ~sum(bytes); }

std::uint32_t exclusive_or(ByteView bytes) {
  return std::accumulate(data_of(bytes), data_of(bytes) + bytes.size(), 0U, std::bit_xor());
}

/// Fletcher's two running sums, modulo 256 as in u-blox's UBX.
std::uint32_t fletcher(ByteView bytes) {
  std::uint8_t first = 0, second = 0;
  for (const std::uint8_t byte : bytes) second += first += byte;
  return first << 8 | second;
}

const char* order_name(bool big_endian) { return big_endian ? "big" : "little"; }

/// `sizes` is how many different ones it takes: with one size, any constant byte would pass for a length.
std::optional<LengthField> infer_length(const std::vector<Bytes>& bodies, std::size_t sizes) {
  constexpr std::size_t longest_header = 8;
  std::set<std::size_t> seen;
  for (const Bytes& body : bodies) seen.insert(body.size());
  if (seen.size() < sizes) return {};
  for (std::size_t at = 0; at < std::min(*seen.begin(), longest_header); ++at) {
    const std::int64_t excess = std::ssize(bodies[0]) - byte_at(bodies[0], at);
    const auto fits = [&](const Bytes& body) { return byte_at(body, at) + excess == std::ssize(body); };
    if (std::ranges::all_of(bodies, fits)) return LengthField{.at = at, .excess = excess};
  }
  return {};
}

}  // namespace

const std::vector<ChecksumKind>& checksum_kinds() {
  // The parameters are those of the CRC RevEng catalogue.
  static const std::vector<ChecksumKind> kinds{
      crc<32, 0x04C11DB7, 0xFFFFFFFF, 0xFFFFFFFF, true>("crc32", false),
      crc<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true>("crc32c", false),
      crc<32, 0x04C11DB7, 0xFFFFFFFF, 0, false>("crc32-mpeg2", true),
      crc<16, 0x1021, 0xFFFF, 0, false>("crc16-ccitt-false", true),
      crc<16, 0x1021, 0, 0, false>("crc16-xmodem", true),
      crc<16, 0x1021, 0, 0, true>("crc16-kermit", false),
      crc<16, 0x1021, 0xFFFF, 0xFFFF, true>("crc16-x25", false),
      crc<16, 0x1021, 0xFFFF, 0, true>("crc16-mcrf4xx", false),
      crc<16, 0x8005, 0xFFFF, 0, true>("crc16-modbus", false),
      crc<16, 0x8005, 0, 0, true>("crc16-arc", false),
      crc<16, 0x3D65, 0, 0xFFFF, true>("crc16-dnp", false),
      {"fletcher8", 2, true, fletcher, {FEELER_FLETCHER}},
      {"sum16", 2, true, sum, {FEELER_SUM}},
      crc<8, 0x07, 0, 0, false>("crc8", true),
      crc<8, 0x31, 0, 0, true>("crc8-maxim", true),
      crc<8, 0x1D, 0xFF, 0xFF, false>("crc8-sae-j1850", true),
      crc<8, 0x2F, 0xFF, 0xFF, false>("crc8-autosar", true),
      crc<8, 0xD5, 0, 0, false>("crc8-dvb-s2", true),
      {"sum8", 1, true, sum, {FEELER_SUM}},
      {"sum8-negated", 1, true, negated_sum, {FEELER_SUM, 0, 0xFF, 0xFF}},
      {"sum8-inverted", 1, true, inverted_sum, {FEELER_SUM, 0, 0, 0xFF}},
      {"xor8", 1, true, exclusive_or, {FEELER_XOR}},
  };
  return kinds;
}

std::size_t Framing::overhead() const {
  if (!checksum) return 0;
  const std::size_t size = checksum_kinds()[checksum->kind].size * (checksum->hex ? 2 : 1);
  return checksum->before.size() + size + checksum->after.size();
}

void Framing::set_length(Bytes& body) const {
  if (!length || body.size() < length->at + length->size) return;
  const std::int64_t value = std::ssize(body) - length->excess;
  if (value < 0 || value >> 8 * length->size != 0) return;
  body.replace(length->at, length->size, encode_number(value, length->size, byte_order(length->big_endian)));
}

void Framing::append_checksum(Bytes& body) const {
  if (!checksum) return;
  const ChecksumKind& kind = checksum_kinds()[checksum->kind];
  const std::uint32_t value = kind.compute(ByteView(body).substr(std::min(checksum->start, body.size())));
  body += checksum->before;
  for (const std::uint8_t byte : encode_number(value, kind.size, byte_order(checksum->big_endian))) {
    body += checksum->hex ? fmt::format("{:02X}", byte) : one_byte(byte);
  }
  body += checksum->after;
}

Bytes Framing::wrap(Bytes body) const {
  set_length(body);
  append_checksum(body);
  return body;
}

std::optional<Bytes> Framing::unwrap(ByteView frame) const {
  if (frame.size() < overhead()) return {};
  Bytes body(frame.substr(0, frame.size() - overhead()));
  Bytes again = body;
  append_checksum(again);
  if (again != frame) return {};
  return body;
}

std::string Framing::describe() const {
  std::string text;
  if (checksum) {
    text +=
        fmt::format("[checksum] kind = \"{}\", start = {}, order = \"{}\"",
                    checksum_kinds()[checksum->kind].name, checksum->start, order_name(checksum->big_endian));
    if (checksum->hex) text += ", hex = true";
    if (!checksum->before.empty()) text += fmt::format(", before = '{}'", escape(checksum->before));
    if (!checksum->after.empty()) text += fmt::format(", after = '{}'", escape(checksum->after));
  }
  if (length) {
    text += fmt::format("{}[length] at = {}, size = {}, order = \"{}\", start = {}", checksum ? "; " : "",
                        length->at, length->size, order_name(length->big_endian), length->excess);
  }
  return text;
}

std::vector<Checksum> checksum_layouts(ByteView sample) {
  constexpr std::size_t longest_trailer = 2, longest_header = 4;
  std::vector<Checksum> layouts;
  for (std::size_t trailer = 0; trailer <= longest_trailer && trailer < sample.size(); ++trailer) {
    const Bytes after(sample.substr(sample.size() - trailer));
    for (std::size_t kind = 0; kind < checksum_kinds().size(); ++kind) {
      const ChecksumKind& known = checksum_kinds()[kind];
      for (std::size_t start = 0; start <= longest_header; ++start) {
        layouts.push_back({kind, start, known.big_endian, false, "", after});
        if (known.size > 1) layouts.push_back({kind, start, !known.big_endian, false, "", after});
        layouts.push_back({kind, start, true, true, "", after});
        const std::size_t digits = trailer + 2 * known.size;
        if (sample.size() <= digits) continue;
        layouts.push_back({kind, start, true, true, Bytes(1, sample[sample.size() - digits - 1]), after});
      }
    }
  }
  return layouts;
}

Framing infer_framing(const std::vector<Bytes>& samples) {
  constexpr std::size_t enough = 3, most_samples = 24, most_models = 3;
  std::vector<Bytes> distinct;
  for (const Bytes& sample : samples) {
    if (distinct.size() < most_samples && std::ranges::count(distinct, sample) == 0)
      distinct.push_back(sample);
  }
  Framing best;
  std::vector<Bytes> best_bodies;
  for (std::size_t model = 0; model < std::min(distinct.size(), most_models) && distinct.size() >= enough;
       ++model) {
    for (const Checksum& layout : checksum_layouts(distinct[model])) {
      const Framing guess{.checksum = layout};
      if (!guess.unwrap(distinct[model])) continue;
      std::vector<Bytes> bodies;
      std::set<Bytes> values;
      for (const Bytes& sample : distinct) {
        const auto body = guess.unwrap(sample);
        // The sum of one byte is that byte, which proves nothing.
        if (!body || body->size() < layout.start + 2) continue;
        bodies.push_back(*body);
        values.insert(sample.substr(body->size()));
      }
      const bool convincing =
          bodies.size() >= enough && values.size() > 1 && 2 * bodies.size() > distinct.size();
      if (convincing && bodies.size() > best_bodies.size()) best = guess, best_bodies = std::move(bodies);
    }
  }
  if (best.checksum) best.length = infer_length(best_bodies, 2);
  return best;
}

Framing with_inferred_length(Framing framing, const std::vector<Bytes>& samples) {
  std::vector<Bytes> bodies;
  for (const Bytes& sample : samples) {
    if (auto body = framing.unwrap(sample)) bodies.push_back(std::move(*body));
  }
  framing.length = infer_length(bodies, 3);
  return framing;
}

}  // namespace feeler
