// The inputs that random mutation starts from: for each key that feedback has given, the shortest
// input with that key. Unlike the corpus, they need not be valid.
#pragma once

#include <unordered_map>

#include "base/random.hpp"
#include "host/core/framing.hpp"
#include "host/search/guided/feedback.hpp"

namespace feeler::guided {

struct Member {
  SetupId setup = 0;
  Input body;  ///< the input, less its checksum
  Mark mark = 0;
  std::uint8_t checksum = 0;              ///< an index into Population::framings
  std::optional<std::uint8_t> length_at;  ///< the low byte of a proven length field
  std::uint32_t focus = 0;                ///< scanning starts here
  std::uint64_t key = no_key;
  std::uint32_t hits = 1;  ///< executions that had its key
  std::uint32_t visits = 0, finds = 0, scans = 0;
};

class Population {
 public:
  /// The members with one verdict and one novelty. Groups take turns, so that a common verdict, whose
  /// inputs take all sorts of times, cannot crowd out a rare one.
  struct Group {
    Novelty novelty;
    std::vector<Member> members;
    std::uint32_t visits = 0, scans = 0;
  };

  /// Whether an input of this size would be taken.
  bool wants(const Feature& feature, std::size_t size) const;
  /// Counts a hit, and gives the place for the input if it is the first or the shortest with this key.
  /// The caller fills that in at once, and leaves the key and the counts alone.
  Member* offer(const Feature& feature, Mark mark, std::size_t size, Random& random);
  Member* find(std::uint64_t key);

  bool empty() const { return places_.empty(); }
  /// Favours members that are new, rare, short and seldom mutated. There must be one.
  Member& pick(Random& random);
  /// Likewise, but those seldom scanned. Null if there is no byte left to scan.
  Member* pick_to_scan(Random& random);

  /// The input as a parent, without its checksum if that is of a kind in `framings`.
  Member as_member(SetupId setup, const Input& input, Mark mark) const;

  const std::vector<Group>& groups() const { return groups_; }

  /// The checksums that guessing has found. The first is none.
  std::vector<Framing> framings{Framing()};
  /// Hashes of an input and a place in it.
  Seen scanned;

 private:
  struct Place {
    std::size_t group, index;
  };
  Group& next_group(std::uint32_t Group::* turns);

  std::vector<Group> groups_;
  std::unordered_map<std::uint64_t, std::size_t> group_indexes_;
  std::unordered_map<std::uint64_t, Place> places_;
};

}  // namespace feeler::guided
