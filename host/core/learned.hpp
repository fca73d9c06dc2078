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

/// The states that a stateful target passes through from one message to the next. The first is the start.
struct StateMachine {
  struct Transition {
    std::size_t from = 0, to = 0;
    Sequence messages;  ///< any of them leads there; the shortest first
  };

  std::vector<Setup> ways;  ///< for each state, the shortest known sequence into it
  std::vector<Transition> transitions;
};

/// The first state is the start.
struct Learned {
  std::vector<Bytes> tokens;
  std::vector<LearnedState> states;
  std::vector<LearnedTransition> transitions;
  std::string framing;  ///< the checksum and length field in use, for people; empty if none
  StateMachine protocol;
};

/// Short and printable: "0-9 a-f \n".
std::string describe_symbols(const std::vector<Bytes>& symbols);

/// Short and printable: a line of text in quotes, or else hex with each carried value as it is written.
std::string describe_message(ByteView message, std::size_t longest = 12);

/// The state graph, for Graphviz. A valid example has two borders, and one never finished a dashed one.
/// A protocol with more than one state is a cluster of its own.
std::string to_dot(const Learned& learned);
std::string to_dot(const StateMachine& protocol);

}  // namespace feeler
