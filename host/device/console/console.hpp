// The console dialect: text shells, AT commands and bootloaders. Each input is typed as one line,
// and patterns turn the reply into a verdict. It needs a Stream.
#pragma once

#include "host/device/console/reply_text.hpp"
#include "host/device/dialect.hpp"
#include "host/device/guard/deny_list.hpp"

namespace feeler {

/// Patterns see the text of a Screen.
struct ConsoleConfig {
  Bytes line_ending = "\r";
  Bytes interrupt = "\x03";  ///< abandons a half-typed line or a running command
  Bytes probe;               ///< a harmless line that brings the prompt back
  Sequence setup;            ///< lines to type after each boot
  std::size_t max_line = 128;
  std::optional<bool> echo;  ///< found out if not set
  /// Whether inputs may hold control characters and bytes above 0x7E. A console edits its line by
  /// them, so no deny-list can tell what would run.
  bool binary = false;
  bool carries_values = false;  ///< from replies into later lines

  std::optional<Pattern> prompt;        ///< ends a reply. Learned if not set
  std::optional<Pattern> continuation;  ///< the prompt that asks for the rest of a command
  Patterns complete, incomplete, incorrect, blocked;
  Patterns crash;   ///< a first group, if any, is the PC in hex
  Patterns banner;  ///< printed only while booting
  Patterns ignore;  ///< lines that the device prints of its own accord
  OffsetRule offset;

  DenyList denied;

  /// The guard: whether this input may be typed.
  bool allows(ByteView input) const;
};

std::unique_ptr<Dialect> make_console_dialect(const DialectServices& services, ConsoleConfig config);

}  // namespace feeler
