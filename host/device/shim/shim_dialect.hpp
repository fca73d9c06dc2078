// The dialect of the firmware shim: sweeps, with several requests in flight. It needs a Stream.
#pragma once

#include "host/device/dialect.hpp"

namespace feeler {

struct ShimOptions {
  /// False sends one whole input per round trip, as to a device that has no sweep.
  bool sweeps = true;
};

std::unique_ptr<Dialect> make_shim_dialect(const DialectServices& services, ShimOptions options = {});

}  // namespace feeler
