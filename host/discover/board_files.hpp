// The board file for an ECU that was found.
#pragma once

#include "host/discover/discovery.hpp"
#include "host/formats/settings.hpp"

namespace feeler {

/// All the settings of `bus`, with the ECU's addresses and protocol. Files that they name in `old_folder` get
/// absolute paths; it is empty if the new file will stand there too.
std::string board_file_for(const FoundEcu& ecu, const Settings& bus, const Path& old_folder);

}  // namespace feeler
