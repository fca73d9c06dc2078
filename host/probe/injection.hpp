// Compiles the adapter and the shim, and links them against the firmware, to run in its spare RAM.
#pragma once

#include "base/real_clock.hpp"
#include "host/probe/firmware.hpp"

namespace feeler {

class Injection {
 public:
  /// Throws UsageError.
  Injection(RealClock& clock, const Firmware& firmware, const ProbeSettings& settings);

  const ElfFile& elf() const { return *elf_; }
  /// Of a symbol in firmware-shim/.
  std::uint32_t address_of(std::string_view name) const { return elf_->named(name).at(0)->span.start; }
  Span code() const { return code_; }
  /// What the code and the data leave between them.
  Span spare() const { return spare_; }
  /// Whether this source file is feeler's, and not the user's.
  bool is_own_source(const std::string& file) const { return file.starts_with(folder_.path().native()); }

 private:
  TemporaryFolder folder_;
  std::optional<ElfFile> elf_;
  Span code_, spare_;
};

}  // namespace feeler
