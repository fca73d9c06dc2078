// Which faults count as one finding.
#include "host/triage/signature.hpp"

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

}  // namespace
}  // namespace feeler
