// A job that runs a batch of random, stacked mutations of one input, as AFL's havoc stage does.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Mostly mutates a member of the population, and otherwise a valid input or the prefix of a state.
Job<> havoc(Common& common, const Model& model);

}  // namespace feeler::guided
