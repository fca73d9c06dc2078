#include "host/replay/replayed.hpp"

#include <fmt/core.h>

#include "base/words.hpp"

namespace feeler {

std::string Blame::describe() const {
  std::string text = fault.describe();
  if (attempts > 0) text += fmt::format(", reproduced {} of {}", reproduced, attempts);
  if (after.empty()) return text;
  text += ", after " + quote(after.back(), 24);
  return after.size() == 1 ? text : text + " and " + count_of(after.size() - 1, "earlier input");
}

}  // namespace feeler
