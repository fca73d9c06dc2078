// Finds an ECU's security levels, and samples their seeds. It never sends a key.
#pragma once

#include "host/scan/scanned_ecu.hpp"

namespace feeler {

/// Tries the levels that the guard allows in each session, and adds them to the map.
std::vector<SeedSamples> scan_security(ScannedEcu& ecu, DiagnosticMap& map,
                                       const std::function<void(const std::string&)>& note);

}  // namespace feeler
