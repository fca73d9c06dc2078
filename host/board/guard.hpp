// The [guard] table, and helpers for the tables of the dialects that it guards.
#pragma once

#include "host/board/draft.hpp"

namespace feeler {

/// Reads the keys that every dialect has: the deny-list and the rate limit.
void read_guard(BoardDraft& draft);

/// Calls `take` with each string under the key. A UsageError from it is given the key's place.
void read_each(const Settings& table, const std::string& key,
               const std::function<void(const std::string&)>& take);

DialectMaker read_uds(BoardDraft& draft);
DialectMaker read_kwp(BoardDraft& draft);
DialectMaker read_console(BoardDraft& draft);
DialectMaker read_exit_code(BoardDraft& draft);

}  // namespace feeler
