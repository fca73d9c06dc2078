// Runs cases on a stateful shim: before each candidate, the device resets its target and runs the set-up.
#pragma once

#include "host/device/dialect.hpp"

namespace feeler::shim {

/// Wraps the shim dialect. For a shim that is not stateful, it passes everything through.
std::unique_ptr<Dialect> with_cases(const DialectServices& services, std::unique_ptr<Dialect> shim);

}  // namespace feeler::shim
