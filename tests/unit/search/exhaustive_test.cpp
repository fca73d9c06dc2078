#include "host/search/exhaustive.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "host/search/alphabet.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/search/paper_subjects.hpp"

namespace feeler::paper {
namespace {

std::vector<Input> sorted(std::vector<Input> inputs) {
  std::ranges::sort(inputs);
  return inputs;
}

std::vector<Input> brute_force(const SearchOptions& options, const Subject& subject) {
  std::set<Input> all{options.prefix};
  std::vector<Input> valid;
  // An extension sorts after its stem, so the loop reaches it.
  for (const Input& input : all) {
    if (subject(input).outcome == Outcome::complete) valid.push_back(input);
    for (const Bytes& symbol : options.alphabet) {
      if (input.size() + symbol.size() <= options.max_len) all.insert(input + symbol);
    }
  }
  return valid;
}

TEST_CASE("exhaustive keeps exactly what brute force finds, once each, and ends") {
  const SearchOptions options =
      GENERATE(SearchOptions{.max_len = 7, .alphabet = {"(", ")", "?", "x"}},
               SearchOptions{.max_len = 8, .prefix = "(x", .alphabet = {"(", ")", "?", "x"}},
               SearchOptions{.max_len = 8, .alphabet = {"(", "()", "(x", ")", "x", "x)", "xx"}},
               SearchOptions{.max_len = 2, .prefix = "()", .alphabet = {"("}},
               SearchOptions{.max_len = 2, .alphabet = all_bytes()});
  const Run found = run(*make_exhaustive(options), brackets, SIZE_MAX);
  CHECK_FALSE(found.kept.empty());
  CHECK(sorted(found.kept) == brute_force(options, brackets));
  CHECK(std::set<Input>(found.executed.begin(), found.executed.end()).size() == found.executed.size());
}

TEST_CASE("exhaustive sweeps only after prefixes that are not incorrect") {
  const Run found = run(*make_exhaustive({.alphabet = all_bytes()}), word("HELLO"), SIZE_MAX);
  CHECK(found.kept == std::vector<Input>{"HELLO"});
  CHECK(found.executed.size() == 1 + 6 * 256);
}

TEST_CASE("exhaustive is not misled by early offsets, nor by replies that give no verdict") {
  const Outcome early = GENERATE(Outcome::incomplete, Outcome::wrong_length, Outcome::unknown);
  const Subject subject = [&](ByteView input) {
    return input.size() < 3 ? Result{early} : input == "abc" ? Result{Outcome::complete} : incorrect_at(0);
  };
  CHECK(run(*make_exhaustive({.alphabet = {"a", "b", "c"}}), subject, SIZE_MAX).kept ==
        std::vector<Input>{"abc"});
}

TEST_CASE("exhaustive does not extend an input that faulted or was not run") {
  const Outcome outcome =
      GENERATE(Outcome::refused, Outcome::too_long, Outcome::avoided, Outcome::crash, Outcome::hang);
  const auto exhaustive = make_exhaustive({.alphabet = {"a", "b"}, .device = {.min_input = 1}});
  CHECK(run(
            *exhaustive, [&](ByteView) { return Result{outcome}; }, 100)
            .executed == std::vector<Input>{"a", "b"});
}

TEST_CASE("exhaustive tries a blocked input again in each set-up") {
  const auto exhaustive = make_exhaustive({.alphabet = {"a", "b"}, .device = {.setups = {{"x"}, {"y"}}}});
  while (const auto query = exhaustive->next()) {
    const Subject locked = [](ByteView) { return Result{Outcome::blocked}; };
    exhaustive->take(answer(*query, query->setup == Setup{"y"} ? word("ab") : locked));
  }
  const auto found = exhaustive->take_valid();
  REQUIRE(found.size() == 1);
  CHECK(found[0].setup == Setup{"y"});
  CHECK(found[0].input() == "ab");
}

TEST_CASE("exhaustive loses nothing to late answers, queries taken back and restarts") {
  const SearchOptions options{.max_len = 8, .alphabet = {"(", ")", "x"}};
  Random random(GENERATE(range(1, 6)));
  auto exhaustive = make_exhaustive(options);
  std::vector<Query> outstanding;
  std::vector<Input> kept;
  for (;;) {
    while (outstanding.size() < 6) {
      const auto query = exhaustive->next();
      if (!query) break;
      outstanding.push_back(*query);
    }
    if (outstanding.empty()) break;
    random.shuffle(outstanding);
    if (random.chance(0.2)) {
      exhaustive->take_back(outstanding.back());
    } else {
      exhaustive->take(answer(outstanding.back(), brackets));
    }
    outstanding.pop_back();
    if (random.chance(0.05)) {
      const Bytes saved = exhaustive->save();
      exhaustive = make_exhaustive(options);
      REQUIRE(exhaustive->restore(saved));
      outstanding.clear();
    }
    for (const Case& valid : exhaustive->take_valid()) kept.push_back(valid.input());
  }
  CHECK(sorted(kept) == brute_force(options, brackets));
  CHECK_FALSE(make_exhaustive({.max_len = 9, .alphabet = options.alphabet})->restore(exhaustive->save()));
}

TEST_CASE("exhaustive's state stops growing in a search that has no end in sight") {
  const auto exhaustive = make_exhaustive({.max_len = 40, .alphabet = {"a", "b", "c", "d"}});
  const Subject endless = [](ByteView) { return Result{Outcome::incomplete}; };
  run(*exhaustive, endless, 50000);
  const std::size_t size = exhaustive->save().size();
  run(*exhaustive, endless, 200000);
  CHECK(exhaustive->save().size() < size * 5 / 4);
}

}  // namespace
}  // namespace feeler::paper
