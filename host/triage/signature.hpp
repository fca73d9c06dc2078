// Decides whether two faults are the same one.
#pragma once

#include "host/core/finding.hpp"

namespace feeler {

/// Whether the fault's address names a place in the code. It does not after a jump through a
/// smashed pointer, where the input chose it, nor in a hang, where it moves around the loop.
bool has_stable_address(const Fault& fault, const Sequence& inputs);

/// Whether the fault has an address that only lies near its cause. A hang is caught anywhere in its loop, and
/// a watchpoint halts the CPU up to a few instructions after the write.
bool is_near_its_place(const Fault& fault);

/// Whether a board that is merely busy could look like this.
bool may_be_hang(const Fault& fault);

/// Whether `seen` could be `wanted` again, when the inputs may have been changed in between.
bool resembles(const Fault& wanted, const Sequence& wanted_inputs, const Fault& seen, const Sequence& inputs);

/// By address where that is stable, and otherwise by the kind of fault and its minimised inputs.
std::string signature_of(const Fault& fault, const Sequence& inputs);

}  // namespace feeler
