#include "host/triage/signature.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace feeler {
namespace {

/// The longest loop, in bytes of code, whose addresses count as one place.
constexpr std::uint32_t loop_size = 64;

bool input_holds(const Input& input, std::uint32_t address) {
  // The lowest byte is left out: its bit 0 selects Thumb state, and never reaches the PC.
  Bytes high;
  for (unsigned shift = 8; shift < 32; shift += 8) push_byte(high, address >> shift);
  // An address in flash is mostly zeros, as is much of any binary input.
  if (std::ranges::count(high, '\0') > 1) return false;
  return input.find(high) != Input::npos || input.find(Bytes(high.rbegin(), high.rend())) != Input::npos;
}

/// A Cortex-M learns of a buffered write's fault some instructions later, and how many varies. No signal's
/// number and no RISC-V cause has these bits of its CFSR.
bool is_imprecise(const Fault& fault) {
  constexpr std::uint32_t precise = 1U << 9, imprecise = 1U << 10;
  return fault.cause == Fault::Cause::exception &&
         (fault.status.value_or(0) & (precise | imprecise)) == imprecise;
}

/// Every call through a null pointer lands on one address; the LR tells them apart. Otherwise zero.
std::uint32_t null_caller(const Fault& fault) { return fault.pc == 0U ? fault.lr.value_or(0) : 0; }

}  // namespace

bool is_near_its_place(const Fault& fault) {
  return fault.pc && (fault.outcome() == Outcome::hang || fault.cause == Fault::Cause::memory_changed);
}

bool has_stable_address(const Fault& fault, const Sequence& inputs) {
  if (!fault.pc || fault.outcome() == Outcome::hang || is_imprecise(fault)) return false;
  if (*fault.pc != 0 && fault.address == fault.pc) return false;  // it could not be fetched
  return std::ranges::none_of(inputs, [&](const Input& input) { return input_holds(input, *fault.pc); });
}

bool may_be_hang(const Fault& fault) {
  return fault.outcome() == Outcome::hang || fault.cause == Fault::Cause::reboot;
}

bool resembles(const Fault& wanted, const Sequence& wanted_inputs, const Fault& seen,
               const Sequence& inputs) {
  const auto is_close = [&] {
    return std::max(*wanted.pc, *seen.pc) - std::min(*wanted.pc, *seen.pc) <= loop_size;
  };
  if (wanted.cause == Fault::Cause::memory_changed) {
    return seen.cause == wanted.cause && seen.address == wanted.address &&
           (wanted.pc && seen.pc ? is_close() : wanted.pc == seen.pc);
  }
  if (has_stable_address(wanted, wanted_inputs)) {
    return seen.cause == wanted.cause && seen.pc == wanted.pc && null_caller(seen) == null_caller(wanted);
  }
  if (wanted.cause == Fault::Cause::watchdog && seen.cause == wanted.cause && wanted.pc && seen.pc)
    return is_close() || wanted.lr == seen.lr;
  // Whether a hang ends in our timeout or in the board's watchdog is a race.
  if (may_be_hang(wanted)) return may_be_hang(seen);
  return seen.cause == wanted.cause && !has_stable_address(seen, inputs);
}

std::string signature_of(const Fault& fault, const Sequence& inputs) {
  if (null_caller(fault) != 0) return fmt::format("lr-{:08x}", null_caller(fault));
  if (has_stable_address(fault, inputs)) return fmt::format("pc-{:08x}", *fault.pc);
  if (fault.cause == Fault::Cause::memory_changed)
    return fmt::format("memory-{:08x}", fault.address.value_or(0));
  std::uint64_t hash = 0;
  // How long a leak takes says nothing about which one it is.
  for (Input input : is_repetition(inputs) ? Sequence{inputs.back()} : inputs) {
    // How often a byte repeats says how the fault was reached, not which one it is.
    input.erase(std::unique(input.begin(), input.end()), input.end());
    hash = stable_hash(input, hash);
  }
  const char* kind = fault.outcome() == Outcome::hang      ? "hang"
                     : fault.cause == Fault::Cause::canary ? "overrun"
                     : is_imprecise(fault)                 ? "bus"
                     : fault.pc                            ? "jump"
                     : fault.self_reported()               ? "crash"
                                                           : "reboot";
  return fmt::format("{}-{:08x}", kind, static_cast<std::uint32_t>(hash));
}

}  // namespace feeler
