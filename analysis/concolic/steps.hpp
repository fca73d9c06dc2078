// A path as a list of steps, and how far a run follows one.
#pragma once

#include "analysis/interpreter/run.hpp"

namespace feeler::analysis {

/// A path has a step for every branch of the functions that it is in. It passes over the calls that it does
/// not enter, which may then go any way. Only a call that it could have entered is a `skip`.
struct Step {
  enum class Kind : std::uint8_t { edge, enter, skip, leave } kind;
  std::uint32_t id = 0;  ///< an edge out of a branch; a call's place in the code
  FunctionId callee = no_id;

  bool operator==(const Step&) const = default;
};

/// Events are named by their index in the run.
struct Overlap {
  std::size_t steps = 0;
  std::uint32_t event = 1;  ///< where the run leaves the path; event 0 enters the entry
  bool is_at_choice =
      false;  ///< there it takes another edge out of the path's branch, or calls another function
  /// Each call that was passed over: its event, and the one after its return.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> passed;

  /// The call that was passed over while this many events had happened, if any.
  std::optional<std::uint32_t> passed_call_at(std::uint32_t events) const;
};

/// The run must have its events.
Overlap overlap_of(const Program& program, const Run& run, std::span<const Step> steps);

/// The event after the return of the call that is event `call`.
std::uint32_t end_of_call(const Run& run, std::uint32_t call);

/// The instruction at which a step is taken; no_id for a return.
CodeId place_of(const Program& program, const Step& step);

}  // namespace feeler::analysis
