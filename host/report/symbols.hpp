// Turns code addresses into functions, files and lines, with a firmware's ELF files.
#pragma once

#include <memory>
#include <vector>

#include "base/files.hpp"

namespace feeler {

/// Names come from a file: show them with printable_name().
struct CodePlace {
  std::string function;
  std::string inlined_in;  ///< the function whose code holds it, if that is another
  std::string file;        ///< empty without debug information
  unsigned line = 0;       ///< zero if unknown

  bool operator==(const CodePlace&) const = default;
};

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
