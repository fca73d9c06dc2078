#include "host/campaign/firmware_search.hpp"

#include <fmt/core.h>

namespace feeler {

std::string FirmwareSearch::suffix() const {
  return is_main ? "" : fmt::format("-{:08x}", static_cast<std::uint32_t>(stable_hash(identity)));
}

std::string describe_firmware(const std::string& identity) {
  return identity.empty() ? "a firmware with no name" : "the firmware " + quote(identity);
}

}  // namespace feeler
