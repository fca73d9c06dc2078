// What a search knows of the parser, for export and reports. Plain values.
#pragma once

#include "host/core/query.hpp"

namespace feeler {

/// The prefixes that a parser treats alike.
struct LearnedState {
  Setup setup;
  Input example;                ///< the shortest known
  std::optional<Bytes> closer;  ///< makes the example valid; empty if it is valid already
  std::size_t accepted = 0;     ///< symbols that may follow
};

struct LearnedTransition {
  std::size_t from = 0, to = 0;  ///< indexes of states
  std::vector<Bytes> symbols;
};

/// The first state is the start.
struct Learned {
  std::vector<Bytes> tokens;
  std::vector<LearnedState> states;
  std::vector<LearnedTransition> transitions;
  std::string framing;  ///< the checksum and length field in use, for people; empty if none
};

/// Short and printable: "0-9 a-f \n".
std::string describe_symbols(const std::vector<Bytes>& symbols);

/// The state graph, for Graphviz. A valid example has two borders, and one never finished a dashed one.
std::string to_dot(const Learned& learned);

}  // namespace feeler
