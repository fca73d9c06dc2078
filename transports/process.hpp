// Child processes: emulators, reset commands, and programs under test. None runs through a shell.
#pragma once

#include <memory>
#include <optional>

#include "base/files.hpp"
#include "base/real_clock.hpp"
#include "base/words.hpp"
#include "transports/link.hpp"

namespace feeler {

struct ProcessEnd {
  int status = 0;  ///< its exit status, if no signal ended it
  int signal = 0;

  bool succeeded() const { return status == 0 && signal == 0; }
  /// "exited with status 3", "was killed by SIGSEGV".
  std::string describe() const;
};

/// For messages: ", saying: " and the end of what a program printed; nothing if that is empty.
std::string last_words(std::string_view errors);

/// A child in its own process group, so that Ctrl-C reaches feeler alone. The group ends with this
/// object, and the child also if feeler itself is killed.
class Process {
 public:
  /// Starts it in `folder`, or in ours. Throws LinkError if it cannot be started.
  Process(RealClock& clock, const CommandLine& command, const Path& folder = {});
  ~Process();

  /// Its standard input and output, as one stream. Reading throws LinkError once it is closed.
  Stream& stream();
  /// Makes its standard input end.
  void close_input();
  /// What it has written to standard error since the last call; of much, the end.
  std::string take_errors();

  /// How it ended, or nothing if it still runs at the deadline.
  std::optional<ProcessEnd> wait(Time deadline);
  int id() const;

 private:
  struct Child;
  std::unique_ptr<Child> child_;
};

struct CommandResult {
  std::optional<ProcessEnd> end;  ///< nothing if it ran out of time, and was killed
  Bytes output;                   ///< at most the first 64 KiB
  std::string errors;
};

/// Runs a command to its end, with `input` on its standard input.
CommandResult run_command(RealClock& clock, const CommandLine& command, Duration timeout,
                          const Path& folder = {}, ByteView input = {});

/// A stream to a new child's standard input and output. The child ends with the stream.
std::unique_ptr<Stream> open_process(RealClock& clock, const CommandLine& command, const Path& folder = {});

}  // namespace feeler
