#include "host/search/classic.hpp"

#include <algorithm>

#include "host/search/alphabet.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/search/paper_subjects.hpp"

namespace feeler::paper {
namespace {

using Inputs = std::vector<Input>;

SearchOptions bytes_with_seed(int seed) {
  return {.seed = static_cast<std::uint64_t>(seed), .alphabet = all_bytes()};
}

/// Reads two bytes at a time, so it cannot judge the first until it has the second.
Subject jpeg_markers(bool with_offsets) {
  return [with_offsets](ByteView input) -> Result {
    const ByteView wanted = "\xff\xd8\xff\xe0";
    for (std::size_t at = 0; at < wanted.size(); at += 2) {
      if (input.size() < at + 2) return {Outcome::incomplete};
      if (input.substr(at, 2) == wanted.substr(at, 2)) continue;
      return with_offsets ? incorrect_at(at) : Result{Outcome::incorrect};
    }
    return {input == wanted ? Outcome::complete : Outcome::incorrect};
  };
}

TEST_CASE("classic finds a word in at most 256 executions for each byte") {
  const auto classic = make_classic(bytes_with_seed(GENERATE(range(1, 6))));
  CHECK(run(*classic, word("HELLO"), 5 * 256, 1).kept == Inputs{"HELLO"});
}

TEST_CASE("classic follows offsets to HELLO when every input is incomplete until five bytes") {
  const Subject hello = [](ByteView input) -> Result {
    if (input.size() < 5) return {Outcome::incomplete};
    return input == "HELLO" ? Result{Outcome::complete} : incorrect_at(common_prefix_size(input, "HELLO"));
  };
  const auto classic = make_classic(bytes_with_seed(GENERATE(range(1, 21))));
  CHECK(run(*classic, hello, (5 + 4 + 3 + 2 + 1) * 256, 1).kept == Inputs{"HELLO"});
}

TEST_CASE("classic backtracks to HELLO with no offsets") {
  const Subject hello = [](ByteView input) -> Result {
    if (input.size() < 5) return {Outcome::incomplete};
    return {input == "HELLO" ? Outcome::complete : Outcome::incorrect};
  };
  const auto classic = make_classic({.alphabet = parse_alphabet("EHLO", {})});
  CHECK(run(*classic, hello, 4 + 16 + 64 + 256 + 1024, 1).kept == Inputs{"HELLO"});
}

TEST_CASE("classic backtracks through JPEG markers, and runs nothing twice on the way") {
  const auto classic = make_classic(bytes_with_seed(1));
  const Run found = run(*classic, jpeg_markers(false), 2 * 257 * 256, 1);
  CHECK(found.kept == Inputs{"\xff\xd8\xff\xe0"});
  CHECK(std::set<Input>(found.executed.begin(), found.executed.end()).size() == found.executed.size());
}

TEST_CASE("classic gets past early offsets when it is told that they are over-approximated") {
  SearchOptions options = bytes_with_seed(1);
  const std::size_t budget = 2 * 258 * 256;
  CHECK(run(*make_classic(options), jpeg_markers(true), budget, 1).kept.empty());
  options.overapprox = 2;
  CHECK(run(*make_classic(options), jpeg_markers(true), budget, 1).kept == Inputs{"\xff\xd8\xff\xe0"});
}

TEST_CASE("classic builds inputs from tokens, and maps a byte offset to its token") {
  const Subject statement = [](ByteView input) -> Result {
    const ByteView wanted = "do x while y;";
    if (input == wanted) return {Outcome::complete};
    if (input.size() < wanted.size()) return {Outcome::incomplete};
    return incorrect_at(common_prefix_size(input, wanted));
  };
  const auto classic = make_classic({.alphabet = {"do ", "done ", "while ", "x ", "y", ";"}});
  CHECK(run(*classic, statement, 400, 1).kept == Inputs{"do x while y;"});
}

TEST_CASE("classic keeps to its prefix and its length cap") {
  const auto classic = make_classic({.max_len = 8, .prefix = "((", .alphabet = {"(", ")", "x", "xxx"}});
  const Run found = run(*classic, brackets, 3000);
  CHECK(found.kept.size() > 10);
  CHECK(std::ranges::all_of(found.executed,
                            [](const Input& input) { return input.starts_with("((") && input.size() <= 8; }));
}

TEST_CASE("classic starts again at the length cap") {
  const auto classic = make_classic({.max_len = 3, .alphabet = {"("}});
  CHECK(run(*classic, brackets, 5).executed == Inputs{"(", "((", "(((", "(", "(("});
}

TEST_CASE("classic goes on past a complete input with probability 1/length") {
  const auto classic = make_classic({.alphabet = {"a"}});
  const Run found = run(*classic, [](ByteView) { return Result{Outcome::complete}; }, 30000);
  const auto runs = [&](const char* input) { return double(std::ranges::count(found.executed, input)); };
  CHECK(runs("a") - runs("aa") <= 1);
  CHECK(std::abs(runs("aaa") / runs("aa") - 1.0 / 2) < 0.03);
  CHECK(std::abs(runs("aaaa") / runs("aaa") - 1.0 / 3) < 0.03);
  CHECK(std::set<Input>(found.kept.begin(), found.kept.end()).size() == found.kept.size());
}

TEST_CASE("classic ends when no first symbol is accepted") {
  const Outcome outcome = GENERATE(Outcome::incorrect, Outcome::blocked, Outcome::refused, Outcome::too_long,
                                   Outcome::avoided, Outcome::crash, Outcome::hang);
  const Run found = run(*make_classic(bytes_with_seed(1)), [&](ByteView) { return Result{outcome}; }, 1000);
  CHECK(found.ended);
  CHECK(found.executed.size() == 256);
}

TEST_CASE("classic looks only a few symbols past replies that give no verdict") {
  const Outcome outcome = GENERATE(Outcome::wrong_length, Outcome::unknown);
  const Subject subject = [&](ByteView input) {
    return Result{input == "aba" ? Outcome::complete : outcome};
  };
  const Run found = run(*make_classic({.alphabet = {"a", "b"}}), subject, 1000);
  CHECK(found.kept == Inputs{"aba"});
  CHECK(std::ranges::max(found.executed, {}, &Input::size).size() <= 8);
}

TEST_CASE("classic finishes a seed that is cut short or partly wrong") {
  const auto classic = make_classic(bytes_with_seed(1));
  classic->add_seed({{}, GENERATE(as<Input>(), "a rare prefi", "a rare prefi???")});
  CHECK(run(*classic, word("a rare prefix"), 260, 1).kept == Inputs{"a rare prefix"});
}

TEST_CASE("classic has one query outstanding, and loses nothing that is taken back") {
  const auto classic = make_classic({.alphabet = {"a"}});
  classic->add_seed({{"set-up"}, "aa"});
  const auto query = classic->next();
  CHECK_FALSE(classic->next());
  classic->take_back(*query);
  const auto again = classic->next();
  CHECK(again->input(0) == "aa");
  CHECK(again->setup == Setup{"set-up"});
}

TEST_CASE("a restored classic search carries on as the saved one does") {
  const SearchOptions options{.max_len = 30, .alphabet = printable_bytes()};
  const auto first = make_classic(options);
  const auto second = make_classic(options);
  run(*first, brackets, 2345);
  first->add_seed({{}, "(x("});
  Bytes saved = first->save();
  REQUIRE(second->restore(saved));
  const Run expected = run(*first, brackets, 5000);
  const Run found = run(*second, brackets, 5000);
  CHECK(found.executed == expected.executed);
  CHECK(found.kept == expected.kept);

  CHECK_FALSE(make_classic(bytes_with_seed(1))->restore(saved));
  saved[saved.size() / 2] ^= 1;
  CHECK_FALSE(make_classic(options)->restore(saved));
  CHECK_FALSE(make_classic(options)->restore(""));
}

}  // namespace
}  // namespace feeler::paper
