#include "host/store/file_system.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <cstdint>

#include "base/printable.hpp"

namespace feeler {
namespace {

const char* network_file_system_of(std::uint32_t magic) {
  constexpr std::uint32_t cifs = 0xFF534D42, smb2 = 0xFE534D42;  // in linux/magic.h only since 5.17
  if (magic == NFS_SUPER_MAGIC) return "NFS";
  return magic == cifs || magic == smb2 || magic == SMB_SUPER_MAGIC ? "SMB" : nullptr;
}

}  // namespace

std::optional<std::string> network_folder_warning(const Path& folder) {
  struct statfs found{};
  Path existing = std::filesystem::absolute(folder);
  while (::statfs(existing.c_str(), &found) != 0 && existing.has_relative_path())
    existing = existing.parent_path();
  const char* name = network_file_system_of(static_cast<std::uint32_t>(found.f_type));
  if (name == nullptr) return std::nullopt;
  return fmt::format(
      "warning: {} is on {}, where opening the campaign from a second machine, even for a report, can damage "
      "its database; prefer a local disk, and join hosts with --share",
      printable_name(folder.native()), name);
}

}  // namespace feeler
