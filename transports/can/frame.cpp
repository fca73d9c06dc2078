#include "transports/can/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace feeler {
namespace {

constexpr std::array<std::size_t, 16> sizes{0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 20, 24, 32, 48, 64};

}  // namespace

std::string CanId::text() const { return fmt::format("{:0{}X}", value, extended ? 8 : 3); }

std::size_t size_of_length_code(unsigned code) { return sizes[code & 0xF]; }

unsigned length_code_for(std::size_t size) {
  return static_cast<unsigned>(std::ranges::lower_bound(sizes, std::min(size, fd_frame_size)) -
                               sizes.begin());
}

}  // namespace feeler
