// What one run of the program on one input leaves behind.
#pragma once

#include "analysis/program/program.hpp"
#include "analysis/solver/formulas.hpp"

namespace feeler::analysis {

/// A place where what happened next depended on the input.
struct Decision {
  enum class Kind : std::uint8_t {
    branch,  ///< or a switch, which took `edge`
    call,    ///< through a pointer
    check,   ///< `subject` is true, and a fault if it were false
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

struct Run {
  enum class Ending { returned, exited, fault, unsupported, too_long } ending = Ending::returned;
  std::uint64_t result = 0;  ///< what the entry returned, or gave to exit()
  std::optional<Fault> fault;
  std::uint64_t steps = 0;
  std::vector<EdgeId> edges;  ///< each once, in the order of first use

  std::vector<Event> events;
  std::vector<Decision> decisions;
  std::vector<Keyword> keywords;
};

/// What a run records besides its edges. Each level includes those before it, and is slower.
enum class Record { edges, decisions, events };

/// So that every variable is a byte, a length is this much plus the length variable.
constexpr std::size_t length_base(std::size_t size) { return size < 192 ? 0 : (size / 64 - 2) * 64; }

/// Something that the program used and that the analysis could not really do.
struct Assumption {
  enum class Kind { function, variable, hardware, assembly, unsupported } kind;
  std::string what;
  std::string where;
};

}  // namespace feeler::analysis
