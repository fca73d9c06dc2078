// A job that tries every high byte of a number that is written in hex. A parser that singles out a range of
// such numbers shows nothing until two digits are right.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Takes the next of Common::hex_sites. There must be one.
Job<> sweep_hex_number(Common& common, const Model& model);

}  // namespace feeler::guided
