// Whether a campaign's folder lies where SQLite can keep its database safe.
#pragma once

#include <optional>

#include "base/files.hpp"

namespace feeler {

/// A warning, if the folder is on a network file system, or would be once it is made.
std::optional<std::string> network_folder_warning(const Path& folder);

}  // namespace feeler
