// The emulator that a board file starts, and the placeholders that go with it: {tmp} is a private
// folder, and {pty} the pseudo-terminal that the emulator names in its output.
#pragma once

#include "transports/process.hpp"

namespace feeler {

class Emulator {
 public:
  /// With an empty command there is nothing to start, and only {tmp} has a meaning.
  Emulator(RealClock& clock, CommandLine command, Path folder);

  bool is_configured() const { return !command_.empty(); }
  bool is_running();
  void stop();

  /// Starts the emulator unless it runs, and calls `open` until it succeeds. Throws LinkError.
  std::unique_ptr<Link> open_when_ready(const LinkOpener& open);
  /// Throws LinkError, with its last words, if it has ended or does so within `wait`.
  void check_alive(Duration wait);

  /// Throws LinkError if the text needs {pty}, and none has been named yet.
  std::string expand(std::string text);
  CommandLine expand(CommandLine command);

 private:
  void start();

  RealClock& clock_;
  CommandLine command_;
  Path folder_;
  std::optional<TemporaryFolder> temporary_;
  std::optional<Process> process_;
  std::string output_;
  Task output_reader_;
};

}  // namespace feeler
