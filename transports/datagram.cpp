#include "transports/datagram.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace feeler {

std::vector<Datagram> ask_by_udp(RealClock& clock, const Endpoint& endpoint, ByteView question,
                                 Duration wait) {
  constexpr std::size_t most_answers = 256;
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int error =
          ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found)) {
    throw LinkError(fmt::format("cannot find the host {}: {}", quote(endpoint.host), ::gai_strerror(error)),
                    "check its name");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, ::freeaddrinfo);
  const Descriptor socket(::socket(address->ai_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_BROADCAST, &on, sizeof on);
  if (::sendto(socket.get(), question.data(), question.size(), 0, address->ai_addr, address->ai_addrlen) <
      0) {
    throw LinkError(fmt::format("cannot send to {}: {}", endpoint.text(), std::strerror(errno)),
                    "check the address, and that this machine is on its network");
  }

  std::vector<Datagram> answers;
  const Time deadline = clock.now() + wait;
  while (answers.size() < most_answers && clock.now() < deadline &&
         clock.wait_readable(socket.get(), deadline)) {
    std::array<char, 1500> content{};
    std::array<char, NI_MAXHOST> host{};
    sockaddr_storage from{};
    auto* const sender = reinterpret_cast<sockaddr*>(&from);
    socklen_t sender_size = sizeof from;
    const ssize_t size = ::recvfrom(socket.get(), content.data(), content.size(), 0, sender, &sender_size);
    if (size >= 0 &&
        ::getnameinfo(sender, sender_size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0)
      answers.push_back({host.data(), Bytes(content.data(), size)});
  }
  return answers;
}

}  // namespace feeler
