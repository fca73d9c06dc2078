// Follows the branches that sweeps show in the cycle counts, a byte at a time.
#pragma once

#include "host/core/recipe.hpp"
#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// What to ask of a sweep over `member`, to tell the parser's ways apart.
Wants fork_wants(const Common& common, const Member& member);

/// Sweeps the recipe's place in a child of `member`, and notes a lead for each new way on. Gives the symbols
/// that the parser newly singles out there.
Job<Candidates> find_leads(Common& common, const Member& member, Recipe recipe, std::uint8_t byte_before);

Recipe one_byte_swept(const Member& member, std::size_t at);

/// Notes a sweep of one place, or with SIZE_MAX of all free bytes. False if it has been done.
bool note_scan(Common& common, const Member& member, std::size_t at);

/// Takes the most promising lead.
Job<> trace(Common& common);

}  // namespace feeler::guided
