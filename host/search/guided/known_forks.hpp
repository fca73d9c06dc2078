// Tells which ways out of a fork are new. A parser that cannot use a byte often starts again with it, and
// then its first fork shows inside many others.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "host/search/guided/fork.hpp"

namespace feeler::guided {

/// A symbol that is worth following out of a fork.
struct Exit {
  Symbol symbol;
  Mark mark;
  std::uint64_t key;         ///< equal for the same exit of the same fork, wherever that shows
  double doubt;              ///< as for Leads::add()
  bool is_distinct = false;  ///< it is no part of a known fork, nor inside a range
};

class KnownForks {
 public:
  /// Leaves out the exits that are known to lead nowhere new, and remembers the fork. It comes after
  /// `head`, and two costs within `tolerance` are the same.
  std::vector<Exit> exits_of(const Fork& fork, ByteView head, std::int64_t tolerance);

 private:
  /// What each symbol that stands out costs more than the usual one.
  using Costs = std::map<Symbol, std::int64_t>;
  struct Known {
    Costs costs;
    std::unordered_set<std::uint64_t> variants;  ///< by how its costs were shifted, and the byte before
  };
  struct Sighting {
    std::uint64_t key;
    double doubt;
    bool is_first;
  };

  /// Takes out the symbols of each known fork that shows with all its costs shifted alike. Gives those of the
  /// forks that have not shown in just this way before.
  std::map<Symbol, Sighting> take_known(Costs& own, ByteView head, std::int64_t tolerance);
  Sighting note_own(const Costs& own, ByteView head);

  std::vector<Known> known_;
  /// How many contexts each narrow fork has shown in.
  std::unordered_map<std::uint64_t, std::size_t> contexts_;
};

}  // namespace feeler::guided
