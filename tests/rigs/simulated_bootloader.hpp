// The bootloader of boards/bootloader, with its own adapter, as the target of a simulated board.
#pragma once

#include "tests/sim/simulated_board.hpp"

namespace feeler::test {

/// Bug n of its README crashes at the address n * bootloader_bug_spacing. There is one bootloader in a
/// process.
inline constexpr std::uint32_t bootloader_bug_spacing = 0x1000;
SimulatedTarget simulated_bootloader();

}  // namespace feeler::test
