#include "host/core/query.hpp"

namespace feeler {

Query Query::subset(const std::vector<std::size_t>& indexes) const {
  Query part{.id = id, .setup = setup, .prefix = prefix, .tail = tail, .wants = wants, .raw = raw};
  part.from_start = from_start;
  part.candidates.reserve(indexes.size());
  for (const std::size_t index : indexes) part.candidates.push_back(candidates[index]);
  if (recipe && parts.size() >= candidates.size()) {
    part.recipe = recipe;
    for (const std::size_t index : indexes) part.parts.push_back(parts[index]);
  }
  return part;
}

std::string_view name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::complete:
      return "complete";
    case Outcome::incomplete:
      return "incomplete";
    case Outcome::incorrect:
      return "incorrect";
    case Outcome::blocked:
      return "blocked";
    case Outcome::refused:
      return "refused";
    case Outcome::too_long:
      return "too-long";
    case Outcome::crash:
      return "crash";
    case Outcome::hang:
      return "hang";
    case Outcome::pending:
    case Outcome::wrong_length:
    case Outcome::unknown:
    case Outcome::avoided:
      break;
  }
  return "unknown";
}

}  // namespace feeler
