// Hands executions to feedback, and keeps the inputs that it finds new.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Offers the population whatever any job has run, by its verdicts.
void note_verdicts(Common& common, SetupId setup, const Query& query, const Readings& readings);

/// Keeps the new ones among these children of `parent`. A count of cycles matters only if it is sure.
Job<> review(Common& common, const Member& parent, const Query& query, const Readings& readings,
             const std::vector<bool>& is_sure);

/// Runs inputs that derive from `parent`, and keeps the new ones. A count of cycles that may be spoiled
/// is taken again first. Gives the readings, with such counts mended. Now and then it turns the query's
/// filter off, to judge the counter.
Job<Readings> run_and_review(Common& common, const Member& parent, Query& query);

/// Keeps a child of `parent` under the observation's keys, and in the corpus if it is valid and clearly new.
Job<Novelty> adopt(Common& common, const Observation& observation, const Member& parent, const Input& input,
                   Mark mark);

/// Whether to ask for cycles: always if they have proved useful, and otherwise now and then, to find out.
bool wants_cycles(Common& common);

}  // namespace feeler::guided
