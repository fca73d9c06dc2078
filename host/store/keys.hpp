// Every named value that a campaign folder holds, with its type. The names are users' data: add to
// them, and change none.
#pragma once

#include "host/core/finding.hpp"

namespace feeler {

template <class Value>
struct Key {
  std::string name;
};

namespace key {

using Text = Key<Bytes>;
using Number = Key<std::uint64_t>;
using List = Key<std::vector<Bytes>>;

// The search's settings, which a resumed campaign keeps.
inline const Text strategy{"strategy"}, alphabet{"alphabet"}, prefix{"prefix"};
inline const Number seed{"seed"}, max_len{"max-len"}, overapprox{"overapprox"};
inline const List dictionary{"dictionary"};

// The boards of the last run, for reports.
inline const List boards{"boards"}, elf{"elf"};
inline const Text dialect{"dialect"}, roster{"roster"};
/// The names of those that may have been left in the middle of a sweep.
inline const List busy_boards{"busy-boards"};
/// The arguments that name the first board in a command, and those for a board with this firmware.
inline const List board_words{"board-words"};
inline List board_words_of(ByteView identity) { return {"board-words-" + to_hex(identity)}; }

// The main firmware, those that are kept apart from it, and those that a board still runs.
inline const Text firmware{"firmware"};
inline const List other_firmware{"other-firmware"}, firmware_in_use{"firmware-in-use"};

// What a firmware's search has learned. The main firmware has no suffix.
inline Text search(const std::string& suffix = "") { return {"search" + suffix}; }
inline Text learned(const std::string& suffix = "") { return {"learned" + suffix}; }
inline Text diagnostic_map(const std::string& suffix = "") { return {"diagnostic-map" + suffix}; }
inline const Text valid_sample{"valid-sample"};
/// What holds the main search back.
inline const List obstacles{"obstacles"};
/// Four fields for each: those of SkipRuleTotals, with the shares in millionths.
inline const List skip_rules{"skip-rules"};

/// The function and line of a finding.
List site_of(const Finding& finding);
/// The id of the next finding in crashes/, hangs/ or unconfirmed/.
inline Number next_id(const std::string& folder) { return {"next-id-" + folder}; }

// The guard: how often each request that changes an ECU was sent, and the steps that seeds have given.
inline const List requests_sent{"requests-sent"}, given_steps{"given-steps"};

/// The unlock sequences and transfers in the seeds of all runs, each as a list of inputs.
inline const List recordings{"recordings"};

// `feeler scan`: its plan, its report as JSON, the sessions that the board listed, and the scan before it.
inline const Text scan_plan{"scan-plan"}, scan_report{"scan-report"}, scan_sessions{"scan-sessions"};
inline const Text earlier_scan{"earlier-scan"};
/// The firmware that the plan is for.
inline const Text scan_firmware{"scan-firmware"};

// Sharing: this host's name, and the hashes of what its searches have been given.
inline const Text host{"host"}, shared_items{"shared-items"};
/// Tells the folder in which the name was chosen from a copy of it.
inline const Text host_folder{"host-folder"};

}  // namespace key
}  // namespace feeler
