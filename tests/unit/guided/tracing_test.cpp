// What the guided search reads from sweeps: forks in the cycle counts, fields, numbers and late rejections.
#include "host/search/guided/known_forks.hpp"
#include "host/search/guided/news_gauge.hpp"
#include "host/search/guided/snapshot.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/guided/driving.hpp"

namespace feeler::driving {
namespace {

using guided::Fork;

SearchOptions counted_options() {
  SearchOptions with = options(all_bytes());
  with.device.cycles = with.device.assist = true;
  return with;
}

/// Each of the symbols takes its own time, from `first_cost` up. All others take none.
Fork fork_of(ByteView symbols, std::int64_t first_cost) {
  Fork fork(1);
  for (guided::Symbol symbol = 0; symbol < 256; ++symbol) {
    const std::size_t place = symbols.find(static_cast<char>(symbol));
    if (place == ByteView::npos) fork[0].symbols.push_back(symbol);
    if (place != ByteView::npos) fork.push_back({0, first_cost + static_cast<std::int64_t>(place), {symbol}});
  }
  return fork;
}

Bytes distinct_exits(guided::KnownForks& forks, const Fork& fork, ByteView head) {
  Bytes symbols;
  for (const guided::Exit& exit : forks.exits_of(fork, head, 0)) {
    if (exit.is_distinct && exit.symbol != 0) push_byte(symbols, exit.symbol);
  }
  return symbols;
}

TEST_CASE("a known fork that shows inside another leaves only the other's own exits") {
  guided::KnownForks forks;
  CHECK(distinct_exits(forks, fork_of("!$@AP", 5), "") == "!$@AP");
  CHECK(distinct_exits(forks, fork_of("!$@APx", 20), "$") == "x");
  // A symbol of the known fork that takes another time than its fellows leads elsewhere.
  CHECK(distinct_exits(forks, fork_of("!$@AzP", 20), "!") == "Pz");
}

TEST_CASE("a line that needs a run of separators is completed") {
  const Subject parser = [](ByteView input) -> Result {
    if (!input.ends_with('\n')) return {.outcome = Outcome::incomplete, .cycles = input.size()};
    const bool has_run = input.find("||||||||||") != ByteView::npos && input.size() <= 12;
    return {.outcome = has_run ? Outcome::complete : Outcome::incorrect, .cycles = input.size()};
  };
  SearchOptions with = counted_options();
  const bool sweeps_runs = GENERATE(true, false);
  if (!sweeps_runs) with.without = {"runs"};
  CHECK(Driver(with, parser).runs_valid([](const Input&) { return true; }, 100'000) == sweeps_runs);
}

TEST_CASE("a restored search follows the leads that the saved one had yet to, in their order") {
  const SearchOptions with = counted_options();
  guided::Exchange exchange(with.device);
  guided::Knowledge saved{guided::Search(with, exchange)}, restored{guided::Search(with, exchange)};
  saved.search.leads.add({{.body = "later"}, 3}, 20);
  saved.search.leads.add({{.body = "the sooner"}, 10});
  saved.search.prober.trust.rejects_late = true;
  REQUIRE(restore_search(restored, save_search(saved, 0)));
  CHECK(restored.search.prober.trust.rejects_late);
  guided::Leads& leads = restored.search.leads;
  REQUIRE(leads.by_cost().size() == 2);
  CHECK(leads.take().member.body == "the sooner");
  CHECK(leads.take().at == 3);
}

TEST_CASE("a restored search goes on with its survey where the saved one was") {
  const SearchOptions with = options();
  guided::Exchange exchange(with.device);
  guided::Knowledge saved{guided::Search(with, exchange)}, restored{guided::Search(with, exchange)};
  saved.survey.places = {{.next = 95}, {.next = 12, .texts_in_a_row = 3}};
  REQUIRE(restore_search(restored, save_search(saved, 0)));
  REQUIRE(restored.survey.places.size() == 2);
  CHECK(restored.survey.places[0].next == 95);
  CHECK(restored.survey.places[1].texts_in_a_row == 3);
}

TEST_CASE("counts that must be above zero and agree are filled in") {
  // Command 0x42 has three counts of 16 bits, and then the size of a payload of as many words as the last.
  SearchOptions with = counted_options();
  const bool fills = GENERATE(true, false);
  if (!fills) with.without = {"ones"};
  Driver driver(with, [](ByteView input) -> Result {
    if (input.empty()) return {.outcome = Outcome::incomplete, .cycles = 5};
    if (input[0] != 0x42) return {.outcome = Outcome::incorrect, .cycles = 10};
    if (input.size() < 8 || input.size() < 8U + byte_at(input, 7))
      return {.outcome = Outcome::incomplete, .cycles = 20};
    bool is_sound = input.size() == 8U + byte_at(input, 7) && byte_at(input, 7) == 2 * byte_at(input, 6);
    for (const std::size_t at : {1, 3, 5}) is_sound = is_sound && input[at] == 0 && input[at + 1] > 0;
    return {.outcome = is_sound ? Outcome::complete : Outcome::incorrect, .cycles = 30};
  });
  CHECK(driver.runs_valid([](const Input&) { return true; }, 60'000) == fills);
}

TEST_CASE("a range of numbers in hex that only the counts show is found, and so is what follows it") {
  // Any letters, with %XXXX for a number. One from 0x7E00 to 0x7EFF takes longer. "%%" stands for "%".
  const Subject parser = [](ByteView input) -> Result {
    std::uint32_t cycles = 10;
    for (std::size_t at = 0; at < input.size(); ++at) {
      if (input[at] < ' ') return {.outcome = Outcome::incorrect, .offset = at, .cycles = cycles};
      if (input[at] != '%') continue;
      if (input.substr(++at).starts_with('%')) continue;
      const ByteView digits = input.substr(at, 4);
      if (digits.find_first_not_of("0123456789ABCDEF") != ByteView::npos)
        return {.outcome = Outcome::incorrect, .cycles = cycles};
      if (digits.size() < 4) return {.outcome = Outcome::incomplete, .cycles = cycles};
      cycles += digits.starts_with("7E") ? 9 : 4;
      at += 3;
    }
    return {.outcome = Outcome::complete, .cycles = cycles};
  };
  SearchOptions with = counted_options();
  const bool sweeps_numbers = GENERATE(true, false);
  if (!sweeps_numbers) with.without = {"hex"};
  Driver driver(with, parser);
  driver.strategy->add_seed({{}, "%0041"});
  const auto is_wanted = [](const Input& input) {
    return input.starts_with("%7E") && input.find("%%G") == 5;
  };
  CHECK(driver.runs_valid(is_wanted) == sweeps_numbers);
}

TEST_CASE("a word is spelled out though the adapter calls a wrong last byte incomplete") {
  const Bytes word = "Zq7#k";
  Driver driver(options(), [&](ByteView input) -> Result {
    const std::size_t good = common_prefix_size(input, word);
    if (input == word) return {Outcome::complete};
    return good + 1 >= input.size() ? Result{Outcome::incomplete} : incorrect_at(good);
  });
  CHECK(driver.finds(word, 10'000));
}

TEST_CASE("a device tells fewer results apart while its news fills the link, and more once it does not") {
  guided::NewsGauge gauge;
  const unsigned finest = gauge.cycle_bits();
  for (int batch = 0; batch < 20; ++batch) gauge.note(3);
  CHECK((gauge.cycle_bits() == 0 && !gauge.wants_offsets()));
  for (int batch = 0; batch < 200; ++batch) gauge.note(0);
  CHECK((gauge.cycle_bits() == finest && finest > 0 && gauge.wants_offsets()));
}

TEST_CASE("a slow link's idle time goes to mutants, unless the campaign spares executions") {
  const auto queries_in_budget = [](bool spares_executions) {
    SearchOptions with = counted_options();
    with.device.cycles = false;
    with.spares_executions = spares_executions;
    Driver driver(with, lists);
    driver.run(300'000);
    return driver.queries;
  };
  CHECK(10 * queries_in_budget(true) > 11 * queries_in_budget(false));
}

}  // namespace
}  // namespace feeler::driving
