// Inputs that a board file forbids, whatever the dialect.
#pragma once

#include "host/device/pattern.hpp"

namespace feeler {

/// The functions that add to it throw UsageError.
class DenyList {
 public:
  /// Denies inputs in which the pattern matches anywhere.
  void add_pattern(const std::string& text);
  /// Denies inputs that start with these bytes, such as "31 ?? FF 00", where ?? is any byte.
  void add_hex(const std::string& text);
  /// Denies lines in which a shell might see this command: in any case, abbreviated, with a suffix
  /// after a dot, broken up by quotes or backslashes, or built by $ or `.
  void add_command(const std::string& name);

  bool empty() const { return patterns_.empty() && commands_.empty(); }
  bool denies(ByteView input) const;

 private:
  bool names_command(ByteView line) const;

  Patterns patterns_;
  std::vector<std::string> commands_;
};

}  // namespace feeler
