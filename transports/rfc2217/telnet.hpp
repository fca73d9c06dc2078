// Telnet's escaping and commands, to and from bytes. No I/O.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler::telnet {

enum Verb : std::uint8_t { subnegotiation = 250, will = 251, wont = 252, do_ = 253, dont = 254 };

struct Command {
  Verb verb = subnegotiation;
  std::uint8_t option = 0;
  Bytes parameters;  ///< of a subnegotiation

  bool operator==(const Command&) const = default;
};

/// Doubles each 0xFF.
Bytes escape_data(ByteView data);
Bytes encode(const Command& command);

/// Parts a stream into data and commands, however it was cut.
class Decoder {
 public:
  struct Parts {
    Bytes data;
    std::vector<Command> commands;
  };

  Parts feed(ByteView bytes);

 private:
  void take_escaped(std::uint8_t byte, Parts& parts);
  void take_plain(std::uint8_t byte, Parts& parts);

  enum class State { data, option, parameters };
  State state_ = State::data;
  bool escaped_ = false;
  Command command_;
};

}  // namespace feeler::telnet
