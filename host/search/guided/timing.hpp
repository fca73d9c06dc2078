// A job that reads a keyword off the device's cycle count: a comparison that stops at the first
// wrong byte takes a little longer for each right one.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

Job<> time_words(Search& search);

}  // namespace feeler::guided
