#include "transports/socket.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/words.hpp"
#include "transports/descriptor_stream.hpp"
#include "transports/rfc2217/telnet.hpp"

namespace feeler {
namespace {

constexpr Duration connect_timeout = 5s;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(const Endpoint& endpoint) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error =
      ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  if (error != 0) {
    throw LinkError(fmt::format("cannot find the host {}: {}", quote(endpoint.host), ::gai_strerror(error)),
                    "check its name");
  }
  return {found, ::freeaddrinfo};
}

Descriptor make_socket(int family) {
  return Descriptor(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void enable(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

/// Returns an errno value, or 0.
int connect_socket(RealClock& clock, const Descriptor& socket, const sockaddr* address, socklen_t size) {
  if (::connect(socket.get(), address, size) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!clock.wait_writable(socket.get(), clock.now() + connect_timeout)) return ETIMEDOUT;
  int error = 0;
  socklen_t error_size = sizeof error;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &error_size);
  return error;
}

/// Waiting to fill a segment would cost 40 ms on each round trip.
Descriptor without_delay(Descriptor socket) {
  enable(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

/// Remembers a server's first words, which show what kind of server it is, or why it hung up.
class TcpClient final : public DescriptorStream {
 public:
  using DescriptorStream::DescriptorStream;

  void write(ByteView bytes) override {
    try {
      DescriptorStream::write(bytes);
    } catch (const LinkError&) {
      // A server that refuses us has said why before it closed the connection.
      while (greeting_.size() <= longest_greeting && !read(Time{}).empty()) {
      }
      throw;
    }
  }

  Bytes read(Time deadline) override {
    try {
      Bytes bytes = DescriptorStream::read(deadline);
      if (greeting_.size() <= longest_greeting) greeting_ += bytes;
      // A server without TCP_NODELAY holds back the rest of a reply until its start has been acknowledged.
      const int on = 1;
      ::setsockopt(fd(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
      return bytes;
    } catch (const LinkError& error) {
      const Bytes words = is_telnet() ? telnet::Decoder().feed(greeting_).data : greeting_;
      const auto is_text = [](unsigned char c) { return std::isprint(c) != 0 || std::isspace(c) != 0; };
      if (words.empty() || greeting_.size() > longest_greeting || !std::ranges::all_of(words, is_text)) throw;
      throw LinkError(fmt::format("{} said {} and hung up", name(), quote(words, longest_greeting)),
                      error.what());
    }
  }

  std::string diagnosis() const override {
    if (!is_telnet()) return {};
    return fmt::format(
        "The server began with telnet negotiation ({}), and telnet changes some bytes: write rfc2217:// in "
        "place of tcp://, or make the server's port a raw one",
        to_hex(greeting_.substr(0, 6), " "));
  }

 private:
  static constexpr std::size_t longest_greeting = 256;

  bool is_telnet() const {
    return greeting_.size() >= 3 && byte_at(greeting_, 0) == 0xFF && byte_at(greeting_, 1) >= telnet::will &&
           byte_at(greeting_, 1) <= telnet::dont;
  }

  Bytes greeting_;
};

}  // namespace

Endpoint Endpoint::parse(std::string_view text, std::uint16_t default_port) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto port = colon != std::string_view::npos ? parse_integer(text.substr(colon + 1))
                    : default_port != 0             ? std::optional<std::int64_t>(default_port)
                                                    : std::nullopt;
  if (host.empty() || !port || *port < 0 || *port > UINT16_MAX) {
    throw UsageError(fmt::format("{} is not a host and a port", quote(text)), "write it like 127.0.0.1:4000");
  }
  return {std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::unique_ptr<Stream> connect_tcp(RealClock& clock, const Endpoint& endpoint) {
  int error = 0;
  const Addresses addresses = resolve(endpoint);
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Descriptor socket = make_socket(address->ai_family);
    error = connect_socket(clock, socket, address->ai_addr, address->ai_addrlen);
    if (error == 0)
      return std::make_unique<TcpClient>(clock, endpoint.text(), without_delay(std::move(socket)));
  }
  throw LinkError(fmt::format("cannot connect to {}: {}", endpoint.text(), std::strerror(error)),
                  "check the address, and that the device or its server is running");
}

std::unique_ptr<Stream> connect_unix(RealClock& clock, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    throw UsageError(fmt::format("the socket path {} is too long", path),
                     fmt::format("keep it under {} bytes", sizeof address.sun_path));
  }
  path.copy(address.sun_path, path.size());
  Descriptor socket = make_socket(AF_UNIX);
  if (const int error =
          connect_socket(clock, socket, reinterpret_cast<sockaddr*>(&address), sizeof address)) {
    throw LinkError(fmt::format("cannot connect to {}: {}", path, std::strerror(error)),
                    "check the path, and that the emulator or server is running");
  }
  return std::make_unique<DescriptorStream>(clock, path, std::move(socket));
}

TcpListener::TcpListener(RealClock& clock, const Endpoint& endpoint) : clock_(clock), endpoint_(endpoint) {
  const Addresses address = resolve(endpoint);
  socket_ = make_socket(address->ai_family);
  enable(socket_, SOL_SOCKET, SO_REUSEADDR);
  if (::bind(socket_.get(), address->ai_addr, address->ai_addrlen) != 0 || ::listen(socket_.get(), 8) != 0) {
    throw LinkError(fmt::format("cannot listen on {}: {}", endpoint.text(), std::strerror(errno)),
                    "choose another port, or an address of this machine");
  }
  sockaddr_in6 bound{};  // the port lies at the same place for IPv4
  socklen_t size = sizeof bound;
  ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  endpoint_.port = ntohs(bound.sin6_port);
}

std::unique_ptr<Stream> TcpListener::accept(Time deadline) {
  while (clock_.wait_readable(socket_.get(), deadline)) {
    Descriptor peer(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!peer) continue;
    return std::make_unique<DescriptorStream>(clock_, "a client of " + endpoint_.text(),
                                              without_delay(std::move(peer)));
  }
  return nullptr;
}

}  // namespace feeler
