#include "host/triage/minimiser.hpp"

#include "host/triage/shrink.hpp"

namespace feeler {
namespace {

constexpr std::size_t longest_normalised = 32, longest_argument = 4;
/// These first bytes may select the command, and another command may be another fault.
constexpr std::size_t selector_size = 2;
constexpr ByteView plain_values{"Aa1\0\1", 5};

}  // namespace

void Minimiser::shorten(Input& input) const { shrink(input, 0, holds, has_budget); }

// A field that takes no "A" may still take any letter or digit of its own kind.
void Minimiser::simplify(Input& input) const {
  const auto plainest = [](char) { return 'A'; };
  const auto of_its_kind = [](char c) { return c >= 'a' && c <= 'z' ? 'a' : c >= '1' && c <= '9' ? '1' : c; };
  for (std::size_t run = input.size() / 2; run > 0; run /= 2) {
    for (std::size_t at = input.size(); at >= run; at -= run) {
      for (char (*const replacement)(char) : {+plainest, +of_its_kind}) {
        Input plainer = input;
        const auto first = plainer.begin() + static_cast<long>(at - run);
        std::transform(first, first + static_cast<long>(run), first, replacement);
        if (plainer != input && has_budget() && holds(plainer)) input = std::move(plainer);
      }
    }
  }
  // A byte's top bit is often a flag that does not matter, such as UDS's "suppress the reply".
  for (std::size_t at = 0; at < input.size() && has_budget(); ++at) {
    Input plainer = input;
    plainer[at] &= 0x7f;
    if (plainer != input && holds(plainer)) input = std::move(plainer);
  }
}

void Minimiser::drop_runs(Input& input, std::size_t longest, std::size_t shortest) const {
  for (std::size_t count = longest; count >= shortest; --count) {
    for (std::size_t at = input.size(); at-- > 0 && has_budget();) {
      if (at + count > input.size() || count == input.size()) continue;
      if (Input shorter = Input(input).erase(at, count); holds(shorter)) input = std::move(shorter);
    }
  }
}

bool Minimiser::set_first_that_holds(Input& input, std::size_t at, ByteView values) const {
  for (const char value : values) {
    if (input[at] == value || !has_budget()) break;
    Input plainer = input;
    plainer[at] = value;
    if (!holds(plainer)) continue;
    input = std::move(plainer);
    return true;
  }
  return false;
}

void Minimiser::normalise(Input& input) const {
  if (input.size() > longest_normalised) return;
  drop_runs(input, longest_argument, 2);
  for (std::size_t at = selector_size; at < input.size(); ++at) {
    set_first_that_holds(input, at, plain_values);
    // A number may have to exceed another. A digit that selects a command seldom fails as its neighbour does.
    const char digit = input[at];
    if (digit > '2' && digit <= '9' && set_first_that_holds(input, at, one_byte(digit - 1)))
      set_first_that_holds(input, at, "2345678");
  }
  // Last, because it takes the most trials.
  drop_runs(input, input.size(), longest_argument + 1);
}

}  // namespace feeler
