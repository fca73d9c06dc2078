#include "host/elf/handle.hpp"

#include <dwarf.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace feeler {

ElfHandle::ElfHandle(const Path& path, const std::string& remedy)
    : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!file_)
    throw UsageError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)), remedy);
  elf_version(EV_CURRENT);
  // Read whole, since the user may rebuild the file while a campaign runs.
  elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
  if (!elf_ || elf_cntl(elf_.get(), ELF_C_FDREAD) != 0 || gelf_getehdr(elf_.get(), &header_) == nullptr) {
    throw UsageError(fmt::format("{} is not an ELF file", path.string()),
                     "give the linker's output, not a .bin or .hex made from it");
  }
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
}

std::vector<Dwarf_Die> ElfHandle::units() const {
  std::vector<Dwarf_Die> all;
  Dwarf_Die unit;
  for (Dwarf_CU* at = nullptr;
       dwarf_ && dwarf_get_units(dwarf(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;)
    all.push_back(unit);
  return all;
}

std::string source_path(Dwarf_Die& unit, const char* file) {
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  // With a relative build folder, as -ffile-prefix-map makes, the name may have it already.
  return (Path(folder != nullptr && *folder == '/' ? folder : "") / file).lexically_normal();
}

}  // namespace feeler
