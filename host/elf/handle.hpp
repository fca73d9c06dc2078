// An ELF file as libelf and libdw hold it. Only this folder includes their headers.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include <memory>
#include <vector>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace feeler {

class ElfHandle {
 public:
  /// Throws UsageError, with `remedy` if the file cannot be read.
  ElfHandle(const Path& path, const std::string& remedy);

  Elf* elf() const { return elf_.get(); }
  /// Null without debug information.
  Dwarf* dwarf() const { return dwarf_.get(); }
  const GElf_Ehdr& header() const { return header_; }
  std::vector<Dwarf_Die> units() const;

 private:
  Descriptor file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  GElf_Ehdr header_{};
};

/// The path of a file that a compilation unit names.
std::string source_path(Dwarf_Die& unit, const char* file);

}  // namespace feeler
