#include "transports/descriptor_stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/error.hpp"

namespace feeler {
namespace {

constexpr Duration longest_stall = 5s;

void make_non_blocking(const Descriptor& descriptor) {
  if (descriptor) ::fcntl(descriptor.get(), F_SETFL, ::fcntl(descriptor.get(), F_GETFL) | O_NONBLOCK);
}

}  // namespace

DescriptorStream::DescriptorStream(RealClock& clock, std::string name, Descriptor both, Descriptor output)
    : clock_(clock), name_(std::move(name)), input_(std::move(both)), output_(std::move(output)) {
  make_non_blocking(input_);
  make_non_blocking(output_);
  // A peer that has gone must give an error, not end the program.
  std::signal(SIGPIPE, SIG_IGN);
}

void DescriptorStream::write(ByteView bytes) {
  const int to = output_ ? output_.get() : input_.get();
  while (!bytes.empty()) {
    const ssize_t count = ::write(to, bytes.data(), bytes.size());
    if (count >= 0) {
      stats_.sent += static_cast<std::size_t>(count);
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      if (!clock_.wait_writable(to, clock_.now() + longest_stall)) broken("it takes no more bytes");
    } else if (errno != EINTR) {
      broken(std::strerror(errno));
    }
  }
}

Bytes DescriptorStream::read(Time deadline) {
  std::array<char, 4096> block;
  for (;;) {
    // Waiting first gives other tasks their turn, even if the peer never pauses.
    const bool ready = clock_.wait_readable(input_.get(), deadline);
    const ssize_t count = ::read(input_.get(), block.data(), block.size());
    if (count > 0) {
      stats_.received += static_cast<std::size_t>(count);
      return {block.data(), static_cast<std::size_t>(count)};
    }
    if (count == 0) broken("the other end closed it");
    if (errno != EAGAIN && errno != EINTR)
      broken(errno == EIO ? "the other end is gone" : std::strerror(errno));
    if (!ready) return {};
  }
}

void DescriptorStream::broken(std::string_view cause) const {
  throw LinkError(fmt::format("the link to {} broke: {}", name_, cause),
                  "check that the device is running and connected");
}

}  // namespace feeler
