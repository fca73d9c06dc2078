#include "host/core/recipe.hpp"

#include <algorithm>
#include <array>

#include "feeler/mutate.h"

namespace feeler {

std::uint8_t Mutation::style() const {
  return depth | (text ? FEELER_MUTATE_TEXT : 0) | extra << FEELER_MUTATE_EXTRA_SHIFT;
}

Input Mutation::apply(ByteView base, std::uint8_t number) const {
  const feeler_mutation plan{
      seed,          static_cast<std::uint16_t>(fixed),    static_cast<std::uint16_t>(capacity),
      style(),       length_at.value_or(FEELER_NO_LENGTH), static_cast<std::uint8_t>(donor.size()),
      data_of(donor)};
  std::array<char, longest_mutant> buffer;
  std::ranges::copy(base, buffer.begin());
  return {buffer.data(),
          feeler_mutate(&plan, number, reinterpret_cast<std::uint8_t*>(buffer.data()), base.size())};
}

Input Recipe::build(const Bytes& part) const {
  if (mutation) return framing.wrap(mutation->apply(head, byte_at(part, 0)));
  if (!marker) return framing.wrap(head + part + tail);
  Input filled = head;
  std::ranges::replace(filled, *marker, part[0]);
  return framing.wrap(std::move(filled));
}

Query query_from(Recipe recipe, std::vector<Bytes> parts) {
  std::vector<Input> inputs(parts.size());
  std::ranges::transform(parts, inputs.begin(), [&](const Bytes& part) { return recipe.build(part); });
  Query query = query_from(std::move(inputs));
  query.recipe = std::make_shared<Recipe>(std::move(recipe));
  query.parts = std::move(parts);
  return query;
}

Query query_from(std::vector<Input> inputs) {
  if (inputs.empty()) return {};
  const Input& first = inputs.front();
  std::size_t head = first.size(), tail = first.size();
  for (const Input& input : inputs) head = std::min(head, common_prefix_size(first, input));
  for (const Input& input : inputs) {
    const auto differ =
        std::mismatch(first.rbegin(), first.rend() - head, input.rbegin(), input.rend() - head);
    tail = std::min<std::size_t>(tail, differ.first - first.rbegin());
  }
  Query query{.prefix = first.substr(0, head), .tail = first.substr(first.size() - tail)};
  for (Input& input : inputs) input.erase(input.size() - tail).erase(0, head);
  query.candidates = std::move(inputs);
  return query;
}

}  // namespace feeler
