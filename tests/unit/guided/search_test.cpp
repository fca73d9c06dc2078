#include "tests/support/catch.hpp"
#include "tests/unit/guided/driving.hpp"

namespace feeler::driving {
namespace {

bool any(const Input& /*input*/) { return true; }

std::vector<Input> executed(Driver& driver, std::size_t budget) {
  std::vector<Input> inputs;
  driver.runs([&](const Input& input) { return inputs.push_back(input), false; }, budget);
  return inputs;
}

void require_kept_are_valid(const Driver& driver) {
  REQUIRE(!driver.kept.empty());
  for (const Case& valid : driver.kept) REQUIRE(lists(valid.input()).outcome == Outcome::complete);
}

TEST_CASE("guided search spells out a word in a few sweeps for each byte") {
  Driver driver(options(all_bytes()), paper::word("HELLO\x01\xfe"));
  CHECK(driver.finds("HELLO\x01\xfe", 15'000));
  driver.run(20'000);
  REQUIRE(driver.kept.size() == 1);
  CHECK(driver.kept[0].input() == "HELLO\x01\xfe");
}

TEST_CASE("letters that leave no choice are learned as a token") {
  Driver driver(options(), paper::word("HELLO;"));
  driver.run(10'000);
  CHECK(driver.knows("HELLO"));
}

TEST_CASE("guided search learns a state for each kind of prefix, and keeps only valid inputs") {
  Driver driver(options(), lists);
  driver.run(100'000);
  require_kept_are_valid(driver);
  const Learned learned = driver.strategy->learned();
  CHECK(learned.states.size() >= 6);
  CHECK(learned.states.size() <= 10);
  for (const LearnedState& state : learned.states) {
    if (state.closer) CHECK(lists(state.example + *state.closer).outcome == Outcome::complete);
  }
}

TEST_CASE("the same seed gives the same search, and another seed another") {
  SearchOptions other = options();
  other.seed = 2;
  Driver first(options(), lists), second(options(), lists), third(other, lists);
  const auto inputs = executed(first, 20'000);
  CHECK((inputs == executed(second, 20'000)));
  CHECK((inputs != executed(third, 20'000)));
}

TEST_CASE("guided search keeps to the prefix, the lengths and the alphabet") {
  SearchOptions limited = options(parse_alphabet("[],1", {}));
  limited.prefix = "[1,";
  limited.max_len = 12;
  limited.device.min_input = 6;
  Driver driver(limited, lists);
  CHECK(!driver.runs(
      [](const Input& input) {
        return !input.starts_with("[1,") || input.size() < 6 || input.size() > 12 ||
               input.find_first_not_of("[],1") != Input::npos;
      },
      30'000));
  require_kept_are_valid(driver);
}

TEST_CASE("with an alphabet of tokens, every input is made of them") {
  Driver driver(options({"[[", "]]", ",", "\"ab\""}), lists);
  CHECK(!driver.runs(
      [](Input input) {
        for (const ByteView token : {"\"ab\"", "[[", "]]", ","}) {
          for (std::size_t at = 0; (at = input.find(token)) != Input::npos;) input.erase(at, token.size());
        }
        return !input.empty();
      },
      20'000));
  require_kept_are_valid(driver);
}

TEST_CASE("a search with no room after its prefix runs the prefix and ends") {
  SearchOptions full = options();
  full.prefix = "[1]";
  full.max_len = 3;
  Driver driver(full, lists);
  CHECK(executed(driver, 100) == std::vector<Input>{"[1]"});
  require_kept_are_valid(driver);
}

TEST_CASE("guided search serves a rack: many queries out, answered in any order or taken back") {
  Driver driver(options(), lists);
  driver.in_flight = 256;
  driver.shuffled = true;
  driver.run(200'000);
  CHECK(driver.most_in_flight == 256);
  require_kept_are_valid(driver);
  CHECK(driver.strategy->progress().states >= 6);
}

TEST_CASE("a seed is finished, whether cut short or partly wrong") {
  const Input good = Input(20, '[') + "7,\"seed";
  const Input seed = good + GENERATE("", "?]]");
  Driver driver(options(), lists);
  driver.strategy->add_seed({{}, seed});
  CHECK(driver.runs_valid([&](const Input& input) { return input.starts_with(good); }));
}

TEST_CASE("a seed is mutated in its own set-up, and blocked inputs are tried in the device's") {
  const Setup session{"\x10\x03"};
  const bool seeded = GENERATE(true, false);
  SearchOptions with = options();
  if (!seeded) with.device.setups = {session};
  Driver driver(with, {});
  driver.subject = [&](ByteView input) -> Result {
    if (!input.starts_with('W')) return incorrect_at(0);
    return driver.setup == session ? lists(input.substr(1)) : Result{Outcome::blocked};
  };
  if (seeded) driver.strategy->add_seed({session, "W1"});
  CHECK(driver.runs_valid([](const Input& input) { return input.starts_with("W[["); }));
  driver.run(5'000);
  REQUIRE(!driver.kept.empty());
  for (const Case& valid : driver.kept) CHECK(valid.setup == session);
}

TEST_CASE("guided search carries on through every outcome") {
  const auto outcome = GENERATE(Outcome::blocked, Outcome::wrong_length, Outcome::unknown, Outcome::refused,
                                Outcome::too_long, Outcome::avoided, Outcome::crash, Outcome::hang);
  Driver always(options(), [&](ByteView) { return Result{outcome}; });
  always.run(10'000);
  CHECK(always.executions >= 10'000);
  CHECK(always.kept.empty());

  Driver partly(options(),
                [&](ByteView input) { return input.ends_with('5') ? Result{outcome} : lists(input); });
  CHECK(partly.runs_valid([](const Input& input) { return input.starts_with("[["); }));
}

TEST_CASE("a length-delimited field is filled, though most lengths do not fit") {
  SearchOptions seeded = options(all_bytes());
  seeded.seed = GENERATE(range(1, 11));
  Driver driver(seeded, [](ByteView input) -> Result {
    if (!input.empty() && byte_at(input, 0) < 70) return incorrect_at(0);
    if (input.empty() || input.size() <= byte_at(input, 0) + 1U) return {Outcome::incomplete};
    const bool right = input.size() == byte_at(input, 0) + 2U && input.back() == 3;
    return {right ? Outcome::complete : Outcome::incorrect};
  });
  CHECK(driver.runs_valid(any));
}

TEST_CASE("the one sign that starts a valid input is found among many that lead nowhere") {
  // Only "^|;;" is valid. Any first byte may also be followed by letters, which lead through many states.
  const Subject parser = [](ByteView input) -> Result {
    if (input.empty()) return {Outcome::incomplete};
    const bool is_live = input[0] == '^';
    for (std::size_t at = 1; at < input.size(); ++at) {
      const char c = input[at];
      const bool is_decoy = c >= 'a' && c <= 'z' && (at == 1 || c % 16 != input[at - 1] % 16);
      if (is_live && input[1] == '|' ? at > 3 || c != "|;;"[at - 1] : !is_decoy) return incorrect_at(at);
    }
    return {is_live && input == "^|;;" ? Outcome::complete : Outcome::incomplete};
  };
  const bool surveys = GENERATE(true, false);
  unsigned found = 0;
  for (unsigned seed = 1; seed <= 6; ++seed) {
    SearchOptions with = options();
    with.seed = seed;
    if (!surveys) with.without = {"survey"};
    found += Driver(with, parser).runs_valid([](const Input&) { return true; }, 20'000);
  }
  CHECK((found == 6) == surveys);
}

TEST_CASE("a survey does not hold up the given words where any text may start a line") {
  const auto executions = [](const std::vector<std::string>& without) {
    SearchOptions with = options();
    with.device.sweeps = false;
    with.dictionary = {"reboot"};
    with.without = without;
    Driver driver(with, line("reboot"));
    REQUIRE(driver.finds("reboot\n"));
    return driver.executions;
  };
  CHECK(executions({}) < executions({"survey"}) + 16 * printable_bytes().size());
}

TEST_CASE("a dead prefix that looks incomplete does not take the search's time") {
  Driver driver(options(), [](ByteView input) {
    return input.starts_with('!') ? Result{Outcome::incomplete} : lists(input);
  });
  CHECK(std::ranges::count_if(executed(driver, 200'000),
                              [](const Input& input) { return input.starts_with('!'); }) < 50'000);
}

TEST_CASE("a keyword with no feedback is found among common words, made-up ones, and given ones") {
  SearchOptions with = options();
  const Bytes keyword = GENERATE("status", "HELP", "zog", "frobnicate", "quuxify");
  if (keyword == "frobnicate") {
    for (int i = 0; i < 200; ++i) with.dictionary.push_back("word" + std::to_string(i));
    with.dictionary.push_back(keyword);
  }
  Driver driver(with, line(keyword));
  if (keyword == "quuxify") driver.heard = {"usage", keyword};
  INFO(keyword);
  while (!driver.knows(keyword) && driver.executions < 1'000'000) driver.run(5'000);
  CHECK(driver.knows(keyword));
}

TEST_CASE("a keyword that only links two valid inputs is used, though no verdict leads to it") {
  SearchOptions with = options();
  with.dictionary = {"otherwise"};
  const auto is_phrase = [](ByteView text) {
    return text.starts_with('[') && lists(text).outcome == Outcome::complete;
  };
  Driver driver(with, [&](ByteView input) -> Result {
    const std::size_t at = input.find("otherwise");
    if (at == ByteView::npos) return lists(input);
    const ByteView rest = input.substr(at + 9);
    const bool linked = at >= 8 && is_phrase(input.substr(0, at)) && rest.size() >= 8 && is_phrase(rest);
    return {linked ? Outcome::complete : Outcome::incorrect};
  });
  driver.run(400'000);
  CHECK(std::ranges::any_of(
      driver.kept, [](const Case& valid) { return valid.input().find("otherwise") != Input::npos; }));
}

TEST_CASE("a keyword is read off stable cycle counts, and unstable ones are not asked for") {
  const Bytes keyword = "xK7q_pZ2";
  const bool stable = GENERATE(true, false);
  SearchOptions with = options(all_bytes());
  with.device.cycles = true;
  Random jitter(1);
  Driver driver(with, [&](ByteView input) {
    Result result = line(keyword)(input);
    const std::size_t compared = input.ends_with('\n') ? common_prefix_size(input, keyword) : 0;
    // As in newlib, four right bytes are compared at once.
    result.cycles =
        100 + 5 * input.size() + 7 * (compared / 4) + 6 * (compared % 4) + (stable ? 0 : jitter.below(200));
    return result;
  });
  CHECK(driver.finds(keyword + "\n", 150'000) == stable);
  driver.run(5'000);
  CHECK(driver.knows(keyword) == stable);
}

TEST_CASE("valid inputs are stretched to the buffer's size") {
  Driver driver(options(), lists);
  CHECK(driver.runs_valid([](const Input& input) { return input.find(Input(50, '[')) != Input::npos; },
                          1'500'000));
  CHECK(driver.runs_valid([](const Input& input) { return input.size() == 128; }, 1'500'000));
}

TEST_CASE("numbers are set to their boundaries") {
  Driver driver(options(), [](ByteView input) -> Result {
    if (!ByteView("n=").starts_with(input.substr(0, 2))) return {Outcome::incorrect};
    const std::size_t end = input.find_first_not_of("0123456789", 2);
    if (end == ByteView::npos) return {Outcome::incomplete};
    return {end > 2 && input.substr(end) == ";" ? Outcome::complete : Outcome::incorrect};
  });
  CHECK(driver.finds("n=4294967296;", 1'000'000));
}

TEST_CASE("noisy verdicts make neither false states nor false valid inputs") {
  Random noise(3);
  Driver driver(options(), [&](ByteView input) {
    if (!noise.chance(0.01)) return lists(input);
    return Result{std::array{Outcome::complete, Outcome::incomplete, Outcome::incorrect}.at(noise.below(3))};
  });
  driver.run(400'000);
  CHECK(driver.strategy->progress().states <= 12);
  CHECK(driver.kept.size() >= 10);
  require_kept_are_valid(driver);
}

TEST_CASE("details that change from run to run are ignored") {
  std::uint16_t counter = 0;
  Driver driver(options(), [&](ByteView input) {
    Result result = lists(input);
    result.detail = ++counter / 16;
    return result;
  });
  driver.run(100'000);
  CHECK(driver.strategy->progress().states <= 10);
}

TEST_CASE("nested inputs are still found when verdicts are poor") {
  const int flaw = GENERATE(0, 1, 2);
  INFO(flaw);
  Driver driver(options(), [&](ByteView input) {
    Result result = lists(input);
    if (flaw == 0 && result.outcome == Outcome::incorrect) result = {Outcome::incomplete};
    if (flaw == 1 && result.offset) result.offset = 0;
    if (flaw == 2 && result.outcome == Outcome::incomplete) result = incorrect_at(input.size());
    return result;
  });
  CHECK(driver.runs_valid([&](const Input& input) { return input.starts_with(flaw == 0 ? "[" : "[["); },
                          500'000));
}

TEST_CASE("a restored search knows what the saved one did, and does not report it again") {
  Driver first(options(), lists), second(options(), lists);
  first.run(100'000);
  first.strategy->add_seed({{}, "[\"waiting"});
  REQUIRE(second.strategy->restore(first.strategy->save()));
  CHECK(to_dot(second.strategy->learned()) == to_dot(first.strategy->learned()));
  CHECK(second.finds("[\"waiting", 1'000));
  second.run(50'000);
  for (const Case& valid : second.kept) CHECK(std::ranges::count(first.kept, valid) == 0);
}

TEST_CASE("a damaged snapshot, or one with other options, is refused") {
  Driver first(options(), lists);
  first.run(20'000);
  const Bytes saved = first.strategy->save();
  CHECK(!make_guided(options(all_bytes()))->restore(saved));
  const auto other = make_guided(options());
  CHECK(!other->restore(""));
  CHECK(!other->restore(saved.substr(0, saved.size() / 2)));
  for (std::size_t at = 64; at + 16 < saved.size(); at += 97) {
    Bytes damaged = saved;
    damaged[at] ^= 0x10;
    CHECK(!other->restore(damaged));
  }
  CHECK(other->progress().states == 0);
}

}  // namespace
}  // namespace feeler::driving
