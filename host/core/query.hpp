// What the search asks of a device, and what comes back. Plain values.
#pragma once

#include <memory>

#include "base/time.hpp"
#include "host/core/case.hpp"

namespace feeler {

/// What a result should carry besides its outcome. Each costs time on the link.
struct Wants {
  bool offset = false;
  bool detail = false;
  bool cycles = false;
  bool reply = false;  ///< from a stateful shim; dialects that see the replies always give them
  /// A device with the assist may leave these out of results like those that it has reported before.
  bool only_new = false;
  bool quiet = false;  ///< with `only_new`: it may leave out their verdicts too
  /// It may repeat the count before, in place of one that is within one part in two to the `precision`.
  bool smooth = false;
  /// With `only_new` or `smooth`: the leading bits in which counts of cycles must differ.
  std::uint8_t precision = 0;
};

struct Recipe;

/// Runs prefix + candidate + tail for each candidate, in order: a sweep.
struct Query {
  std::uint64_t id = 0;  ///< the asker's own; it comes back unchanged
  Setup setup;
  Input prefix;
  std::vector<Bytes> candidates;
  Bytes tail;
  Wants wants;
  bool raw = false;  ///< run the bytes as they are, without the shim's fix_up hook
  /// On a stateful device that does not keep the set-up: nothing else has run before the first candidate.
  bool from_start = false;
  /// Optional: builds each candidate's whole input from its entry in `parts`. See recipe.hpp.
  std::shared_ptr<const Recipe> recipe;
  std::vector<Bytes> parts;

  /// The smallest sweep: one input.
  static Query single(Input input, Wants wants = {}) {
    return {.prefix = std::move(input), .candidates = {Bytes()}, .wants = wants};
  }

  Input input(std::size_t index) const { return prefix + candidates[index] + tail; }
  Case case_at(std::size_t index) const { return {setup, input(index)}; }
  std::size_t input_size(std::size_t index) const {
    return prefix.size() + candidates[index].size() + tail.size();
  }
  /// The same query, with only the candidates at these indexes.
  Query subset(const std::vector<std::size_t>& indexes) const;
};

enum class Outcome : std::uint8_t {
  pending,  ///< not answered yet. A strategy never sees this
  // The device's verdicts.
  complete,
  incomplete,
  incorrect,
  blocked,       ///< by the device's state
  wrong_length,  ///< too short, too long or malformed: the device does not say which
  unknown,       ///< it ran, and the reply gives no verdict
  // Not run.
  refused,   ///< by the guard
  too_long,  ///< for the device
  avoided,   ///< it is expected to hit a fault that has been found already
  // Faults.
  crash,
  hang,
};

/// As in `replay --json`.
std::string_view name_of(Outcome outcome);

constexpr bool is_fault(Outcome outcome) { return outcome == Outcome::crash || outcome == Outcome::hang; }
constexpr bool is_verdict(Outcome outcome) {
  return outcome >= Outcome::complete && outcome <= Outcome::unknown;
}
constexpr bool was_run(Outcome outcome) { return is_verdict(outcome) || is_fault(outcome); }

struct Result {
  Outcome outcome = Outcome::pending;
  std::optional<std::uint32_t> offset;  ///< of an incorrect input: this many bytes were good
  std::optional<std::uint16_t> detail;  ///< the device's own code, or a hash of its reply's shape
  std::optional<std::uint32_t> cycles;
  std::optional<Bytes> reply;  ///< from dialects that see the device's own reply

  bool is_filtered = false;  ///< by Wants::only_new: it has at most an outcome

  bool operator==(const Result&) const = default;
};

struct Answer {
  Query query;
  std::vector<Result> results;  ///< one for each candidate
  std::vector<Bytes> tokens;    ///< words from the device's replies that may be worth trying
  Duration restart_time{};      ///< what going back to the start took, with the set-up
  Duration fault_time{};        ///< what its faults cost the board, less the examination of new ones
};

}  // namespace feeler
