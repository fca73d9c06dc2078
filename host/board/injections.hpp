// The settings for traffic below diagnostics: three names in the guard's allow-list, and [frames].
#pragma once

#include "host/board/draft.hpp"
#include "host/device/diagnostic/diagnostic.hpp"

namespace feeler {

/// Whether an entry of the allow-list is one of those three.
bool names_injection(const std::string& entry);

/// Widens the board's guard and link, once those are set, by what the board file allows.
void read_injections(BoardDraft& draft, DiagnosticConfig& config);

DialectMaker read_frames_dialect(BoardDraft& draft);

}  // namespace feeler
