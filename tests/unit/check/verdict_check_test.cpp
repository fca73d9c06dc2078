#include "host/check/verdict_check.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/unit/search/paper_subjects.hpp"

namespace feeler::paper {
namespace {

using enum Flaw::Kind;
using Kinds = std::vector<Flaw::Kind>;

/// Every case runs on a device with sweeps, and on a slow one without.
VerdictReport check(const Subject& subject, CheckPlan plan = {}, std::function<void()> reset = [] {}) {
  const bool sweeps = GENERATE(true, false);
  plan.is_enough = [&](std::uint64_t executions) { return executions >= (sweeps ? 60000 : 4000); };
  const auto ask = [&](const Query& query) { return answer(query, subject).results; };
  return check_verdicts({.info = {.sweeps = sweeps}, .ask = ask, .reset = std::move(reset)}, plan);
}

Kinds kinds(const VerdictReport& report) {
  Kinds found;
  for (const Flaw& flaw : report.flaws) found.push_back(flaw.kind);
  return found;
}

/// The brackets parser, with its offsets changed.
Subject with_offsets(const std::function<std::size_t(std::size_t at, std::size_t size)>& change) {
  return [change](ByteView input) {
    const Result result = brackets(input);
    return result.offset ? incorrect_at(change(*result.offset, input.size())) : result;
  };
}

TEST_CASE("a sound adapter passes, with exact or early offsets") {
  const std::size_t share = GENERATE(0, 1);
  const VerdictReport report = check(with_offsets([&](std::size_t at, std::size_t) { return at * share; }));
  CHECK(kinds(report).empty());
  CHECK(brackets(report.valid.value()).outcome == Outcome::complete);
}

TEST_CASE("an adapter that judges only whole headers is not blamed") {
  const auto report = check([](ByteView input) {
    return input.size() < 40 ? Result{Outcome::incomplete} : incorrect_at(common_prefix_size(input, "MAGIC"));
  });
  CHECK(kinds(report) == Kinds{nothing_valid});
  CHECK_FALSE(report.flaws[0].is_serious());
}

TEST_CASE("an adapter that tests the length before it parses is not blamed") {
  CHECK(kinds(check([](ByteView input) {
          return input.size() > 64 ? incorrect_at(64) : brackets(input);
        })).empty());
}

TEST_CASE("a device whose state blocks inputs is not blamed") {
  Random random(1);
  CHECK(kinds(check([&](ByteView input) {
          const Result result = brackets(input);
          return result.outcome == Outcome::complete && random.chance(0.5) ? Result{Outcome::blocked}
                                                                           : result;
        })).empty());
}

TEST_CASE("verdicts that change by chance are caught") {
  Random random(1);
  const double noise = GENERATE(0.5, 0.03);
  CHECK(kinds(check([&](ByteView input) {
          return random.chance(noise) ? Result{Outcome::incorrect} : brackets(input);
        })) == Kinds{unstable});
}

TEST_CASE("verdicts that alternate are not put down to an earlier input") {
  unsigned calls = 0;
  CHECK(kinds(check([&](ByteView input) {
          return ++calls % 2 ? Result{Outcome::incorrect} : brackets(input);
        })) == Kinds{unstable});
}

TEST_CASE("a parser that keeps an unfinished input is caught, with both orders shown") {
  Bytes held;
  const auto streaming = [&](ByteView input) {
    const Result result = brackets(held += input);
    if (result.outcome != Outcome::incomplete) held.clear();
    return Result{result.outcome};
  };
  const auto report = check(streaming, {}, [&] { held.clear(); });
  REQUIRE(kinds(report) == Kinds{leftover_state});
  CHECK(std::ranges::count_if(report.flaws[0].example,
                              [](auto& line) { return line.starts_with("after "); }) == 2);
}

TEST_CASE("verdicts with no variety are caught") {
  const auto [outcome, kind] = GENERATE(table<Outcome, Flaw::Kind>({{Outcome::complete, always_complete},
                                                                    {Outcome::incomplete, never_incorrect},
                                                                    {Outcome::incorrect, nothing_accepted}}));
  CHECK(kinds(check([result = Result{outcome}](ByteView) { return result; })) == Kinds{kind});
}

TEST_CASE("a sign that is called incorrect is caught") {
  const auto report = check([](ByteView input) {
    if (input.starts_with('+')) input.remove_prefix(1);
    const bool digits = !input.empty() && input.find_first_not_of("0123456789") == ByteView::npos;
    return Result{digits ? Outcome::complete : Outcome::incorrect};
  });
  REQUIRE(kinds(report) == Kinds{incorrect_prefix});
  CHECK(report.flaws[0].example[1] == R"(but "+" is incorrect)");
}

TEST_CASE("a sample shows an incorrect prefix that no survey could reach") {
  const Subject subject = [](ByteView input) {
    return input == "keyword" ? Result{Outcome::complete} : brackets(input);
  };
  CHECK(kinds(check(subject, {.samples = {"keyword"}})) == Kinds{incorrect_prefix});
}

TEST_CASE("offsets past the end are caught") {
  CHECK(kinds(check(with_offsets([](std::size_t at, std::size_t) { return at + 100; }))) ==
        Kinds{offset_past_end});
}

TEST_CASE("offsets that count from the end are caught") {
  CHECK(kinds(check(with_offsets([](std::size_t at, std::size_t size) { return size - at; }))) ==
        Kinds{late_offsets});
}

TEST_CASE("offsets that are one late are only a warning") {
  CHECK(kinds(check(with_offsets([](std::size_t at, std::size_t) { return at + 1; }))) ==
        Kinds{offsets_one_late});
}

TEST_CASE("a counter in the detail is only a warning") {
  std::uint16_t calls = 0;
  CHECK(kinds(check([&](ByteView input) { return Result{brackets(input).outcome, {}, ++calls}; })) ==
        Kinds{unstable_details});
}

TEST_CASE("ignored bytes after a message are only a warning") {
  CHECK(kinds(check([](ByteView input) { return word("OK")(input.substr(0, 2)); })) == Kinds{trailing_bytes});
}

TEST_CASE("a protocol's own verdicts need only be repeatable") {
  const Subject subject = [](ByteView input) {
    return Result{input.size() == 2  ? Outcome::complete
                  : input[0] == 0x10 ? Outcome::refused
                                     : Outcome::incorrect};
  };
  CHECK(kinds(check(subject, {.has_adapter = false})).empty());
}

}  // namespace
}  // namespace feeler::paper
