// The search for sequences, on the bootloader, on small protocols, on a console and on an ECU.
#include "host/core/carry.hpp"
#include "host/device/console/console.hpp"
#include "host/search/alphabet.hpp"
#include "host/search/guided/guided.hpp"
#include "host/search/sequences/corpus.hpp"
#include "host/search/sequences/sequences.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/rigs/simulated_bootloader.hpp"
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

struct SequenceSearch {
  explicit SequenceSearch(Runner& on, std::uint64_t seed = 1, std::vector<Bytes> dictionary = {})
      : runner(on),
        options{.seed = seed,
                .max_len = 64,
                .alphabet = all_bytes(),
                .dictionary = std::move(dictionary),
                .device = on.device().info()} {
    options.device.costs.per_execution = 25us;
    strategy = make_sequences(options, make_guided(options), make_guided);
  }

  /// Whether it was done within the time.
  bool run(Duration time, const std::function<bool()>& is_done = [] { return false; }) {
    const Clock& clock = runner.device().clock();
    const Time end = clock.now() + time;
    for (bool feeds = true; feeds || runner.outstanding() != 0; feeds = clock.now() < end && !is_done()) {
      while (feeds && runner.has_room()) {
        auto query = strategy->next();
        if (!query) break;
        runner.submit(std::move(*query));
      }
      REQUIRE(runner.outstanding() != 0);
      strategy->take(runner.receive());
      for (Case& found : strategy->take_valid()) valid.push_back(std::move(found));
    }
    return is_done();
  }

  StateMachine machine() const { return strategy->learned().protocol; }

  Runner& runner;
  SearchOptions options;
  std::unique_ptr<Strategy> strategy;
  std::vector<Case> valid;
};

std::vector<std::size_t> depths_of(const StateMachine& machine) {
  std::vector<std::size_t> depths;
  depths.reserve(machine.ways.size());
  for (const Setup& way : machine.ways) depths.push_back(way.size());
  return depths;
}

/// Takes the messages in `steps` in their order, and crashes at "!" after the last. "?" is always accepted.
struct Lock {
  static inline std::size_t opened = 0;
  static inline std::uint32_t messages = 0, ticks = 0;
  static inline Bytes reply;

  static SimulatedTarget target(
      const Sequence& steps, const std::function<Bytes()>& status = [] { return "ok"; }) {
    SimulatedTarget lock = target_of([=](SimulatedBoard& board, ByteView input) {
      ++messages, ++ticks;
      reply = status();
      const auto step = static_cast<std::size_t>(std::ranges::find(steps, input) - steps.begin());
      if (input == "!" && opened == steps.size()) board.crash(0x1234);
      if (input == "?") return feeler_with_reply(feeler_complete(), reply.data(), reply.size());
      if (step == steps.size() && input != "!")
        return input.empty() ? feeler_incomplete() : feeler_incorrect();
      if (step != opened) return feeler_blocked();
      ++opened;
      return feeler_complete();
    });
    lock.reset = [] { opened = messages = 0; };
    lock.stateful = true;
    lock.setup_size = 512;
    lock.reply = [](std::uint8_t* bytes, std::size_t capacity) {
      return reply.copy(reinterpret_cast<char*>(bytes), capacity);
    };
    return lock;
  }
};

/// A shell whose "dump" faults once "auth" has had the number that "hello" prints, which differs on each
/// boot.
struct GuardedShell {
  SimulatedClock clock;
  std::unique_ptr<LineEnd> port;
  Task shell;
  Duration boot_time;
  unsigned boots = 0;
  Bytes token;
  bool is_open = false;
  std::vector<Bytes> executed;
  KnownFaults known;
  std::optional<Device> device;
  std::optional<Runner> runner;

  explicit GuardedShell(Duration booting) : boot_time(booting) {
    const ConsoleConfig config{.carries_values = true,
                               .prompt = Pattern("sh> "),
                               .incorrect = {Pattern("^error")},
                               .blocked = {Pattern("^denied")},
                               .crash = {Pattern("FAULT at (\\w+)")}};
    DeviceConfig board{.name = "shell", .reset = {[](Link*) {}, Reset::Effect::breaks_link}};
    board.stateful = board.carries_state = true;
    board.allows = [config](ByteView line) { return config.allows(line) && !line.starts_with("wipe"); };
    board.make_dialect = [config](const DialectServices& services) {
      return make_console_dialect(services, config);
    };
    board.open_link = [this]() -> std::unique_ptr<Link> {
      shell = Task();
      auto ends = make_simulated_line(clock, LineModel::uart(115200, 1ms));
      port = std::move(ends.second);
      shell = clock.spawn([this] { serve(); });
      return std::move(ends.first);
    };
    device.emplace(clock, board).connect();
    runner.emplace(*device, known, RunnerOptions{.avoid = true});
  }

