// A job that looks for bugs behind valid syntax, at the limits of sizes, depths and numbers.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Takes a valid input, and repeats a part of it, deepens its nesting, or tries boundary numbers.
Job<> stretch(Common& common, const Classes& classes);

}  // namespace feeler::guided
