// A device that misbehaves as a script tells it to, behind each of the host's stacks of links and
// dialects, in simulated time.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler::test {

/// What the device does with something that it hears. In a script each is a byte, and some take more.
enum class Deed : std::uint8_t {
  answer,  ///< as it should, which is also what it does once the script has ended
  ignore,
  delay,   ///< then a byte: quarters of a second
  edit,    ///< then a place and a value, which go into its answer before that is framed
  invent,  ///< then a size and that many bytes, which are framed as an answer
  noise,   ///< the same, but not framed
  babble,  ///< then a byte: it says its last words again for ever, with this many 4 ms between
  mute,    ///< it never answers again
};
inline constexpr unsigned kinds_of_deed = 8;

std::vector<std::string> hostile_stacks();

struct Ordeal {
  unsigned answered = 0;      ///< queries, of `queries_in_ordeal`
  unsigned complete = 0;      ///< candidates
  std::string error;          ///< why the host gave the device up, if it did
  bool is_stuck = false;      ///< the host waited for an hour on one query
  std::size_t most_heap = 0;  ///< bytes, over what was in use at the start
};
inline constexpr unsigned queries_in_ordeal = 6;

/// Connects to the device and asks it a few queries, with triage. It babbles at `baud`, which decides how
/// much work an ordeal can be.
Ordeal run_ordeal(const std::string& stack, ByteView script, unsigned baud);

}  // namespace feeler::test
