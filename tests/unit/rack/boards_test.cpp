// Several boards on one campaign, in simulated time.
#include "host/report/status_screen.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/rack/lab.hpp"
#include "transports/busy_error.hpp"

namespace feeler::test {
namespace {

using Names = std::vector<std::string>;

/// The strings of up to five of three letters, each with a ';'.
constexpr std::uint64_t all_valid = 1 + 3 + 9 + 27 + 81 + 243;

Bytes hex_bytes(std::string_view text) { return from_hex(text).value(); }

/// The board's link is dead until one of these steps is taken, which are listed in `taken`.
void break_until(LabBoard& board, const std::string& cure, Names& taken) {
  const auto step = [&board, cure, &taken](const std::string& name) {
    return [&board, cure, &taken, name] {
      taken.push_back(name);
      if (name == cure) board.simulated.disconnect(0s);
    };
  };
  board.config.reset = {[reset = step("reset")](Link*) { reset(); }};
  board.config.power_cycle = step("power cycle");
  board.config.reflash = step("reflash");
}

TEST_CASE("boards with one firmware divide the work, and none repeats another's") {
  SimulatedClock clock;
  Lab alone(clock);
  alone.add("a");
  const Duration time_alone = alone.run_exhaustively();
  Lab rack(clock);
  for (const char* name : {"a", "b", "c", "d"}) rack.add(name);
  CHECK(rack.run_exhaustively() < time_alone / 3);

  std::map<Input, unsigned> ran;
  for (const LabBoard& board : rack.boards) {
    for (const auto& [input, count] : board.ran) ran[input] += count;
  }
  CHECK(ran == alone.boards.front().ran);
  CHECK(rack.campaign->status().totals.valid == all_valid);
}

TEST_CASE("a board that is slow, missing or stalled holds no other up") {
  SimulatedClock clock;
  const auto executions_beside = [&](const std::function<void(Lab&)>& add_others) {
    Lab lab(clock);
    lab.add("good");
    add_others(lab);
    lab.run_for(5s);
    return static_cast<double>(lab.status_of(0).executions);
  };
  const double alone = executions_beside([](Lab&) {});
  CHECK(executions_beside([](Lab& lab) {
          lab.add("slow", "v1", 100ms);
          lab.add("missing").simulated.disconnect(1h);
          lab.after(1s, [&board = lab.add("stalled")] { board.simulated.stall(1h); });
        }) > 0.9 * alone);
}

TEST_CASE("a search that waits for one answer is not held up by a board in recovery") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.options.search.strategy = "exhaustive";
  LabBoard& stuck = lab.add("stuck");
  stuck.config.boot_time = 20s;
  lab.add("good");
  lab.after(200ms, [&] { stuck.simulated.stall(1h); });
  lab.after(10s, [&] { CHECK(lab.campaign->status().totals.valid == all_valid); });
  lab.run_exhaustively();
  CHECK(lab.events.back().done());
  CHECK(lab.findings().empty());
}

TEST_CASE("other firmware is kept apart, also on resuming, and the user is told") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.add("old", "v1").simulated.stall(300ms);
  LabBoard& other = lab.add("new", "v2");
  other.letters = "d";
  other.bug = "dd";
  lab.run_for(3s);
  CHECK_THAT(lab.notes, contains(R"(new runs the firmware "v2", not the firmware "v1": it is kept apart)"));

  lab.boards.reverse();
  lab.run_for(1s);
  CHECK_THAT(lab.notes, !contains("has changed") && !contains("rebuilt"));
  const auto holds = [&](const std::string& folder, char letter) {
    return std::ranges::any_of(lab.store->queue(folder), [&](const QueueEntry& entry) {
      return entry.content.input().find(letter) != Input::npos;
    });
  };
  const std::string other_queue = FirmwareSearch{.identity = "v2"}.queue_folder();
  CHECK((holds("queue", 'a') && !holds("queue", 'd')));
  CHECK((holds(other_queue, 'd') && !holds(other_queue, 'a')));
  REQUIRE(lab.findings().size() == 1);
  CHECK((lab.findings()[0].confirmed && lab.findings()[0].firmware == "v2" &&
         lab.findings()[0].not_on.empty()));
}

