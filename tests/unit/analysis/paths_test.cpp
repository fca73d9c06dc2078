// The rare paths: which are chosen, and what is said of those that get no seed.
#include "analysis/seeds/report.hpp"
#include "tests/support/folders.hpp"
#include "tests/unit/analysis/support.hpp"

namespace feeler::analysis {
namespace {

bool has_seed(const RarePath& path) { return path.status == Guided::Status::reached; }

/// A line for each path that has no seed.
std::string reasons_for(const std::string& text) {
  const Program program = program_of(text, cortex_m);
  std::string reasons;
  for (const RarePath& path : analyse(program, {.paths_only = true}).paths) {
    if (!has_seed(path)) reasons += reason_of(program, path) + "\n";
  }
  return reasons;
}

}  // namespace

TEST_CASE("the paper's running example has 43 II-paths, and the rarest feasible ones give its seeds") {
  const Program program = load_program({{test::source_folder() / "tests/e2e/seeds/running_example.c"}});
  const Analysis analysis = analyse(program, {.paths_only = true});
  REQUIRE(analysis.paths.size() == 43);
  std::vector<RarePath> groups[3];
  for (const RarePath& path : analysis.paths) groups[path.entered].push_back(path);
  CHECK(groups[0].size() == 5);
  CHECK(groups[1].size() == 14);
  CHECK(groups[2].size() == 24);
  const auto rarest_seed = [&](unsigned entered) {
    const auto found = std::ranges::find_if(groups[entered], has_seed);
    return found == groups[entered].end() ? "" : found->input;
  };
  CHECK(rarest_seed(0) == "DOC");
  CHECK(rarest_seed(1) == "DOCATT");
  CHECK(rarest_seed(2) == "DOC<ATT");
  CHECK(std::ranges::count_if(groups[0], has_seed) == 5);
  CHECK(std::ranges::count_if(groups[1], has_seed) == 10);
  CHECK(std::ranges::count_if(groups[2], has_seed) == 12);
  CHECK(analyse(program, {.kind = PathKind::intra, .paths_only = true}).paths.size() == 5);
  CHECK(analyse(program, {.kind = PathKind::inter, .paths_only = true}).paths.size() == 3 + 24);
}

TEST_CASE("the chosen paths are spread over the program, and loops and recursion end") {
  const Program program = program_of(R"(int f(const uint8_t* d, size_t n) { int r = 0;
      if (d[0] == 1) { if (d[1] == 1) ++r; if (d[2] == 1) ++r; if (d[3] == 1) ++r; if (d[4] == 1) ++r; return r; }
      if (d[0] == 2) return 7;
      while (d[r] < 200) r += f(d + 1, n);
      return r;
    })");
  const std::vector<RarePath> paths =
      analyse(program, {.kind = PathKind::intra, .path_count = 3, .paths_only = true}).paths;
  REQUIRE(paths.size() == 3);
  CHECK(paths[0].rarity == 40);
  CHECK(paths[1].unlikely_edges == std::vector{program.blocks[branch_on(program, 3)].first_edge});
  CHECK(analyse(program, {.path_count = 50, .paths_only = true}).paths.size() == 50);
}

TEST_CASE("a path that contradicts itself gives its place to the next rarest") {
  const Program program = program_of(R"(int f(const uint8_t* d, size_t n) { int r = 0;
      if (d[0] == 1) ++r;
      if (d[0] == 2) ++r;
      if (d[0] == 3) ++r;
      return r;
    })");
  const Analysis analysis = analyse(program, {.path_count = 3, .paths_only = true});
  std::set<Bytes> inputs;
  for (const RarePath& path : analysis.paths) inputs.insert(path.input);
  CHECK(inputs == std::set<Bytes>{"\x01", "\x02", "\x03"});
  CHECK(analysis.replaced_paths > 0);
}

TEST_CASE("a byte that a loop skips over and over does not outrank a keyword") {
  const Program program = program_of(R"(int f(const char* s) {
      if (s[0] == 'k') { if (s[1] == 'e' && s[2] == 'y' && s[3] == '=') return 1; return 0; }
      while (*s == ' ') ++s;
      return 0;
    })");
  CHECK(analyse(program, {.path_count = 1, .paths_only = true}).paths.at(0).input == "key=");
}

TEST_CASE("a contradiction is proved across a call that cannot change the value, and across no other") {
  const std::string reasons = reasons_for(R"(static struct { int mode, count; } state;
    static void tally(const uint8_t* d) { if (d[1] == 'x') ++state.count; }
    static void change(const uint8_t* d) { int lookup(int); if (d[2] == 'z' && lookup(d[3]) == 77) state.mode = 3; }
    int f(const uint8_t* d, size_t n) { state.mode = 1; tally(d);
      if (state.mode == 2) return 1;
      if (d[4] == 'y') change(d);
      if (d[4] == 'y' && state.mode == 3) return 2;
      return 0;
    })");
  CHECK_THAT(reasons, test::contains("infeasible: no input turns case.c:5"));
  CHECK_THAT(reasons, !test::contains("no way found past case.c:5"));
  CHECK_THAT(reasons, test::contains("no way found past case.c:7"));
}

TEST_CASE("a path behind a value that was made concrete is not called infeasible, and the value is named") {
  const auto [value, name] = GENERATE(
      table<std::string, std::string>({{R"(({ uint32_t x; __asm__("rbit %0, %1" : "=r"(x) : "r"(w)); x; }))",
                                        "the result of inline assembly"},
                                       {"lookup(w)", "the result of lookup()"},
                                       {"*(volatile uint32_t*)0x40001000", "a hardware register"},
                                       {"ticks", "a volatile or undefined variable"},
                                       {"(uint32_t)__builtin_sinf(w)", "a floating-point number"}}));
  const std::string reasons = reasons_for(R"(uint32_t lookup(uint32_t); static volatile uint32_t ticks;
    int f(const uint8_t* d, size_t n) { uint32_t w = d[0];
      uint32_t got = )" + value + R"(;
      if (got == 0x12345678) return 1;
      return 0;
    })");
  CHECK(reasons == "no way found past case.c:4: " + name + " at case.c:3 was made concrete\n");
}

}  // namespace feeler::analysis
