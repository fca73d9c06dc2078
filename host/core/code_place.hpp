// A place in a firmware's source code.
#pragma once

#include <cstdint>
#include <string>

namespace feeler {

/// Names come from a file: show them with printable_name().
struct CodePlace {
  std::string function;
  std::string inlined_in;  ///< the function whose code holds it, if that is another
  std::string file;        ///< empty without debug information
  unsigned line = 0;       ///< zero if unknown

  bool operator==(const CodePlace&) const = default;
};

/// One step of a backtrace.
struct StackFrame {
  std::uint32_t address = 0;  ///< the PC, or a return address
  CodePlace place;            ///< with no function if that is unknown

  bool operator==(const StackFrame&) const = default;
};

}  // namespace feeler
