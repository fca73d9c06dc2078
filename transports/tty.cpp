// The kernel's termios header clashes with the C library's, so this file is compiled on its own.
#include "transports/tty.hpp"

#include <asm/termbits.h>
#include <sys/ioctl.h>

#include <array>

namespace feeler::tty {
namespace {

template <class Change>
bool change_mode(int fd, Change change) {
  termios2 mode{};
  if (::ioctl(fd, TCGETS2, &mode) != 0) return false;
  change(mode);
  return ::ioctl(fd, TCSETS2, &mode) == 0;
}

}  // namespace

bool make_raw(int fd) {
  return change_mode(fd, [](termios2& mode) {
    mode.c_iflag = mode.c_oflag = mode.c_lflag = 0;
    mode.c_cflag |= CLOCAL | CREAD | HUPCL;
    // With a VMIN of 0, a read of nothing would look like the end of the file.
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
  });
}

bool set_format(int fd, const SerialSettings& settings) {
  using Parity = SerialSettings::Parity;
  constexpr std::array<tcflag_t, 4> sizes{CS5, CS6, CS7, CS8};
  return change_mode(fd, [&](termios2& mode) {
    mode.c_cflag &= ~tcflag_t{CSIZE | PARENB | PARODD | CMSPAR | CSTOPB | CRTSCTS};
    mode.c_cflag |= sizes.at(settings.data_bits - 5);
    if (settings.parity != Parity::none) mode.c_cflag |= PARENB;
    if (settings.parity == Parity::odd) mode.c_cflag |= PARODD;
    if (settings.stop_bits == 2) mode.c_cflag |= CSTOPB;
    if (settings.rts_cts) mode.c_cflag |= CRTSCTS;
  });
}

unsigned set_baud(int fd, unsigned baud) {
  const bool taken = change_mode(fd, [&](termios2& mode) {
    mode.c_cflag = (mode.c_cflag & ~tcflag_t{CBAUD | CIBAUD}) | BOTHER;
    mode.c_ispeed = mode.c_ospeed = baud;
  });
  termios2 result{};
  return taken && ::ioctl(fd, TCGETS2, &result) == 0 ? result.c_ospeed : 0;
}

bool set_line(int fd, Line line, bool asserted) {
  if (line == Line::brk) return ::ioctl(fd, asserted ? TIOCSBRK : TIOCCBRK) == 0;
  const int bit = line == Line::dtr ? TIOCM_DTR : TIOCM_RTS;
  return ::ioctl(fd, asserted ? TIOCMBIS : TIOCMBIC, &bit) == 0;
}

}  // namespace feeler::tty
