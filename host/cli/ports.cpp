// feeler ports: the serial and CAN ports of this PC, as URLs to paste.
#include <fmt/core.h>
#include <unistd.h>

#include "base/words.hpp"
#include "host/cli/commands.hpp"
#include "transports/can/interfaces.hpp"
#include "transports/serial.hpp"

namespace feeler {
namespace {

/// A USB device chooses its own description and serial number.
void print_port(const SerialPortInfo& port) {
  const std::string& path = port.stable_path.empty() ? port.path : port.stable_path;
  std::string facts = escape(port.path);
  if (!port.description.empty()) facts += ", " + escape(port.description);
  if (!port.usb_id.empty()) facts += ", USB " + port.usb_id;
  if (!port.usb_serial.empty()) facts += ", serial number " + escape(port.usb_serial);
  if (::access(port.path.c_str(), R_OK | W_OK) != 0) facts += "; no permission: join the dialout group";
  fmt::print("serial:{}\n    {}\n", escape(path), facts);
}

void print_interface(const CanInterface& bus) {
  const std::string name = escape(bus.name);
  fmt::print("can:{}\n    {}{}, {}\n", name, bus.fd ? "CAN FD" : "CAN",
             bus.driver.empty() ? "" : ", " + escape(bus.driver),
             bus.up ? "up"
                    : fmt::format("down: ip link set {} up{}", name,
                                  bus.driver.empty() ? "" : " type can bitrate 500000"));
}

ExitStatus list_ports(RealClock& /*clock*/) {
  const auto ports = list_serial_ports();
  const auto buses = list_can_interfaces();
  for (const SerialPortInfo& port : ports) print_port(port);
  for (const CanInterface& bus : buses) print_interface(bus);
  if (ports.empty() && buses.empty()) {
    fmt::print(
        "No serial or CAN ports. Plug the board in and see what dmesg says; a container needs --device.\n");
  }
  return ExitStatus::nothing_found;
}

}  // namespace

Command ports_command() {
  return {.name = "ports", .summary = "List serial and CAN ports, with stable names", .run = list_ports};
}

}  // namespace feeler
