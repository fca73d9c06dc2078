// Tells from what the search has learned what holds it back.
#pragma once

#include "host/search/guided/snapshot.hpp"

namespace feeler::guided {

std::vector<Obstacle> obstacles_of(const Knowledge& knowledge);

}  // namespace feeler::guided
