// An earlier run's lines, to compare this run with. They are kept on disk, so any number fit.
#pragma once

#include "host/formats/corpus/byte_reader.hpp"
#include "host/formats/corpus/corpus.hpp"
#include "host/replay/replayed.hpp"
#include "host/store/database.hpp"

namespace feeler {

/// How much of a result has to stay the same.
enum class Compared {
  outcome,
  reply,  ///< also the reply, and the detail code that stands for it behind a shim
  all,    ///< also the offset
};

class Expectations {
 public:
  /// Reads the output of `replay --json`, from a file of this name. Throws UsageError.
  Expectations(ByteReader content, const std::string& name, Compared compared, const CorpusOptions& options);

  /// What changed, as in "outcome was complete, is crash". Inputs are matched by their bytes. One
  /// that occurs several times meets the earlier results in turn.
  std::optional<std::string> compare(const Replayed& replayed);
  bool has(ByteView input);

  std::uint64_t matched() const { return matched_; }
  /// Inputs of this run that the earlier one did not have, and lines of that one not yet matched.
  std::uint64_t new_inputs() const { return new_inputs_; }
  std::uint64_t unmatched() const { return unmatched_; }

 private:
  TemporaryFolder scratch_;
  Database database_;
  Compared compared_;
  std::int64_t lines_ = 0;
  std::uint64_t matched_ = 0, new_inputs_ = 0, unmatched_ = 0;
};

}  // namespace feeler
