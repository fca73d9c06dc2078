// The settings of a terminal device, made through the kernel's own interface. That takes any baud rate,
// and works whatever the device is called.
#pragma once

#include "transports/serial.hpp"

namespace feeler::tty {

/// Turns off all editing and translation of bytes. False if the file is not a terminal.
bool make_raw(int fd);
/// Sets data bits, parity, stop bits and flow control.
bool set_format(int fd, const SerialSettings& settings);
/// Returns the rate that the driver chose, which may be far from the one asked for; 0 if it refused.
unsigned set_baud(int fd, unsigned baud);
bool set_line(int fd, Line line, bool asserted);

/// Whether UARTs at these two rates understand each other.
constexpr bool rates_agree(unsigned a, unsigned b) {
  constexpr unsigned parts = 20;  // half a bit in the ten of a byte
  return (a > b ? a - b : b - a) <= b / parts;
}

}  // namespace feeler::tty
