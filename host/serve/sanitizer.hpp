// Serves a target that was built with ASan or UBSan: its runtime, its options and its reports.
#pragma once

#include "base/real_clock.hpp"
#include "host/elf/symbols.hpp"

namespace feeler {

/// A sanitizer's runtime must be the first library of a process, and reads its options only then. So if
/// `target` needs one, this runs the program again with both, and does not return. Throws UsageError.
void restart_with_sanitizer(RealClock& clock, const Path& target);

/// Whether ASan's runtime is in this process.
bool has_address_sanitizer();

/// For the forked process that runs the target. The server itself keeps its runtime quiet.
void let_sanitizer_report();

/// The last report in what the target printed, with names and lines for the frames in `target`, and cut
/// down to fit a finding's log. Nothing if there is no report.
std::optional<std::string> sanitizer_report(std::string_view output, const Path& target,
                                            const Symbols& symbols);

}  // namespace feeler
