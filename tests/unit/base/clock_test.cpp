#include "base/clock.hpp"

#include <fcntl.h>

#include <array>

#include "base/descriptor.hpp"
#include "base/real_clock.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;

TEST_CASE("tasks take turns in the order of their deadlines") {
  SimulatedClock clock;
  std::string order;
  const auto ticker = [&](char name, Duration period) {
    return clock.spawn([&, name, period] {
      for (int i = 0; i < 3; ++i) {
        clock.sleep_for(period);
        order += name;
      }
    });
  };
  Task slow = ticker('s', 5h);
  Task fast = ticker('f', 2h);
  slow.join();
  CHECK(order == "ffsfss");
  CHECK(clock.now() == Time(15h));
}

TEST_CASE("a signal ends a wait before its deadline") {
  SimulatedClock clock;
  Signal signal(clock);
  const Task notifier = clock.spawn([&] {
    clock.sleep_for(3s);
    signal.notify();
  });
  CHECK_FALSE(signal.wait_until(Time(1s)));
  CHECK(signal.wait_until(Time(9s)));
  CHECK(clock.now() == Time(3s));
}

TEST_CASE("join throws what the task threw") {
  SimulatedClock clock;
  Task task = clock.spawn([] { throw std::runtime_error("from the task"); });
  CHECK_THROWS_WITH(task.join(), "from the task");
}

TEST_CASE("destroying a task unwinds it, and the tasks that it owns") {
  SimulatedClock clock;
  const auto witness = std::make_shared<int>();
  {
    const Task outer = clock.spawn([&] {
      const Task inner = clock.spawn([&, held = witness] { clock.sleep_until(never); });
      clock.sleep_until(never);
    });
    clock.sleep_for(1s);
    CHECK(witness.use_count() == 2);
  }
  CHECK(witness.use_count() == 1);
}

TEST_CASE("tasks that wait inside catch blocks keep their own exceptions") {
  SimulatedClock clock;
  const auto rethrower = [&](const char* text, Duration wait) {
    return clock.spawn([&clock, text, wait] {
      try {
        throw std::runtime_error(text);
      } catch (const std::exception&) {
        clock.sleep_for(wait);
        throw;
      }
    });
  };
  Task first = rethrower("first", 1s);
  Task second = rethrower("second", 2s);
  CHECK_THROWS_WITH(first.join(), "first");
  CHECK_THROWS_WITH(second.join(), "second");
}

TEST_CASE("the real clock wakes a reader when data comes, even after its deadline") {
  RealClock clock;
  std::array<int, 2> ends{};
  REQUIRE(::pipe2(ends.data(), O_NONBLOCK) == 0);
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  CHECK_FALSE(clock.wait_readable(reader.get(), clock.now() + 1ms));
  const Task task = clock.spawn([&] {
    clock.sleep_for(2ms);
    REQUIRE(::write(writer.get(), "x", 1) == 1);
  });
  CHECK(clock.wait_readable(reader.get(), never));
  CHECK(clock.wait_readable(reader.get(), clock.now() - 1s));
}
