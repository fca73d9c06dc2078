// What an ECU says about itself, with requests that only read: its firmware, and its trouble codes.
#pragma once

#include <set>

#include "host/device/diagnostic/tester.hpp"

namespace feeler {

struct EcuIdentity {
  std::string firmware;  ///< its part and software numbers
  Bytes vin;
};

EcuIdentity read_identity(const DiagnosticConfig& config, Tester& tester);

/// As in "P0103-00". Nothing if the ECU does not say.
std::optional<std::set<std::string>> read_trouble_codes(const DiagnosticConfig& config, Tester& tester);

}  // namespace feeler
