#include "transports/serial.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <libserialport.h>
#include <linux/major.h>
#include <linux/serial.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "base/files.hpp"
#include "transports/busy_error.hpp"
#include "transports/descriptor_stream.hpp"
#include "transports/paced_stream.hpp"
#include "transports/tty.hpp"

namespace feeler {
namespace {

namespace fs = std::filesystem;

/// Another process that has this port open, as "minicom (process 1234)". Most terminal programs
/// take no lock, yet would steal half of the device's replies.
std::optional<std::string> other_user_of(const Path& port) {
  std::error_code ignored;
  for (const auto& process : fs::directory_iterator("/proc", ignored)) {
    const std::string id = process.path().filename();
    if (id.find_first_not_of("0123456789") != std::string::npos || id == std::to_string(::getpid())) continue;
    for (fs::directory_iterator file(process.path() / "fd", ignored), end; file != end;
         file.increment(ignored)) {
      if (fs::read_symlink(file->path(), ignored) != port) continue;
      std::string name;
      std::getline(std::ifstream(process.path() / "comm"), name);
      return fmt::format("{} (process {})", escape(name), id);
    }
  }
  return std::nullopt;
}

[[noreturn]] void fail_in_use(const std::string& path, const std::optional<std::string>& user) {
  throw BusyError(fmt::format("{} is in use by {}", path, user.value_or("another program")),
                  "close that program, or choose another port");
}

[[noreturn]] void fail_to_open(const std::string& path, int error) {
  if (error == EBUSY) fail_in_use(path, std::nullopt);
  if (error == ENOENT) {
    throw LinkError(fmt::format("the port {} does not exist", path),
                    "plug the board in, and run `feeler ports` to find its name");
  }
  if (error == EACCES || error == EPERM) {
    struct stat file{};
    const group* owner = ::stat(path.c_str(), &file) == 0 ? ::getgrgid(file.st_gid) : nullptr;
    const bool by_group = owner != nullptr && file.st_gid != 0;
    throw LinkError(fmt::format("no permission to open {}", path),
                    fmt::format("run `sudo usermod -aG {} $USER` and log in again, or add a udev rule",
                                by_group ? owner->gr_name : "dialout"));
  }
  throw LinkError(fmt::format("cannot open {}: {}", path, std::strerror(error)),
                  "check that it is a serial port; `feeler ports` lists them");
}

/// A program that only looks at the port, or is just ending, holds the lock for a moment.
void lock(Clock& clock, int fd, const std::string& path, const Path& real) {
  const Time deadline = clock.now() + 2s;
  while (::flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (clock.now() >= deadline) fail_in_use(path, other_user_of(real));
    clock.sleep_for(50ms);
  }
}

/// A pty has no baud rate or lines to set. Its name proves nothing, since a container may rename any device.
bool is_pty(const Path& port) {
  struct stat file{};
  const unsigned kind = ::stat(port.c_str(), &file) == 0 ? major(file.st_rdev) : 0;
  return kind == PTY_SLAVE_MAJOR ||
         (kind >= UNIX98_PTY_SLAVE_MAJOR && kind < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT);
}

void configure(int fd, const std::string& path, const SerialSettings& settings) {
  if (!tty::set_format(fd, settings)) {
    throw LinkError(path + " cannot be set to that format and flow control",
                    "choose a setting that it supports");
  }
  const unsigned baud = tty::set_baud(fd, settings.baud);
  if (tty::rates_agree(baud, settings.baud)) return;
  // A virtual port, such as ttyRPMSG0, reports one rate whatever it is asked for.
  if (baud != 0 && tty::set_baud(fd, baud == 9600 ? 19200 : 9600) == baud) return;
  throw LinkError(fmt::format("{} cannot be set to {} baud{}", path, settings.baud,
                              baud == 0 ? "" : fmt::format(": its driver chose {}", baud)),
                  "choose a rate that it supports, or use an adapter with another chip");
}

class SerialStream final : public DescriptorStream {
 public:
  SerialStream(RealClock& clock, const std::string& path, Descriptor handle, bool has_uart,
               const SerialSettings& settings)
      : DescriptorStream(clock, path, std::move(handle)), has_uart_(has_uart), settings_(settings) {
    // In this order, since RTS without DTR resets an ESP32.
    if (settings.rts) set_line(Line::rts, *settings.rts);
    if (settings.dtr) set_line(Line::dtr, *settings.dtr);
  }

