// A short run of what `./dev bench link` does at length.
#include "tests/rigs/fault_storm.hpp"

#include "tests/support/catch.hpp"

using namespace feeler;

TEST_CASE("link faults, stalls and reboots from outside give no wrong verdict and no false finding") {
  const int in_flight = GENERATE(1, 4);
  const bool record = GENERATE(true, false);
  const auto result =
      test::run_shim_storm(5, 400'000, {.in_flight = static_cast<std::uint8_t>(in_flight), .record = record});
  CHECK(result.wrong_verdicts == 0);
  CHECK(result.false_findings == 0);
  CHECK(result.crashes_missed == 0);
  CHECK(result.crashes_sent > 5);
  CHECK(result.true_findings > 0);
  CHECK(result.upsets >= 2);
  CHECK(result.link_faults > 50);
}

TEST_CASE("nor do they on an ECU, where a reply does not say which request it answers") {
  const auto result = test::run_uds_storm(GENERATE(1, 2), 200'000);
  CHECK(result.wrong_verdicts == 0);
  CHECK(result.false_findings == 0);
  CHECK(result.crashes_missed == 0);
  CHECK(result.no_verdict < 200);
  CHECK(result.true_findings > 0);
  CHECK(result.upsets > 10);
  CHECK(result.link_faults > 200);
}
