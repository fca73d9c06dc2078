// A rack file: a board file whose settings are the defaults of each [[board]] in it.
#pragma once

#include "host/board/draft.hpp"

namespace feeler {

std::vector<Board> read_rack(RealClock& clock, const std::string& path, Settings root,
                             const BoardOptions& options);

Board pick_board(const std::vector<Board>& rack, const std::string& path, const std::string& name);

}  // namespace feeler
