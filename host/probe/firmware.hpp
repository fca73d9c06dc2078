// The code that the device holds, as far as its ELF files and the board file describe it.
#pragma once

#include "host/probe/settings.hpp"

namespace feeler {

class Firmware {
 public:
  /// Throws UsageError.
  explicit Firmware(const ProbeSettings& settings);

  Isa isa() const { return isa_; }
  /// There may be none.
  const std::vector<ElfFile>& files() const { return files_; }

  /// From the board file, or else from the first file that has it. Throws UsageError if several static
  /// symbols have this name.
  std::optional<ElfSymbol> find(const std::string& name) const;
  /// As find(), for a name that the board file gives under `key`. Throws UsageError if there is none.
  ElfSymbol require(const std::string& name, const std::string& key) const;
  std::uint32_t address_of(const Location& location, const std::string& key) const;
  /// The remedy for a name that find() does not know.
  std::string advice_for(const std::string& name) const;
  const ElfSymbol* object_at(std::uint32_t address) const;

  /// Throws UsageError if the firmware uses any of this RAM, or if it cannot be RAM.
  void check_free(Span ram) const;
  std::uint64_t hash() const;

 private:
  std::vector<ElfFile> files_;
  std::map<std::string, std::uint32_t> given_;
  Isa isa_ = Isa::thumb;
};

}  // namespace feeler
