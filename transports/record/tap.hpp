// Records one board's traffic, by wrapping the link that carries it.
#pragma once

#include "transports/can/bus.hpp"

namespace feeler {

class PcapngWriter;

/// Without a file, each call returns the link as it is.
struct Tap {
  std::shared_ptr<PcapngWriter> file;
  std::string board;  ///< names the capture's interface

  /// Bytes with their direction, and changes of the control lines, as RTAC Serial packets.
  std::unique_ptr<Stream> serial(std::unique_ptr<Stream> stream) const;
  /// Bytes inside made-up IPv4 and TCP headers, as a connection to `port`.
  std::unique_ptr<Stream> tcp(std::unique_ptr<Stream> stream, std::uint16_t port) const;
  /// Frames, as SocketCAN packets.
  std::unique_ptr<CanBus> can(std::unique_ptr<CanBus> bus) const;
  /// serial() for a stream. Any other link is left alone: it is tapped where it is built.
  std::unique_ptr<Link> if_stream(std::unique_ptr<Link> link) const;
};

}  // namespace feeler
