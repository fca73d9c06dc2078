#include "analysis/program/program.hpp"

#include <algorithm>
#include "base/endian.hpp"

namespace feeler::analysis {

std::uint64_t Target::decode(const std::uint8_t* bytes, unsigned size) const {
  return decode_number(view_of(bytes, size), byte_order(big_endian));
}

void Target::encode(std::uint8_t* bytes, unsigned size, std::uint64_t value) const {
  std::ranges::copy(encode_number(value, size, byte_order(big_endian)), bytes);
}

std::optional<FunctionId> Program::function_at(Address address) const {
  // Thumb code sets the lowest bit of a function's address.
  const Address index = (address - target.code_base()) / 2;
  if (index >= functions.size()) return std::nullopt;
  return static_cast<FunctionId>(index);
}

std::pair<CodeId, CodeId> Program::code_of(const Function& function) const {
  if (!function.is_defined()) return {0, 0};
  return {blocks[function.first_block].first,
          blocks[function.first_block + function.block_count - 1].last + 1};
}

CodeId Program::source_of(EdgeId edge) const {
  return edges[edge].from == no_id ? edges[edge].start : blocks[edges[edge].from].last;
}

std::string Program::where(CodeId at) const {
  const Place place = places[at];
  return place.line == 0 ? "the C library" : files[place.file] + ":" + std::to_string(place.line);
}

}  // namespace feeler::analysis
