// Serial ports and ptys.
#pragma once

#include <vector>

#include "base/real_clock.hpp"
#include "transports/link.hpp"

namespace feeler {

struct SerialSettings {
  enum class Parity { none, even, odd };

  unsigned baud = 115200;
  unsigned data_bits = 8;
  Parity parity = Parity::none;
  unsigned stop_bits = 1;
  bool rts_cts = false;
  /// The state of each line once the port is open. Some boards sit in reset while one is asserted.
  std::optional<bool> dtr, rts;
  /// A pause after each byte, for UARTs that drop characters.
  Duration byte_gap{};

  Duration byte_time() const;
};

/// Opens and locks a port. `path` may be a symbolic link.
std::unique_ptr<Stream> open_serial(RealClock& clock, const std::string& path,
                                    const SerialSettings& settings);

struct SerialPortInfo {
  std::string path;
  std::string stable_path;  ///< under /dev/serial/by-id, where there is one
  std::string description;
  std::string usb_id;  ///< "0403:6001"
  std::string usb_serial;
};

std::vector<SerialPortInfo> list_serial_ports();

/// The path of the one port with this USB serial number. Throws LinkError.
std::string find_usb_port(const std::vector<SerialPortInfo>& ports, const std::string& serial_number);

}  // namespace feeler
