#include "transports/serial.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <libserialport.h>
#include <linux/serial.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "base/files.hpp"
#include "transports/busy_error.hpp"
#include "transports/descriptor_stream.hpp"

namespace feeler {
namespace {

namespace fs = std::filesystem;

struct PortCloser {
  void operator()(sp_port* port) const {
    sp_close(port);
    sp_free_port(port);
  }
};
using Port = std::unique_ptr<sp_port, PortCloser>;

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

void lock(int fd, const std::string& path, const Path& real) {
  if (::flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) fail_in_use(path, other_user_of(real));
}

/// libserialport opens only ports that sysfs knows, so not ptys. They have no baud rate to set.
Descriptor open_pty(const std::string& path, const Path& real) {
  Descriptor pty(::open(real.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!pty) fail_to_open(path, errno);
  lock(pty.get(), path, real);
  termios mode{};
  if (::tcgetattr(pty.get(), &mode) != 0) fail_to_open(path, errno);
  ::cfmakeraw(&mode);
  ::tcsetattr(pty.get(), TCSANOW, &mode);
  return pty;
}

void configure(sp_port* port, const std::string& path, const SerialSettings& settings) {
  const auto require = [&](sp_return result, const std::string& what) {
    if (result != SP_OK) {
      throw LinkError(fmt::format("{} cannot be set to {}", path, what), "choose a setting that it supports");
    }
  };
  const sp_parity parity = settings.parity == SerialSettings::Parity::none   ? SP_PARITY_NONE
                           : settings.parity == SerialSettings::Parity::even ? SP_PARITY_EVEN
                                                                             : SP_PARITY_ODD;
  require(sp_set_baudrate(port, static_cast<int>(settings.baud)), fmt::format("{} baud", settings.baud));
  require(sp_set_bits(port, static_cast<int>(settings.data_bits)), "that many data bits");
  require(sp_set_parity(port, parity), "that parity");
  require(sp_set_stopbits(port, static_cast<int>(settings.stop_bits)), "that many stop bits");
  require(sp_set_flowcontrol(port, settings.rts_cts ? SP_FLOWCONTROL_RTSCTS : SP_FLOWCONTROL_NONE),
          "that flow control");
}

class SerialStream final : public DescriptorStream {
 public:
  SerialStream(RealClock& clock, const std::string& path, Descriptor handle, Port port,
               const SerialSettings& settings)
      : DescriptorStream(clock, path, std::move(handle)), port_(std::move(port)), settings_(settings) {
    if (settings.dtr) set_line(Line::dtr, *settings.dtr);
    if (settings.rts) set_line(Line::rts, *settings.rts);
  }

  void write(ByteView bytes) override {
    if (settings_.byte_gap == 0s) return DescriptorStream::write(bytes);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      DescriptorStream::write(bytes.substr(at, 1));
      clock().sleep_for(byte_time());
    }
  }

  bool set_line(Line line, bool asserted) override {
    if (!port_) return false;
    if (line == Line::dtr) return sp_set_dtr(port_.get(), asserted ? SP_DTR_ON : SP_DTR_OFF) == SP_OK;
    if (line == Line::rts) return sp_set_rts(port_.get(), asserted ? SP_RTS_ON : SP_RTS_OFF) == SP_OK;
    return (asserted ? sp_start_break(port_.get()) : sp_end_break(port_.get())) == SP_OK;
  }

  bool set_baud(unsigned baud) override {
    if (!port_ || sp_set_baudrate(port_.get(), static_cast<int>(baud)) != SP_OK) return false;
    settings_.baud = baud;
    return true;
  }

  Duration byte_time() const override { return (port_ ? settings_.byte_time() : 0s) + settings_.byte_gap; }

 private:
  Port port_;  ///< none for a pty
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

  sp_port* found = nullptr;
  if (real.parent_path() == "/dev/pts" || sp_get_port_by_name(real.c_str(), &found) != SP_OK) {
    return std::make_unique<SerialStream>(clock, path, open_pty(path, real), nullptr, settings);
  }
  Port port(found);
  // Before opening, which would change the other program's settings and may reset the board.
  if (const auto user = other_user_of(real)) fail_in_use(path, user);
  if (sp_open(found, SP_MODE_READ_WRITE) != SP_OK) fail_to_open(path, errno == EWOULDBLOCK ? EBUSY : errno);
  int fd = -1;
  sp_get_port_handle(found, &fd);
  lock(fd, path, real);
  configure(found, path, settings);
  ask_for_low_latency(fd);

  // libserialport leaves VMIN at 0, with which a read of nothing looks like the end of the file.
  termios mode{};
  if (::tcgetattr(fd, &mode) == 0) {
    mode.c_cc[VMIN] = 1;
    ::tcsetattr(fd, TCSANOW, &mode);
  }
  return std::make_unique<SerialStream>(clock, path, Descriptor(::fcntl(fd, F_DUPFD_CLOEXEC, 0)),
                                        std::move(port), settings);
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
