// Turns code addresses into functions, files and lines, with a firmware's ELF files.
#pragma once

#include <memory>
#include <vector>

#include "base/files.hpp"
#include "host/core/code_place.hpp"

namespace feeler {

/// Says what a fault's status register is. Stored by number.
enum class Machine : std::uint8_t { other, cortex_m, risc_v, host_process };

class Symbols {
 public:
  Symbols();
  Symbols(Symbols&&) noexcept;
  Symbols& operator=(Symbols&&) noexcept;
  ~Symbols();

  /// Throws UsageError. Only this file is read: debug information is not looked for elsewhere.
  void add(const Path& elf);

  /// Of the first file.
  Machine machine() const;
  /// Nothing for an address outside every function. A shared object's count from its start.
  std::optional<CodePlace> find(std::uint32_t address) const;

 private:
  class Image;
  std::vector<std::unique_ptr<Image>> images_;
};

}  // namespace feeler
