#include "host/device/shim/assisted.hpp"

#include "feeler/mutate.h"
#include "feeler/wire.h"
#include "host/core/recipe.hpp"

namespace feeler::shim {
namespace {

/// What a request needs besides the header: its own fields, its CRC and a short list.
constexpr std::size_t rest_of_request = 24;
constexpr std::int64_t excess_bias = 0x8000;

/// Numbers, least significant byte first, and whether all have fitted their fields.
struct HeaderWriter {
  Bytes bytes;
  bool fits = true;

  void put(std::uint64_t value, std::size_t size) {
    for (; size > 0; --size, value >>= 8) push_byte(bytes, value & 0xff);
    fits = fits && value == 0;
  }
  void put(const Bytes& literal) {
    put(literal.size(), 1);
    bytes += literal;
  }
};

unsigned field_layout(std::size_t size, bool big_endian) {
  return static_cast<unsigned>(size - 1) | (big_endian ? FEELER_FIELD_BIG_ENDIAN : 0);
}

void put_mutation(HeaderWriter& out, const Mutation& mutation) {
  out.put(mutation.seed, 3);
  out.put(mutation.fixed, 2);
  out.put(mutation.capacity, 2);
  out.put(mutation.style(), 1);
  out.put(mutation.length_at.value_or(FEELER_NO_LENGTH), 1);
  out.put(mutation.donor.size(), 1);
}

void put_length(HeaderWriter& out, const LengthField& field) {
  out.put(field_layout(field.size, field.big_endian), 1);
  out.put(field.at, 2);
  out.put(field.excess + excess_bias, 2);
}

void put_checksum(HeaderWriter& out, const Checksum& checksum) {
  const ChecksumKind& kind = checksum_kinds()[checksum.kind];
  out.put(field_layout(kind.size, checksum.big_endian) | (checksum.hex ? FEELER_FIELD_HEX : 0) |
              kind.method.number << FEELER_FIELD_METHOD_SHIFT,
          1);
  out.put(checksum.start, 1);
  for (const std::uint32_t value : {kind.method.polynomial, kind.method.first, kind.method.last})
    out.put(value, kind.size);
  out.put(checksum.before);
  out.put(checksum.after);
}

/// Triage may have changed the candidates since the recipe made them.
bool recipe_holds(const Query& query) {
  if (!query.recipe || query.parts.size() < query.candidates.size()) return false;
  for (std::size_t i = 0; i < query.candidates.size(); ++i) {
    if (query.recipe->build(query.parts[i]) != query.input(i)) return false;
  }
  return true;
}

}  // namespace

AssistedQuery assisted(const Query& query, std::size_t slot_size, std::size_t max_input) {
  const unsigned filter = query.wants.only_new ? FEELER_ASSIST_FILTER
                          : query.wants.smooth ? FEELER_ASSIST_SMOOTH
                                               : 0;
  const unsigned precision = query.wants.precision | (query.wants.quiet ? FEELER_ASSIST_QUIET : 0);
  if (query.candidates.size() > 1 && recipe_holds(query)) {
    const auto& [head, tail, mutation, framing, marker] = *query.recipe;
    HeaderWriter out;
    out.put(filter | (mutation ? FEELER_ASSIST_MUTATE : 0) | (marker ? FEELER_ASSIST_FILL : 0) |
                (framing.length ? FEELER_ASSIST_LENGTH : 0) | (framing.checksum ? FEELER_ASSIST_CHECKSUM : 0),
            1);
    out.put(precision, 1);
    if (mutation) put_mutation(out, *mutation);
    if (marker) out.put(static_cast<std::uint8_t>(*marker), 1);
    if (framing.length) put_length(out, *framing.length);
    if (framing.checksum) put_checksum(out, *framing.checksum);
    const Input held = mutation ? head + mutation->donor : head;
    const bool has_room =
        (!(mutation || marker) || held.size() < max_input) && (!mutation || mutation->capacity <= max_input);
    if (out.fits && has_room && out.bytes.size() + rest_of_request <= slot_size) {
      Query built{.id = query.id,
                  .prefix = held,
                  .candidates = query.parts,
                  .tail = tail,
                  .wants = query.wants,
                  .raw = query.raw};
      built.candidates.resize(query.candidates.size());
      return {std::move(built), std::move(out.bytes)};
    }
  }
  return {query, filter ? one_byte(filter) + one_byte(precision) : Bytes()};
}

}  // namespace feeler::shim
