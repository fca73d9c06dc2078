#include "host/check/flaw.hpp"

#include <fmt/core.h>

namespace feeler {
namespace {

struct Advice {
  std::string_view title, remedy;
};

Advice advice_on(Flaw::Kind kind) {
  using enum Flaw::Kind;
  switch (kind) {
    case unstable:
      return {
          "verdicts change between runs of the same input",
          "look for uninitialised variables, reads past the input, clocks and random numbers, and for state "
          "that builds up over many inputs"};
    case leftover_state:
      return {
          "state is left over from earlier inputs",
          "start each input with a fresh parser: clear its state at the top of feeler_target(), or in the "
          "shim's reset hook. If the protocol is meant to have state, set `stateful` in the shim's "
          "configuration, or give `feeler serve` --stateful"};
    case always_complete:
      return {"verdicts are always complete, which gives the search nothing to follow",
              "pass the parser's error on: feeler_incomplete() if the input ran out, and otherwise "
              "feeler_incorrect_at()"};
    case never_incorrect:
      return {"verdicts are never incorrect, so the search cannot drop a dead prefix",
              "return feeler_incorrect_at() at the parser's first error, even if it would skip the byte and "
              "go on"};
    case nothing_accepted:
      return {"every first byte is incorrect, so the search cannot start",
              "return feeler_incomplete() when the parser fails only because the input ran out"};
    case incorrect_prefix:
      return {
          "a complete input has an incorrect prefix, so the search can never reach it",
          "return feeler_incomplete() when the parser fails only because the input ran out; for half of a "
          "keyword, use feeler/trie.h"};
    case offset_past_end:
      return {
          "an offset is impossible: it lies past the end of the input",
          "give the number of good bytes from the start of this input, or use feeler_incorrect() with none"};
    case late_offsets:
      return {"offsets are impossible: they lie after bytes that are already incorrect",
              "count from the start of the input to the first bad byte, or use feeler_incorrect() with no "
              "offset"};
    case offsets_one_late:
      return {"offsets count the bad byte as good", "subtract one"};
    case undeclared_state:
      return {
          "the target seems to have state but is not set to be stateful, so no sequence of messages is "
          "searched",
          "define feeler_reset(), and set `stateful` in the shim's configuration or give `feeler serve` "
          "--stateful"};
    case unstable_details:
      return {"details change between runs of the same input",
              "leave counters, times and addresses out of the detail"};
    case trailing_bytes:
      return {"any bytes may follow a complete input",
              "if the parser ignores them, return feeler_incorrect_at() where the message ended"};
    case nothing_valid:
      return {
          "this short survey found no complete input",
          "give a valid one with -i, to see that the adapter returns feeler_complete() for it; `feeler fuzz` "
          "takes it too"};
  }
  return {};
}

}  // namespace

std::string_view Flaw::title() const { return advice_on(kind).title; }
std::string_view Flaw::remedy() const { return advice_on(kind).remedy; }

std::string describe(ByteView input, const Result& result) {
  std::string text = fmt::format("{} is {}", quote(input), name_of(result.outcome));
  if (result.offset) text += fmt::format(" at {}", *result.offset);
  if (result.detail) text += fmt::format(" (detail {})", *result.detail);
  return text;
}

}  // namespace feeler
