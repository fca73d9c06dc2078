// What a board file says about a debug probe. docs/probe.md describes each key.
#pragma once

#include <map>
#include <variant>

#include "base/time.hpp"
#include "base/words.hpp"
#include "host/elf/elf_file.hpp"

namespace feeler {

/// An address, or the name of a symbol.
using Location = std::variant<std::uint32_t, std::string>;

struct InjectSettings {
  std::vector<Path> sources;
  Span ram;
  CommandLine compiler, flags;
  std::string cpu;
  std::map<std::string, std::uint32_t> symbols;

  /// The firmware runs to this point, or for this long.
  std::optional<Location> start;
  std::optional<Duration> start_after;
  bool own_stack = false, interrupts = false;
  std::optional<bool> cycles;
  std::string watchdog_function;
  std::optional<std::pair<std::uint32_t, std::uint32_t>> watchdog_write;  ///< an address and a value

  std::size_t max_input = 256;
  bool nul_terminate = false, stateful = false;
  std::vector<std::string> guarded, watched;
};

struct ProbeSettings {
  Path folder;  ///< of the board file
  std::vector<Path> elf;
  /// Without it, the firmware holds the shim and a mailbox.
  std::optional<InjectSettings> inject;
  Location mailbox = "feeler_mailbox";
  std::optional<bool> access_while_running;
  std::optional<std::size_t> breakpoints;
  std::optional<std::vector<std::string>> panics;
  /// The server's commands that reset the chip and halt it. An empty list leaves it running as it is.
  std::optional<std::vector<std::string>> reset_commands;
  bool verify = true;
  Duration boot_time = 10s;

  bool can_reset() const { return !reset_commands || !reset_commands->empty(); }
};

}  // namespace feeler
