// How a campaign ends, and what it has on the disk when it does.
#include "tests/support/catch.hpp"
#include "tests/unit/rack/lab.hpp"
#include "transports/wrapper.hpp"

namespace feeler::test {
namespace {

LabBoard& add_slow_to_boot(Lab& lab, Duration boot_time) {
  LabBoard& board =
      lab.boards.emplace_back(lab.clock, "a", Rig{.per_execution = 1ms, .boot_time = boot_time});
  board.config.boot_time = board.config.contact_time = 10s;
  return board;
}

void once(Lab& lab, const std::function<bool()>& condition, const std::function<void()>& event) {
  lab.events.push_back(lab.clock.spawn([&lab, condition, event] {
    while (!condition()) lab.clock.sleep_for(1ms);
    event();
  }));
}

TEST_CASE("a crash is on the disk once it is seen, and the next run finishes examining it") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = add_slow_to_boot(lab, 2s);
  board.bug = "ab";
  Time stopped_at;
  once(
      lab, [&] { return board.bug_hits == 2; },
      [&] {
        CHECK(lab.files_in("unconfirmed") == 1);
        stopped_at = clock.now();
        lab.campaign->stop();
      });
  lab.run_for(1h);
  CHECK(clock.now() - stopped_at < 5s);
  REQUIRE(lab.findings().size() == 1);
  CHECK((lab.findings()[0].is_unexamined && lab.findings()[0].fault.pc == bug_pc));

  // The search itself will not come to that input again.
  lab.options.search.alphabet = "c;";
  lab.run_for(30s);
  REQUIRE(lab.findings().size() == 1);
  CHECK((lab.findings()[0].confirmed && lab.findings()[0].reproducer.inputs == Sequence{"ab"}));
  CHECK(lab.files_in("unconfirmed") == 0);
}

TEST_CASE("--time confirms the fault in hand, and leaves the others of its sweep") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = add_slow_to_boot(lab, 1s);
  board.bug = "a";
  board.defect = "b";
  lab.run_for(500ms);
  CHECK(clock.now() < Time(20s));
  REQUIRE(lab.findings().size() == 1);
  CHECK(lab.findings()[0].confirmed);
}

TEST_CASE("a reset command that has started finishes, however often the campaign is stopped") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  unsigned started = 0, finished = 0;
  board.config.reset = {[&](Link*) {
    ++started;
    clock.sleep_for(20s);
    ++finished;
  }};
  lab.after(1s, [&] { board.simulated.stall(1h); });
  once(
      lab, [&] { return started != 0; },
      [&] {
        lab.campaign->stop();
        lab.campaign->stop();
      });
  lab.run_for(1h);
  CHECK((started == 1 && finished == 1));
}

TEST_CASE("a cable that is out for longer than a boot leaves no finding once it is back") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.config.give_up_after = 1h;
  lab.after(1s, [&] { board.simulated.disconnect(10s); });
  lab.after(8s, [&] { CHECK(lab.files_in("unconfirmed") == 1); });
  lab.run_for(30s);
  CHECK(lab.findings().empty());
  CHECK(lab.announced.empty());
}

TEST_CASE("a campaign that runs nothing says why within a minute") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.config.boot_time = 5min;
  lab.after(1s, [&] { board.simulated.stall(2min); });
  lab.after(1min,
            [&] { CHECK_THAT(lab.notes, contains("no new input has run for") && contains("a: no answer")); });
  lab.run_for(130s);
  CHECK(lab.events.back().done());
}

TEST_CASE("the first contact waits a whole boot after it has reset the board") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.boards.emplace_back(clock, "a", Rig{.boot_time = 4s});
  board.config.boot_time = 10s;
  board.simulated.reboot();
  lab.run_for(1s);
  CHECK(lab.status_of(0).executions > 0);
}

TEST_CASE("a resumed campaign waits for a board that has worked, within a bound, and says so") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.config.boot_time = 10s;
  lab.run_for(1s);
  board.simulated.disconnect(5s);
  lab.run_for(1s);
  CHECK_THAT(lab.notes, contains("waiting up to 10 s for a") && contains("unplugged"));

  board.simulated.disconnect(1h);
  const Time began = clock.now();
  CHECK_THROWS_WITH(lab.run_for(1s), contains("unplugged"));
  CHECK(clock.now() - began < 11s);
}

TEST_CASE("a resumed campaign waits for a board that cannot be reset to finish the last run's sweep") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.config.reset = {};
  board.config.boot_time = 10s;
  lab.after(1s, [&] {
    board.simulated.stall(1min);
    lab.campaign->stop();
  });
  lab.run_for(1h);
  lab.run_for(1s);
  CHECK(lab.status_of(0).executions > 0);
  CHECK_THAT(lab.notes, contains("waiting up to 2m10s for a"));
}

TEST_CASE("a stop that comes before the timeout saves the inputs on which the board fell silent") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.config.timeout = 1min;
  lab.after(1s, [&] {
    board.simulated.stall(1h);
    lab.campaign->stop();
  });
  lab.run_for(1h);
  REQUIRE(lab.findings().size() == 1);
  CHECK(lab.findings()[0].is_unexamined);
  CHECK_FALSE(lab.findings()[0].reproducer.inputs.empty());
}

TEST_CASE("a port that goes dead until it is opened again does not lose a board that cannot be reset") {
  struct Port final : Wrapper<Stream, Stream> {
    Port(std::unique_ptr<Link> link, const bool& dead)
        : Wrapper(std::unique_ptr<Stream>(dynamic_cast<Stream*>(link.release()))), is_dead(dead) {}
    void write(ByteView bytes) override {
      if (!is_dead) inner().write(bytes);
    }
    Bytes read(Time deadline) override { return inner().read(deadline); }
    const bool& is_dead;
  };
  bool is_dead = false;
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.config.reset = {};
  board.config.open_link = [&is_dead, open = board.config.open_link] {
    is_dead = false;
    return std::make_unique<Port>(open(), is_dead);
  };
  lab.after(1s, [&] { is_dead = true; });
  lab.run_for(20s);
  CHECK_FALSE(is_dead);
  CHECK(lab.findings().empty());
}

}  // namespace
}  // namespace feeler::test
