// Which faults count as one finding.
#include "host/triage/signature.hpp"

#include "host/triage/known_faults.hpp"
#include "tests/support/catch.hpp"

namespace feeler {
namespace {

Fault bus_fault_at(std::uint32_t pc, std::uint32_t status) {
  return {.cause = Fault::Cause::exception, .pc = pc, .status = status};
}

TEST_CASE("an imprecise bus fault is grouped by its input, and a precise one by its pc") {
  constexpr std::uint32_t precise = 0x8200, imprecise = 0x400;
  CHECK(signature_of(bus_fault_at(0x1234, imprecise), {"W1"}) ==
        signature_of(bus_fault_at(0x1240, imprecise), {"W1"}));
  CHECK(signature_of(bus_fault_at(0x1234, imprecise), {"W1"}) !=
        signature_of(bus_fault_at(0x1234, imprecise), {"X2"}));
  CHECK(signature_of(bus_fault_at(0x1234, precise), {"W1"}) !=
        signature_of(bus_fault_at(0x1240, precise), {"W1"}));
}

TEST_CASE("a watchpoint that halts the CPU an instruction later is the same finding") {
  const auto write_at = [](std::uint32_t pc, std::uint32_t lr, std::uint32_t guard) {
    return Fault{.cause = Fault::Cause::memory_changed, .pc = pc, .lr = lr, .address = guard};
  };
  const Fault first = write_at(0xAE, 0x131, 0x2000805E);
  const Case cause = Case::of_sequence({"0abcdefg"});
  KnownFaults known;
  known.add({.signature = signature_of(first, cause.inputs),
             .fault = first,
             .reproducer = cause,
             .confirmed = true});
  CHECK(known.match(write_at(0xB0, 0x131, 0x2000805E), cause) != nullptr);
  CHECK(known.match(write_at(0xB0, 0x131, 0x20008070), cause) == nullptr);
  CHECK(known.match(write_at(0x400, 0x131, 0x2000805E), cause) == nullptr);
}

}  // namespace
}  // namespace feeler
