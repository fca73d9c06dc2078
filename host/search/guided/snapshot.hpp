// What a guided search has learned, as bytes to resume from and as plain values to show.
#pragma once

#include "host/search/guided/checksums.hpp"
#include "host/search/guided/enumerator.hpp"
#include "host/search/guided/explorer.hpp"
#include "host/search/guided/survey.hpp"

namespace feeler::guided {

/// All that a guided search knows. No job gets the whole of it.
struct Knowledge {
  Search search;
  Exploration exploration;
  std::list<Seed> seeds_in_study;
  std::deque<Seed> unfinished_seeds;
  Enumeration enumeration;
  Survey survey;
  ChecksumHunt checksum_hunt;
  /// The part of the recent finds, for the time spent, that came from random mutation.
  double random_yield = 0.5;
};

/// The dictionary's words after the first `given_words` were
/// heard from the device. Other work in progress is dropped: the search soon comes upon it again.
Bytes save_search(const Knowledge& knowledge, std::size_t given_words);

/// Fills a new search. If this fails, the search is to be thrown away.
bool restore_search(Knowledge& knowledge, ByteView sealed);

Learned describe(const Search& search);

}  // namespace feeler::guided
