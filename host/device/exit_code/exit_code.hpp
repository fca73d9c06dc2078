// The exit-code dialect: a program that reads one input from standard input, and gives its verdict
// by exit status. A signal is a crash.
#pragma once

#include "host/device/console/reply_text.hpp"
#include "host/device/dialect.hpp"
#include "transports/process.hpp"

namespace feeler {

struct ExitCodeConfig {
  CommandLine command;
  Path folder;  ///< where it runs; ours if empty

  /// By exit status. Any other is incorrect.
  std::map<int, Outcome> outcomes{{0, Outcome::complete}, {255, Outcome::incomplete}};
  OffsetRule offset;  ///< looked for in all that it prints
  std::size_t max_input = 1 << 20;
};

/// The dialect starts the program anew for each input, so its link only has a name.
std::unique_ptr<Link> make_program_link(const CommandLine& command);

std::unique_ptr<Dialect> make_exit_code_dialect(RealClock& clock, const DialectServices& services,
                                                ExitCodeConfig config);

}  // namespace feeler
