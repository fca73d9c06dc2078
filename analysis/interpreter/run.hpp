// What one run of the program on one input leaves behind.
#pragma once

#include <map>

#include "analysis/program/program.hpp"
#include "analysis/solver/formulas.hpp"

namespace feeler::analysis {

/// A place where what happened next depended on the input.
struct Decision {
  enum class Kind : std::uint8_t {
    branch,   ///< or a switch, which took `edge`
    pointer,  ///< to the function that is called, or to a string that is compared
    check,    ///< `subject` is true, and a fault if it were false
  } kind;
  CodeId at;
  Expr subject;
  std::uint64_t value;  ///< of the subject, in this run
  EdgeId edge;
  std::uint32_t context;  ///< a hash of the innermost calls
  std::uint32_t event;    ///< how many events came before
};

/// The input was compared, from `position` on, with a string that it did not equal.
struct Keyword {
  std::uint32_t context;
  std::size_t position;
  Bytes text;
};

/// A value that went on as a plain number, although another input or a real device could change it. What a
/// run shows after that proves nothing about other inputs.
struct Concretion {
  enum class Kind : std::uint8_t {
    address,
    size,
    length,  ///< of the input
    floating,
    formula,  ///< it grew too large
    order,    ///< which of two unequal strings is the lesser
    assembly,
    function,  ///< an undefined one
    hardware,
    variable,  ///< volatile or undefined
    call,      ///< the way through a callee that a path passes over
    loop,      ///< how often it turns
  } kind;
  CodeId at;  ///< in the user's code
  std::uint32_t event = 0;
  /// The formula that was dropped, if there was one, its value, and how many decisions came before.
  Expr subject = 0;
  std::uint64_t value = 0;
  std::uint32_t decision = 0;
};

/// How near a comparison or a switch came to another outcome: its left side less its right, at the time
/// when that was nearest to zero. A switch's right side is zero.
struct Comparison {
  CodeId at;
  long double as_signed, as_unsigned;
};

struct Event {
  enum class Kind : std::uint8_t { edge, call, leave } kind;
  /// An edge out of a branch or into a function, or a call to a function that has a body.
  std::uint32_t id;

  bool operator==(const Event&) const = default;
};

struct Fault {
  std::string what;
  CodeId at;  ///< in the user's code, even if the C library did it
};

inline constexpr std::size_t most_events = 100'000;

struct Run {
  enum class Ending { returned, exited, fault, unsupported, too_long } ending = Ending::returned;
  std::uint64_t result = 0;  ///< what the entry returned, or gave to exit()
  std::optional<Fault> fault;
  std::uint64_t steps = 0;
  std::vector<EdgeId> edges;  ///< each once, in the order of first use

  /// By their place and their callers.
  std::map<std::uint64_t, Comparison> comparisons;

  std::vector<Event> events;  ///< the first `most_events`
  std::vector<Decision> decisions;
  std::vector<Keyword> keywords;
  std::vector<Concretion> concretions;
};

/// What a run records besides its edges. The last two build formulas, which is slower, and the last has the
/// decisions too.
enum class Record { edges, comparisons, decisions, events };

/// So that every variable is a byte, a length is this much plus the length variable.
constexpr std::size_t length_base(std::size_t size) { return size < 192 ? 0 : (size / 64 - 2) * 64; }

/// Something that the program used and that the analysis could not really do.
struct Assumption {
  enum class Kind { function, variable, hardware, assembly, unsupported } kind;
  std::string what;
  std::string where;
};

}  // namespace feeler::analysis
