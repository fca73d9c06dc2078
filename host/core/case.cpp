#include "host/core/case.hpp"

namespace feeler {

Case Case::of_sequence(Sequence inputs, Setup setup) {
  Case whole;
  whole.setup = std::move(setup);
  whole.inputs = std::move(inputs);
  return whole;
}

Sequence Case::messages() const {
  Sequence all = setup;
  all.insert(all.end(), inputs.begin(), inputs.end());
  return all;
}

Case Case::ending_at(std::size_t index) const {
  Case shorter(setup, inputs.at(index));
  shorter.setup.insert(shorter.setup.end(), inputs.begin(), inputs.begin() + static_cast<long>(index));
  return shorter;
}

std::uint64_t Case::hash(std::uint64_t seed) const {
  for (const Input& input : inputs) seed = stable_hash(input, seed);
  for (const Input& step : setup) seed = stable_hash(step, seed);
  return seed;
}

}  // namespace feeler
