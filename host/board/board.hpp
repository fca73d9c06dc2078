// Turns a board file or a URL into all that is needed to drive the board. Nothing is opened or
// started until a Device connects.
#pragma once

#include "base/files.hpp"
#include "base/real_clock.hpp"
#include "host/device/device.hpp"
#include "host/formats/corpus/corpus.hpp"

namespace feeler {

class PcapngWriter;
class DebugProbe;
class Settings;
struct BoardDraft;
struct Bus;

/// A dialect: one row of dialects().
struct DialectKind {
  std::string name;
  /// Called once board.device.open_link is set, which it may wrap.
  DialectMaker (*read)(BoardDraft& draft);
  /// The user's adapter or patterns give the verdicts, and not the protocol.
  bool has_adapter = false;
  /// The user's own code gives them, so `check` fails on a flaw in them.
  bool strict_verdicts = false;
  /// Printed with such a flaw.
  std::string verdict_help;
  /// See DeviceConfig::carries_state.
  bool carries_state = false;
};

/// From the command line. These outrank the board file.
struct BoardOptions {
  std::string dialect;
  std::optional<Duration> timeout;
  std::shared_ptr<PcapngWriter> recording;  ///< of all boards; null for none
  bool needs_no_address = false;            ///< only the board's bus will be used
};

struct Board {
  /// What names this board in a command, from any folder: the URL, or the file's absolute path.
  std::string spec;
  DialectKind dialect;
  /// The flags that a command needs, besides `spec`, to drive the board in the same way.
  std::vector<std::string> flags;
  /// Firmware images, for turning addresses into names.
  std::vector<Path> elf;
  /// Which messages in a bus log are requests to this board, as far as its link says.
  LogAddresses log_addresses;
  /// What the guard allows and denies, for a dry run.
  std::vector<std::string> guard_lines;
  std::shared_ptr<DebugProbe> probe;  ///< null unless the link is a debug probe
  DeviceConfig device;
  std::shared_ptr<const Bus> bus;  ///< null unless the link is one to ECUs
};

/// Throws UsageError.
Board load_board(RealClock& clock, const std::string& spec, const BoardOptions& options = {});
/// As load_board(), but `spec` may also be a rack file. FILE#NAME is one board of a rack.
std::vector<Board> load_boards(RealClock& clock, const std::string& spec, const BoardOptions& options = {});
/// The boards of every spec, with names that differ. They must all speak one dialect.
std::vector<Board> load_rack(RealClock& clock, const std::vector<std::string>& specs,
                             const BoardOptions& options = {});

/// As written: those of a board file, or a URL as [link]'s. Throws UsageError.
Settings read_settings(const std::string& spec);

std::vector<std::string> dialect_names();

}  // namespace feeler
