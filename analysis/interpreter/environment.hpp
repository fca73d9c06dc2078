// Stands in for what the sources leave out: registers, undefined functions, inline assembly, and
// variables that an interrupt would set. Each gives zero, until the program is seen to wait for
// something else.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/interpreter/run.hpp"

namespace feeler::analysis {

class Environment {
 public:
  void start_run() { sites_.clear(); }
  /// The program has read its input or stored a result, so it is not only waiting.
  void note_progress() { ++progress_; }

  /// Code may be guarded by a flag that must be set, as well as by an error that must not be.
  void set_flags_raised(bool raised) { flags_raised_ = raised; }

  /// At first zero, or `raised` if flags are. While `site` is polled, all ones and then other patterns, until
  /// one ends the loop.
  std::uint64_t poll(CodeId site, std::uint64_t raised);
  /// The same for a variable that is in memory. It may be volatile for other reasons, so only a long
  /// wait changes it: what is returned is to be XORed into its value.
  std::uint64_t poll_variable(CodeId site, std::uint64_t value);

  bool knows(Assumption::Kind kind, std::uint64_t key) const { return assumptions_.contains({kind, key}); }
  void assume(std::uint64_t key, Assumption assumption) {
    assumptions_.try_emplace({assumption.kind, key}, assumption);
  }
  /// By kind.
  std::vector<Assumption> assumptions() const;

 private:
  struct Site {
    std::uint64_t progress = 0, last_value = 0;
    unsigned reads = 0, idle_reads = 0, pattern = 0;
  };

  std::unordered_map<CodeId, Site> sites_;
  std::uint64_t progress_ = 1;
  bool flags_raised_ = false;
  std::map<std::pair<Assumption::Kind, std::uint64_t>, Assumption> assumptions_;
};

}  // namespace feeler::analysis