TEST_CASE("recovery climbs only as far as it must") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  Names taken;
  const std::string cure = GENERATE("nothing", "reset", "power cycle", "reflash");
  break_until(board, cure, taken);
  lab.after(1s, [&] { board.simulated.disconnect(cure == "nothing" ? 200ms : 1h); });
  lab.run_for(10s);

  const std::map<std::string, Names> expected{{"nothing", {}},
                                              {"reset", {"reset"}},
                                              {"power cycle", {"reset", "reset", "power cycle"}},
                                              {"reflash", {"reset", "reset", "power cycle", "reflash"}}};
  CHECK(taken == expected.at(cure));
  CHECK(lab.status_of(0).quarantines == 0);
  CHECK(lab.findings().empty());
}

TEST_CASE("a lost board is tried again ever less often, reflashed once, and taken back") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.add("good", "v1", 20ms);
  LabBoard& board = lab.add("lost", "v1", 20ms);
  Names taken;
  break_until(board, "", taken);
  std::size_t ran_before = 0;
  lab.after(1s, [&] { board.simulated.disconnect(59s); });
  lab.after(50s, [&] {
    ran_before = board.simulated.executions();
    CHECK_THAT(lab.status_of(1).activity, contains("in quarantine"));
  });
  lab.run_for(90s);

  CHECK(std::ranges::count(taken, "reflash") == 1);
  CHECK(std::ranges::count(taken, "power cycle") == 5);  // at once, and after 2, 4, 8 and 16 s more
  CHECK(board.simulated.executions() > ran_before);
  CHECK_THAT(lab.notes, contains("lost is in quarantine") && contains("a reflash did not help") &&
                            contains("lost is back"));
  CHECK(lab.findings().empty());
  CHECK(read_roster(*lab.store).at(1).quarantines == 1);
}

TEST_CASE("a board that someone else is using is not power-cycled") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  Names taken;
  break_until(board, "", taken);
  board.config.open_link = []() -> std::unique_ptr<Link> { throw BusyError("in use", ""); };
  CHECK_THROWS_WITH(lab.run_for(1s), "in use");
  CHECK(taken.empty());
}

TEST_CASE("a rack outlasts the loss of every board, for as long as it is told to") {
  SimulatedClock clock;
  Lab lab(clock);
  for (const char* name : {"a", "b"}) lab.add(name, "v1", 20ms).config.give_up_after = 30s;
  const auto cut_all = [&](Duration time) {
    lab.after(1s, [&lab, time] {
      for (LabBoard& board : lab.boards) board.simulated.disconnect(time);
    });
  };
  SECTION("they come back") {
    cut_all(15s);
    lab.run_for(40s);
    CHECK((lab.status_of(0).is_up && lab.status_of(1).is_up));
  }
  SECTION("they do not") {
    cut_all(1h);
    CHECK_THAT(message_of<LinkError>([&] { lab.run_for(1h); }),
               contains("no board is left") && contains("\n  b: "));
    CHECK(clock.now() < Time(40s));
  }
  SECTION("none was ever there") {
    for (LabBoard& board : lab.boards) board.simulated.disconnect(1h);
    CHECK_THROWS_AS(lab.run_for(1h), LinkError);
    CHECK(clock.now() < Time(1s));
  }
  CHECK(std::ranges::none_of(lab.findings(), &Finding::confirmed));
}

TEST_CASE("boards that hit one bug at once give one finding, confirmed on a second board") {
  SimulatedClock clock;
  Lab lab(clock);
  // Each crashes on its first sweep.
  for (const char* name : {"a", "b", "c", "d"}) lab.add(name).bug = "b";
  lab.run_for(5s);
  REQUIRE(lab.announced.size() == 1);
  REQUIRE(lab.findings().size() == 1);
  CHECK((lab.findings()[0].confirmed && !lab.findings()[0].also_on.empty()));
  CHECK(lab.files_in("crashes") == 1);
  CHECK(lab.files_in("unconfirmed") == 0);
}

