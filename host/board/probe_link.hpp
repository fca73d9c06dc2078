// The gdb: link, and the [inject] table that goes with it.
#pragma once

#include "host/board/draft.hpp"

namespace feeler {

LinkOpener read_gdb(BoardDraft& draft);

}  // namespace feeler
