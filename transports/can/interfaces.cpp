#include "transports/can/interfaces.hpp"

#include <linux/can.h>
#include <net/if.h>
#include <net/if_arp.h>

#include <algorithm>
#include <fstream>

#include "base/words.hpp"

namespace feeler {
namespace {

std::int64_t read_number(const Path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return parse_integer(word).value_or(0);
}

}  // namespace

std::vector<CanInterface> list_can_interfaces(const Path& folder) {
  std::vector<CanInterface> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const Path& path = entry.path();
    if (read_number(path / "type") != ARPHRD_CAN) continue;
    found.push_back({.name = path.filename(),
                     .driver = std::filesystem::read_symlink(path / "device/driver", ignored).filename(),
                     .up = (read_number(path / "flags") & IFF_UP) != 0,
                     .fd = read_number(path / "mtu") > static_cast<std::int64_t>(CAN_MTU)});
  }
  std::ranges::sort(found, {}, &CanInterface::name);
  return found;
}

}  // namespace feeler
