// The ways to drive a subject. Each returns the members of a JSON object.
#pragma once

#include "tests/bench/search/rig_campaign.hpp"
#include "tests/bench/search/subject.hpp"

namespace feeler::bench {

/// The paper's algorithm: one candidate per round trip, with 12 bytes of framing. Faults cost it nothing.
std::string run_baseline(Subject& subject, const Run& run);

/// A campaign on simulated boards.
std::string run_guided(Subject& subject, const Run& run);

/// Blind mutation of the seeds and of whatever is called complete, charged only the device's own time
/// and the bytes of each input.
std::string run_random(Subject& subject, const Run& run);

/// Scores the inputs that read_listed() gives.
std::string run_listed(Subject& subject);

/// A whole campaign, with its folder, for `executions`. Reports memory, and times and bytes for each tenth.
std::string run_endurance(const Path& folder, const Run& run, std::uint64_t executions);

}  // namespace feeler::bench
