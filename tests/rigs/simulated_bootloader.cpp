#include "tests/rigs/simulated_bootloader.hpp"

// The adapter's functions, which the build renames.
extern "C" {
feeler_verdict bootloader_target(const std::uint8_t* data, std::size_t size);
void bootloader_reset();
std::size_t bootloader_last_reply(std::uint8_t* bytes, std::size_t capacity);
}

namespace feeler::test {
namespace {

SimulatedBoard* bootloader_board = nullptr;

}  // namespace

extern "C" void bootloader_trap(int bug) { bootloader_board->crash(bug * bootloader_bug_spacing); }

SimulatedTarget simulated_bootloader() {
  return {.run =
              [](SimulatedBoard& board, const std::uint8_t* data, std::size_t size) {
                bootloader_board = &board;
                return bootloader_target(data, size);
              },
          .reset = bootloader_reset,
          .stateful = true,
          .setup_size = 1024,
          .reply = bootloader_last_reply};
}

}  // namespace feeler::test
