// A link that cannot be had because it is someone else's for now.
#pragma once

#include "base/error.hpp"

namespace feeler {

/// Nothing may reset, power-cycle or flash the board because of it.
class BusyError : public LinkError {
 public:
  using LinkError::LinkError;
};

}  // namespace feeler