  bool set_line(Line line, bool asserted) override {
    return has_uart_ && tty::set_line(fd(), line, asserted);
  }

  bool set_baud(unsigned baud) override {
    if (!has_uart_) return false;
    if (!tty::rates_agree(tty::set_baud(fd(), baud), baud)) {
      tty::set_baud(fd(), settings_.baud);
      return false;
    }
    settings_.baud = baud;
    return true;
  }

  Duration byte_time() const override { return has_uart_ ? settings_.byte_time() : 0s; }

 private:
  bool has_uart_;
  SerialSettings settings_;
};

/// USB adapters hold received bytes for up to 16 ms unless asked not to.
void ask_for_low_latency(int fd) {
  serial_struct serial{};
  if (::ioctl(fd, TIOCGSERIAL, &serial) != 0) return;
  serial.flags |= static_cast<int>(ASYNC_LOW_LATENCY);
  ::ioctl(fd, TIOCSSERIAL, &serial);
}

std::string stable_path_of(const Path& port) {
  std::error_code ignored;
  for (const char* folder : {"/dev/serial/by-id", "/dev/serial/by-path"}) {
    for (const auto& link : fs::directory_iterator(folder, ignored)) {
      if (fs::canonical(link.path(), ignored) == port) return link.path();
    }
  }
  return "";
}

}  // namespace

Duration SerialSettings::byte_time() const {
  return Duration(1s) * (1 + data_bits + (parity == Parity::none ? 0 : 1) + stop_bits) / baud;
}

std::unique_ptr<Stream> open_serial(RealClock& clock, const std::string& path,
                                    const SerialSettings& settings) {
  std::error_code error;
  const Path real = fs::canonical(path, error);
  if (error) fail_to_open(path, error.value());
  if (::access(real.c_str(), R_OK | W_OK) != 0) fail_to_open(path, errno);
  if (!fs::is_character_file(real, error)) fail_to_open(path, ENOTTY);

  const bool has_uart = !is_pty(real);
  // Before opening, which would change the other program's settings and may reset the board.
  if (const auto user = has_uart ? other_user_of(real) : std::nullopt) fail_in_use(path, user);
  Descriptor port(::open(real.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!port) fail_to_open(path, errno);
  lock(clock, port.get(), path, real);
  if (!tty::make_raw(port.get())) fail_to_open(path, errno);
  if (has_uart) {
    configure(port.get(), path, settings);
    ask_for_low_latency(port.get());
  }
  return paced(clock, std::make_unique<SerialStream>(clock, path, std::move(port), has_uart, settings),
               settings.byte_gap);
}

std::vector<SerialPortInfo> list_serial_ports() {
  std::vector<SerialPortInfo> ports;
  sp_port** list = nullptr;
  if (sp_list_ports(&list) != SP_OK) return ports;
  const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
  for (sp_port** port = list; *port != nullptr; ++port) {
    SerialPortInfo info{.path = sp_get_port_name(*port), .description = text(sp_get_port_description(*port))};
    info.stable_path = stable_path_of(info.path);
    int vendor = 0;
    int product = 0;
    if (sp_get_port_usb_vid_pid(*port, &vendor, &product) == SP_OK) {
      info.usb_id = fmt::format("{:04x}:{:04x}", vendor, product);
      info.usb_serial = text(sp_get_port_usb_serial(*port));
    }
    ports.push_back(std::move(info));
  }
  sp_free_port_list(list);
  std::ranges::sort(ports, {}, &SerialPortInfo::path);
  return ports;
}

std::string find_usb_port(const std::vector<SerialPortInfo>& ports, const std::string& serial_number) {
  const auto count = std::ranges::count(ports, serial_number, &SerialPortInfo::usb_serial);
  if (count == 1) return std::ranges::find(ports, serial_number, &SerialPortInfo::usb_serial)->path;
  if (count == 0) {
    throw LinkError(fmt::format("no USB adapter has the serial number {}", quote(serial_number)),
                    "plug it in, and run `feeler ports` to see the serial numbers");
  }
  throw LinkError(fmt::format("{} ports have the serial number {}", count, quote(serial_number)),
                  "name one by its path under /dev/serial/by-id or /dev/serial/by-path");
}

}  // namespace feeler
