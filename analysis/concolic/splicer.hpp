// Joins what one seed has opened to what another goes on with. No single branch asks for that.
#pragma once

#include <unordered_map>

#include "analysis/concolic/frontier.hpp"
#include "analysis/interpreter/run.hpp"
#include "base/random.hpp"

namespace feeler::analysis {

class Splicer {
 public:
  Splicer(const Frontier& frontier, Random& random, std::size_t max_len)
      : frontier_(frontier), random_(random), max_len_(max_len) {}

  /// Learns from a run on the family's founder, which may be padded, where its pieces fit.
  void learn(std::uint32_t family, const Run& run, const Formulas& formulas);
  /// Only `input` and `focus` are set. The input may be too long.
  Lead splice();

 private:
  /// The place and the callers of the first branch that looks at a byte, or zero if none does. A piece of an
  /// input most likely makes sense wherever its first byte would have the same reader.
  using Reader = std::uint64_t;
  struct Joint {
    std::uint32_t family;
    std::size_t position;
  };

  const Lead& any_founder() { return frontier_.founder_of(random_.below(frontier_.family_count())); }
  /// Null if none is known.
  const Joint* joint_like(Joint end);

  const Frontier& frontier_;
  Random& random_;
  std::size_t max_len_;
  std::vector<std::vector<Reader>> readers_;  ///< for each family, and each position
  std::unordered_map<Reader, std::vector<Joint>> joints_;
};

}  // namespace feeler::analysis
