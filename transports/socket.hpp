// TCP and unix sockets.
#pragma once

#include "base/descriptor.hpp"
#include "base/real_clock.hpp"
#include "transports/link.hpp"

namespace feeler {

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  /// Reads "host:port" or "[::1]:port". Without a port, `default_port` serves if it is not zero.
  /// Throws UsageError.
  static Endpoint parse(std::string_view text, std::uint16_t default_port = 0);
  std::string text() const;
};

std::unique_ptr<Stream> connect_tcp(RealClock& clock, const Endpoint& endpoint);
std::unique_ptr<Stream> connect_unix(RealClock& clock, const std::string& path);

class TcpListener {
 public:
  /// Port 0 takes any free one.
  TcpListener(RealClock& clock, const Endpoint& endpoint);

  const Endpoint& endpoint() const { return endpoint_; }
  /// Nothing at the deadline.
  std::unique_ptr<Stream> accept(Time deadline);

 private:
  RealClock& clock_;
  Endpoint endpoint_;
  Descriptor socket_;
};

}  // namespace feeler
