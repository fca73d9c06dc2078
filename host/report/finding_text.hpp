// Findings as text for a terminal.
#pragma once

#include "base/words.hpp"
#include "host/report/fault_site.hpp"

namespace feeler {

/// "crash: CPU exception at pc 0x000102a4, reproduced 3 of 3", then lines on where it happened, as
/// far as `site` says, and one for each input.
std::string describe_finding(const Finding& finding, const FaultSite& site = {});

/// What sets this finding apart, such as that it is a leak or comes only now and then. Mostly empty.
std::string describe_nature(const Finding& finding);

/// Adds to a board's spec and flags those that a replay of this finding needs.
CommandLine with_flags_for(const Finding& finding, CommandLine board);

/// "announce_name at src/commands.c:42". `file` is how to write the place's file.
std::string describe_place(const CodePlace& place, const std::string& file);

/// The place of the PC or else, as the only lead after a wild jump, of the link register. Empty if
/// neither is known.
std::string describe_lead(const FaultSite& site);
/// A line for each frame of the backtrace but the first.
std::vector<std::string> describe_callers(const Fault& fault);

/// Text in quotes, or hex if most of it is not text. Cut short with "...".
std::string show_input(const Input& input);

/// "feeler" if that is how the shell finds this program, and otherwise its path.
std::string program_name();

/// " on left, also on right"; nothing if no second board has tried the finding.
std::string describe_witnesses(const Finding& finding);

/// The command that replays an entry. `board` is the board's spec, followed by its flags.
std::string replay_command(const CommandLine& board, const Path& entry,
                           const std::string& program = program_name());

}  // namespace feeler
