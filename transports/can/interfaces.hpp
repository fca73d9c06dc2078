// The CAN interfaces that the kernel knows.
#pragma once

#include <vector>

#include "base/files.hpp"

namespace feeler {

struct CanInterface {
  std::string name;
  std::string driver;  ///< empty for a virtual one
  bool up = false;
  bool fd = false;
};

/// Sorted by name.
std::vector<CanInterface> list_can_interfaces(const Path& folder = "/sys/class/net");

}  // namespace feeler
