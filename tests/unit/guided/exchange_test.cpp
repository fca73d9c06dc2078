#include "host/search/guided/exchange.hpp"

#include "tests/support/catch.hpp"
#include "tests/unit/guided/driving.hpp"

namespace feeler::guided {
namespace {

Job<> ask_for(Exchange& exchange, std::size_t count) {
  Exchange::Waiter waiter{exchange, {.prefix = Input(20, 'x'), .candidates = std::vector<Bytes>(count, "a")}};
  co_await waiter;
}

void post_queries(Exchange& exchange, std::size_t candidates_each) {
  for (int i = 0; i < 50; ++i) {
    exchange.start(0, ask_for(exchange, candidates_each));
    exchange.next();
  }
}

TEST_CASE("a device has time for a full sweep only while it waits for the link") {
  Exchange exchange(driving::options().device);
  post_queries(exchange, 10);
  CHECK(exchange.has_time_to_spare(20, 256));
  CHECK_FALSE(exchange.has_time_to_spare(200, 256));
  post_queries(exchange, 256);
  CHECK_FALSE(exchange.has_time_to_spare(20, 256));
}

TEST_CASE("a device that is slow, takes one request at a time or cannot sweep has no time to spare") {
  DeviceInfo device = driving::options().device;
  SECTION("slow") { device.costs.per_execution *= 5; }
  SECTION("one at a time") { device.in_flight = 1; }
  SECTION("no sweeps") { device.sweeps = false; }
  Exchange exchange(device);
  post_queries(exchange, 1);
  CHECK_FALSE(exchange.has_time_to_spare(20, 256));
}

TEST_CASE("work pays for its faults, and rests until other work has had several times as long") {
  Exchange exchange(driving::options().device);
  const auto answer_one = [&](Work work, Duration fault_time) {
    exchange.start(work, ask_for(exchange, 256));
    exchange.take({.query = *exchange.next(), .results = std::vector<Result>(256), .fault_time = fault_time});
  };
  answer_one(0, 1s);
  answer_one(1, 0s);
  CHECK(std::abs(exchange.spent(0) - exchange.spent(1) - 1) < 1e-9);
  CHECK((exchange.is_resting(0) && !exchange.is_resting(1)));
  while (exchange.spent(1) < 2) answer_one(1, 0s);
  CHECK(exchange.is_resting(0));
  while (exchange.spent(1) < 10) answer_one(1, 0s);
  CHECK(!exchange.is_resting(0));
}

}  // namespace
}  // namespace feeler::guided
