// Jobs that grow prefixes, to find the parser's states and the paths between them.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// What exploring remembers from one job to the next.
struct Exploration {
  /// How often a rejected symbol was looked past, and how often the input then came back to life.
  std::uint32_t peeks = 0, revivals = 0;
  std::uint32_t fruitless_walks = 0;  ///< since one last finished something new
};

/// Measures the device, and finds the first state.
Job<> begin(Search& search);

/// Walks on from a seldom visited state until it meets something new, and finishes that.
Job<> explore(Search& search, Exploration& exploration);

/// Follows the good part of a seed through the parser, and finishes it if it is not valid. False if that
/// fails.
Job<bool> study_seed(Search& search, const Seed& seed);

/// Follows a valid input from `from` to `to`, to learn the states there.
Job<> study(Search& search, SetupId setup, const Input& input, std::size_t from, std::size_t to);

/// Finishes the site's head, with its tail as the hint.
Job<> repair(Search& search, const Site& site, unsigned effort);

}  // namespace feeler::guided
