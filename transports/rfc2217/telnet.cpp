#include "transports/rfc2217/telnet.hpp"

namespace feeler::telnet {
namespace {

constexpr std::uint8_t escape_byte = 255, subnegotiation_end = 240;
constexpr std::size_t most_parameters = 256;

}  // namespace

Bytes escape_data(ByteView data) {
  Bytes bytes;
  for (const unsigned char byte : data) bytes.append(byte == escape_byte ? 2 : 1, static_cast<char>(byte));
  return bytes;
}

Bytes encode(const Command& command) {
  Bytes start = one_byte(escape_byte) + one_byte(command.verb) + one_byte(command.option);
  if (command.verb != subnegotiation) return start;
  return start + escape_data(command.parameters) + one_byte(escape_byte) + one_byte(subnegotiation_end);
}

Decoder::Parts Decoder::feed(ByteView bytes) {
  Parts parts;
  for (const std::uint8_t byte : bytes) {
    if (escaped_) {
      escaped_ = false;
      take_escaped(byte, parts);
    } else if (byte == escape_byte && state_ != State::option) {
      escaped_ = true;
    } else {
      take_plain(byte, parts);
    }
  }
  return parts;
}

/// Other commands, such as "no operation", mean nothing to a serial line.
void Decoder::take_escaped(std::uint8_t byte, Parts& parts) {
  if (byte == escape_byte) {
    take_plain(byte, parts);
  } else if (byte >= subnegotiation) {
    command_ = {.verb = static_cast<Verb>(byte)};
    state_ = State::option;
  } else if (byte == subnegotiation_end && state_ == State::parameters) {
    parts.commands.push_back(command_);
    state_ = State::data;
  }
}

void Decoder::take_plain(std::uint8_t byte, Parts& parts) {
  if (state_ == State::data) {
    push_byte(parts.data, byte);
  } else if (state_ == State::option) {
    command_.option = byte;
    state_ = command_.verb == subnegotiation ? State::parameters : State::data;
    if (state_ == State::data) parts.commands.push_back(command_);
  } else if (command_.parameters.size() < most_parameters) {
    push_byte(command_.parameters, byte);
  }
}

}  // namespace feeler::telnet
