// The [checksum] and [length] tables of a board file.
#pragma once

#include "host/core/framing.hpp"
#include "host/formats/settings.hpp"

namespace feeler {

/// Nothing if the file has neither table, and empty for kind = "none". Throws UsageError.
std::optional<Framing> read_framing(const Settings& root);

}  // namespace feeler
