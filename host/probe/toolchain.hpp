// The compiler command that builds code for a firmware's CPU and ABI.
#pragma once

#include "host/probe/firmware.hpp"

namespace feeler {

struct Toolchain {
  CommandLine compiler;  ///< with the options that choose the CPU
  CommandLine link_options;
};

/// Throws UsageError.
Toolchain choose_toolchain(const Firmware& firmware, const InjectSettings& settings);

}  // namespace feeler
