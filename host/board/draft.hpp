// A board while it is being read. Each kind of link, dialect and reset reads its own settings.
#pragma once

#include "host/board/board.hpp"
#include "host/board/emulator.hpp"
#include "host/device/guard/deny_list.hpp"
#include "host/formats/settings.hpp"
#include "transports/record/tap.hpp"

namespace feeler {

/// A kind of link: one row of schemes().
struct Scheme {
  std::string name;
  /// Empty if the user must choose.
  std::string default_dialect;
  LinkOpener (*read)(BoardDraft& draft);
  /// The address is a program, which each opening starts. It has no query, terminal or other user.
  bool is_command = false;
  /// The address is a path, unless it is "usb=" and a serial number.
  bool is_path = false;
  /// Nothing else keeps a second feeler off it, as a serial port's own lock does.
  bool needs_lock = false;
};

struct BoardDraft {
  RealClock& clock;
  Settings root;
  /// The [link] table, with the URL's query added.
  Settings link;
  /// Of the board file, where relative paths start and commands run. Empty for a URL.
  Path folder;
  Scheme scheme;
  /// The URL without its scheme, its "//" and its query.
  std::string address;
  /// Never null; it may have nothing to start.
  std::shared_ptr<Emulator> emulator;
  /// A link that is not a stream passes its lowest layer through this.
  Tap tap;
  Board board;
  DenyList denied;

  /// Gives the address as a path when the link is opened, by which time {pty} is known.
  std::function<std::string()> late_path() const;
};

const std::vector<Scheme>& schemes();
const std::vector<DialectKind>& dialects();

/// If the command is `feeler serve`, its shared object is the board's firmware image.
void add_served_target(BoardDraft& draft, const CommandLine& command);

/// Reads [reset].
void read_reset(BoardDraft& draft);
/// Reads [power], [flash] and [recovery], after [reset].
void read_recovery(BoardDraft& draft);

/// A command ran out of time, so nobody knows how far it got.
class OverdueError : public LinkError {
 public:
  using LinkError::LinkError;
};

/// The command under `key`, as an action that throws LinkError if it fails or outlasts the table's
/// timeout. Null if there is none. `what` names it in messages.
std::function<void()> read_action(const BoardDraft& draft, const Settings& table, const std::string& key,
                                  const std::string& what, Duration default_timeout);

/// Reads one board from `root`. `spec` is its URL or its file.
Board read_board(RealClock& clock, const std::string& spec, const Settings& root,
                 const BoardOptions& options);

}  // namespace feeler
