// The virtual board's firmware: the real shim around the target, in a forked process.
#pragma once

#include <array>
#include <atomic>

#include "feeler/shim.h"
#include "host/serve/options.hpp"

namespace feeler {

/// Shared with the parent, so it outlives the process as no-init RAM outlives a reset.
struct SharedRam {
  feeler_record record{};
  std::atomic<bool> booted = false;
  /// Rises before and after each poll and by two for each input, so it is odd while there is work.
  std::atomic<std::uint64_t> heartbeat = 0;
  std::array<char, 512> load_error{};
};

/// Call it straight after fork(). Frames go through `link`, and what the target prints to `output`.
[[noreturn]] void run_firmware(const ServeOptions& options, SharedRam& shared, int link, int output) noexcept;

}  // namespace feeler
