// Adds what a link has noticed to an error from the layers above it.
#pragma once

#include "base/error.hpp"
#include "transports/link.hpp"

namespace feeler {

inline LinkError diagnosed(const LinkError& error, const Link& link) {
  const std::string diagnosis = link.diagnosis(), text = error.what();
  return diagnosis.empty() || text.ends_with(diagnosis) ? error : LinkError(text + ". " + diagnosis, "");
}

}  // namespace feeler