  std::string respond(const Bytes& line) {
    executed.push_back(line);
    if (line == "hello")
      return "your token is " + (token = std::to_string(stable_hash("", boots) % 90000000 + 10000000));
    if (line.starts_with("auth")) {
      if (token.empty()) return "denied";
      is_open = line == "auth " + token;
      return is_open ? "welcome" : "error: wrong token";
    }
    if (line == "dump") return is_open ? "FAULT at 0x1234" : "denied";
    return "error: no such command";
  }

  void serve() {
    ++boots;
    token.clear();
    is_open = false;
    clock.sleep_for(boot_time);
    port->read(clock.now());
    for (Bytes line;;) {
      for (const char c : port->read(never)) {
        if (c != '\r' && c != '\x03') {
          line += c;
          port->write(Bytes(1, c));
          continue;
        }
        port->write("\r\n" + (line.empty() || c != '\r' ? "" : respond(line) + "\r\n") + "sh> ");
        line.clear();
      }
    }
  }
};

}  // namespace

TEST_CASE("with no seeds, each bug of the bootloader is found, and its sequence is the shortest") {
  BenchTop top({}, simulated_bootloader(), {.avoid = true});
  SequenceSearch search(top.runner);
  REQUIRE(search.run(10min, [&] { return top.confirmed().size() == 4; }));
  std::map<std::uint32_t, std::size_t> steps;
  for (const Finding& finding : top.confirmed())
    steps[finding.fault.pc.value() / bootloader_bug_spacing] = finding.reproducer.messages().size();
  CHECK(steps == std::map<std::uint32_t, std::size_t>{{1, 7}, {2, 4}, {3, 6}, {4, 5}});
  CHECK(std::ranges::any_of(search.valid, [](const Case& valid) { return has_carry(valid.input()); }));
}

TEST_CASE("counters and clocks in replies make no states") {
  std::function<Bytes()> status = [] { return "ok"; };
  SECTION("a plain reply") {}
  SECTION("a count of the messages since the reset") {
    status = [] { return one_byte(Lock::messages); };
  }
  SECTION("a clock") {
    status = [] { return std::to_string(Lock::ticks); };
  }
  SECTION("a slow clock") {
    status = [] { return std::to_string(Lock::ticks / 20000); };
  }
  BenchTop top({}, Lock::target({"a", "b", "c"}, status), {.avoid = true});
  SequenceSearch search(top.runner);
  search.run(6s);
  const StateMachine machine = search.machine();
  CHECK(machine.ways == std::vector<Setup>{{}, {"a"}, {"a", "b"}, {"a", "b", "c"}});
  CHECK(machine.transitions.size() == 3);
  CHECK(top.confirmed().size() == 1);
}

TEST_CASE("a type of two bytes is found although neither shows alone") {
  SimulatedTarget target = target_of([](SimulatedBoard&, ByteView input) {
    if (input.size() < 4) return feeler_incomplete();
    return input.starts_with("\xc0\x21") ? feeler_complete() : feeler_blocked();
  });
  target.reset = [] {};
  target.stateful = true;
  BenchTop top({}, target);
  SequenceSearch search(top.runner);
  CHECK(search.run(20s, [&] { return !search.valid.empty(); }));
}

TEST_CASE("an answer that most first bytes get is no sign of a type of message") {
  const DeviceInfo device;
  const CounterGauge gauge;
  sequences::Corpus corpus(device, gauge, 0);
  const Result usual{.outcome = Outcome::complete, .cycles = 50};
  corpus.add({.message = "\x01-", .outcome = usual.outcome}, usual);
  CHECK(corpus.judge("\x02-", usual) == sequences::Novelty::verdict);
  corpus.note_usual("\x03-", usual);
  CHECK(corpus.judge("\x02-", usual) == sequences::Novelty::none);
  CHECK(corpus.judge("\x02-", {.outcome = usual.outcome, .cycles = 51}) == sequences::Novelty::verdict);
  // What the first byte showed says nothing about the second.
  ++corpus.selector;
  CHECK(corpus.judge("\x01\x02", usual) == sequences::Novelty::verdict);
}

TEST_CASE("a state that shows only in a reply's bytes is learned") {
  static char mode = 0;
  SimulatedTarget target = target_of([](SimulatedBoard&, ByteView input) {
    if (input == "m") mode = 1;
    Lock::reply = Bytes(1, input == "?" ? mode : '\0');
    return input == "m" || input == "?" ? feeler_complete() : feeler_incorrect();
  });
  target.reset = [] { mode = 0; };
  target.stateful = true;
  target.reply = Lock::target({}).reply;
  BenchTop top({}, target);
  SequenceSearch search(top.runner);
  search.run(2s);
  CHECK(search.machine().ways == std::vector<Setup>{{}, {"m"}});
}