TEST_CASE("a fault that only one board shows is that board's, and hides nothing") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.add("faulty").defect = "a";
  lab.add("good").simulated.stall(200ms);
  lab.add("also-good").simulated.stall(200ms);
  lab.run_for(5s);

  REQUIRE(lab.findings().size() == 1);
  const Finding finding = lab.findings()[0];
  CHECK((finding.is_board_fault() && !finding.confirmed && finding.board == "faulty"));
  CHECK(finding.not_on == Names{"also-good", "good"});
  CHECK(std::ranges::none_of(lab.announced, &Finding::confirmed));
  CHECK(lab.campaign->status().totals.crashes == 0);
  CHECK(lab.files_in("crashes") == 0);
  CHECK_THAT(lab.notes, contains("faulty is in quarantine") && contains("other boards do not have"));
  CHECK(lab.boards.back().ran.contains("a;"));
}

TEST_CASE("a finding stands on one board, until one that comes later overturns it") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.add("faulty").defect = "a";
  lab.add("late").simulated.disconnect(5s);
  lab.after(4s, [&] { CHECK(lab.files_in("crashes") == 1); });
  lab.run_for(10s);
  REQUIRE(lab.announced.size() == 2);
  CHECK(lab.announced[1].is_board_fault());
  CHECK(lab.files_in("crashes") == 0);
  CHECK(lab.files_in("unconfirmed") == 1);
}

TEST_CASE("a real bug is not lost to a second board that is odd, unlucky or guarded") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.add("first").bug = "a";
  LabBoard& second = lab.add("second");
  second.simulated.stall(200ms);
  SECTION("it does not have the bug, and a third has") { lab.add("third").bug = "a"; }
  SECTION("it shows the bug one time in three") {
    second.bug = "a";
    second.bug_period = 3;
  }
  SECTION("its guard refuses the input") {
    second.config.allows = [](ByteView input) { return input != "a"; };
  }
  lab.run_for(5s);
  REQUIRE(lab.findings().size() == 1);
  CHECK(lab.findings()[0].confirmed);
  CHECK(second.ran.contains("a") == !second.config.allows);
}

TEST_CASE("--runs is met exactly, also when the guard refuses the first candidates of every query") {
  SimulatedClock clock;
  Lab lab(clock);
  for (const char* name : {"a", "b"}) {
    lab.add(name).config.allows = [](ByteView input) { return input.ends_with('c') || input.ends_with('d'); };
  }
  lab.options.limits.runs = GENERATE(20, 21, 22, 23);
  lab.run_for(10s);
  CHECK(lab.campaign->status().run_executions == *lab.options.limits.runs);
}

TEST_CASE("--runs is met exactly, also when a busy host makes batches look slow") {
  SimulatedClock clock;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  lab.options.limits.runs = 20'000;
  for (const Duration time : {300ms, 500ms, 700ms}) lab.after(time, [&] { board.simulated.stall(100ms); });
  lab.run_for(1h);
  CHECK(board.simulated.executions() == 20'000);
}

TEST_CASE("a seed's set-up runs on the board before the seed, and is kept with what it leads to") {
  SimulatedClock clock;
  Lab lab(clock);
  const LabBoard& board = lab.add("a");
  lab.options.limits.time = 2s;
  lab.open().add_seed({{"open sesame"}, "abcab;"});
  lab.campaign->run();
  CHECK(board.ran.contains("open sesame"));
  CHECK(std::ranges::count(lab.store->queue(), Case({"open sesame"}, "abcab;"), &QueueEntry::content) == 1);
}

TEST_CASE("a declared checksum that leaves no room for an input is refused") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.add("a");
  lab.options.search.prefix = "abcd";
  lab.options.search.framing =
      infer_framing({hex_bytes("01 03 00 00 00 01 84 0a"), hex_bytes("01 03 00 00 00 02 c4 0b"),
                     hex_bytes("01 03 00 00 00 0a c5 cd")});
  CHECK_THAT(message_of<UsageError>([&] { lab.run_for(1s); }), contains("the checksum takes 2 bytes"));
}

TEST_CASE("the summary has a line for each board, over every run") {
  SimulatedClock clock;
  Lab lab(clock);
  lab.add("left");
  lab.add("right").simulated.disconnect(1h);
  lab.options.limits.runs = 500;
  lab.run_for(1h);
  lab.run_for(1h);
  CHECK(summarise(read_roster(*lab.store)) ==
        "  left: 1,000 executions, 0 resets\n  right: 0 executions, 0 resets, 2 quarantines, out of service");
}

}  // namespace
}  // namespace feeler::test
