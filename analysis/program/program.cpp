#include "analysis/program/program.hpp"

namespace feeler::analysis {

std::uint64_t Target::decode(const std::uint8_t* bytes, unsigned size) const {
  std::uint64_t value = 0;
  for (unsigned i = 0; i < size; ++i) value = value << 8 | bytes[big_endian ? i : size - 1 - i];
  return value;
}

void Target::encode(std::uint8_t* bytes, unsigned size, std::uint64_t value) const {
  for (unsigned i = 0; i < size; ++i)
    bytes[big_endian ? size - 1 - i : i] = static_cast<std::uint8_t>(value >> 8 * i);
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
