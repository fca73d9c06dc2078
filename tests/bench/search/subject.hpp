// A subject of the benchmark, loaded twice: a plain build gives the verdicts, and a build with
// coverage runs only the inputs that were complete. So the search cannot see coverage.
#pragma once

#include <optional>
#include <vector>

#include "base/files.hpp"
#include "base/random.hpp"
#include "base/time.hpp"
#include "feeler/shim.h"

namespace feeler::bench {

/// How the adapter's verdicts are spoiled.
enum class Flaw { none, noise, never_incorrect, always_complete, early_offsets };

/// Holds a hash of each of millions of inputs.
class SeenInputs {
 public:
  /// Whether it is new.
  bool insert(ByteView input);

 private:
  std::vector<std::uint64_t> hashes_ = std::vector<std::uint64_t>(1 << 16);  ///< open-addressed; 0 is free
  std::size_t size_ = 0;
};

class Subject {
 public:
  /// `folder` holds plain.so and scored.so.
  Subject(const Path& folder, bool details, Flaw flaw, std::uint64_t seed);

  feeler_verdict run(ByteView input, Duration now);
  /// The planted bug that the latest input hit, or 0. Negative for a hang.
  int bug() const { return bug_ ? *bug_ : 0; }

  std::size_t edges() const { return curve_.empty() ? 0 : curve_.back().second; }
  std::uint64_t executions() const { return executions_; }
  /// The members of a JSON object.
  std::string report(Duration now);

  bool print_valid = false;

 private:
  using Target = feeler_verdict (*)(const std::uint8_t*, std::size_t);

  void score(ByteView input, Duration now);
  void count_edges(Duration now);
  feeler_verdict spoil(feeler_verdict verdict);

  Target plain_, scored_;
  std::size_t (*count_)();
  const int* bug_;
  const std::uint32_t* keywords_;
  bool details_;
  Flaw flaw_;
  Random random_;

  SeenInputs seen_;  ///< the valid ones
  std::uint64_t executions_ = 0, valid_ = 0, valid_bytes_ = 0, longest_ = 0;
  std::uint32_t keywords_seen_ = 0, bugs_seen_ = 0;
  std::vector<std::pair<Duration, std::size_t>> curve_;
  Duration counted_at_ = -1s;
  bool uncounted_ = false;
};

/// The next input on stdin, where each follows its size in two bytes, the high one first.
std::optional<Bytes> read_listed();

/// A function or variable of a shared object, which stays loaded. Null if there is none.
void* find_symbol(const Path& library, const char* name);

}  // namespace feeler::bench