TEST_CASE("a seed's order is a way into states that no search could guess") {
  const Sequence steps{"\x01 a long password", "\x02 and another one", "\x03 and a third"};
  BenchTop top({}, Lock::target(steps), {.avoid = true});
  SequenceSearch search(top.runner);
  Sequence recording{"?", steps[0], "?", "noise", steps[1]};
  recording.insert(recording.end(), GENERATE(1, 100), "?");
  recording.push_back(steps[2]);
  search.strategy->add_seed(Case::of_sequence(recording));
  REQUIRE(search.run(30s, [&] { return !top.confirmed().empty(); }));
  CHECK(top.confirmed()[0].reproducer.messages() == Sequence{steps[0], steps[1], steps[2], "!"});
}

TEST_CASE("a resumed search knows its states, and one that began with single messages goes on") {
  BenchTop top({}, Lock::target({"a", "b", "c"}), {.avoid = true});
  SequenceSearch first(top.runner), second(top.runner, 2), third(top.runner);
  first.run(3s);
  const Bytes saved = first.strategy->save();
  REQUIRE(second.strategy->restore(saved));
  CHECK(second.machine().ways == first.machine().ways);
  second.run(3s);
  CHECK(depths_of(second.machine()) == std::vector<std::size_t>{0, 1, 2, 3});

  CHECK(!third.strategy->restore(saved.substr(0, saved.size() / 2)));
  CHECK(third.strategy->restore(make_guided(third.options)->save()));
}

TEST_CASE("on a console, a token is carried from a reply, and nothing that the guard refuses is typed") {
  GuardedShell shell(500ms);
  SequenceSearch search(*shell.runner, GENERATE(1, 2, 3), {"hello", "auth", "dump", "wipe"});
  REQUIRE(search.run(30min, [&] { return !shell.known.all().empty(); }));
  const Finding& finding = shell.known.all().front();
  CHECK(finding.confirmed);
  CHECK(finding.reproducer.messages() == Sequence{"hello", "auth {{reply:68:14:8}}", "dump"});
  CHECK(std::ranges::none_of(shell.executed, [](const Bytes& line) { return line.starts_with("wipe"); }));
}

TEST_CASE("the dearer a reset is, the more lines follow each") {
  const auto lines_per_boot = [](Duration boot_time) {
    std::size_t lines = 0, boots = 0;
    for (const std::uint64_t seed : {1, 2, 3}) {
      GuardedShell shell(boot_time);
      SequenceSearch(*shell.runner, seed, {"hello"}).run(10min);
      CHECK(to_seconds(boot_time) * shell.boots < 0.7 * to_seconds(shell.clock.now() - Time()));
      lines += shell.executed.size(), boots += shell.boots;
    }
    return lines / boots;
  };
  CHECK(lines_per_boot(4s) > 2 * lines_per_boot(100ms));
}

TEST_CASE("on an ECU, sessions are learned as states, and steps that wear it are not repeated") {
  EcuBench bench;
  bench.allow_flashing(100);
  bench.give(flash_recording());
  bench.start(true);
  REQUIRE(bench.device->info().stateful);
  SequenceSearch search(*bench.runner);
  search.strategy->add_seed(Case::of_sequence(flash_recording()));
  search.run(2min);
  const StateMachine machine = search.machine();
  CHECK(std::ranges::count(machine.ways, extended()) == 1);
  CHECK(bench.ecu.count(hex("31 01 ff 00")) == 0);
}

TEST_CASE("on a KWP2000 ECU, a request that opens another is learned as a step") {
  EcuBench bench;
  bench.config = {.allowed = AllowList(Protocol::kwp)};
  bench.config.allowed.allow("start-diagnostic-session 89");
  bench.config.allowed.allow("start-routine-by-local-identifier");
  bench.config.sessions = sessions_allowed_by(bench.config.allowed);
  const Setup way{hex("10 89"), hex("31 01")};
  std::size_t steps = 0;
  bench.ecu.quirk = [&](const Bytes& request) {
    const Bytes refusal = "\x7f" + request.substr(0, 1);
    Bytes reply = refusal + '\x12';
    if (request == hex("3E")) reply = hex("7E");
    if (request == hex("10 81") || request == way[0])
      steps = request == way[0], reply = hex("50") + request[1];
    if (request == way[1]) reply = steps > 0 ? (steps = 2, hex("71 01")) : refusal + '\x80';
    if (request == hex("21 02")) reply = steps == 2 ? hex("61 02 09") : refusal + '\x22';
    bench.ecu.reply(reply);
    return true;
  };
  bench.start(true);
  SequenceSearch search(*bench.runner);
  search.strategy->add_seed({{}, hex("21 02")});
  search.strategy->add_seed({{way[0]}, way[1]});
  CHECK(search.run(10min, [&] { return std::ranges::count(search.machine().ways, way) == 1; }));
}

}  // namespace feeler::test
