// The stages that run nothing: front end, graph, solver and counting.
#include <rapidcheck.h>

#include <cmath>

#include "analysis/counting/counter.hpp"
#include "analysis/counting/diagram.hpp"
#include "analysis/frontend/units.hpp"
#include "tests/unit/analysis/support.hpp"

namespace feeler::analysis {
namespace {

using test::contains;

Expr random_term(Formulas& formulas, Random& random, unsigned width, unsigned depth) {
  if (depth == 0) {
    if (random.chance(0.3))
      return formulas.constant(width, random.chance(0.5) ? random.below(20) : random.next());
    return formulas.resize(formulas.variable(random.below(2)), width,
                           random.chance(0.5) ? Op::zext : Op::sext);
  }
  const Expr a = random_term(formulas, random, width, depth - 1);
  if (random.chance(0.15)) {
    std::vector<std::uint64_t> entries(1 + random.below(300));
    for (std::uint64_t& entry : entries) entry = random.below(4);
    return formulas.table(a, width, entries);
  }
  return formulas.binary(static_cast<Op>(random.below(static_cast<int>(Op::eq))), a,
                         random_term(formulas, random, width, random.below(depth)));
}

Op random_comparison(Random& random) { return static_cast<Op>(static_cast<int>(Op::eq) + random.below(6)); }

Expr random_condition(Formulas& formulas, Random& random) {
  const unsigned width = 8U << random.below(3);
  const Expr left = random_term(formulas, random, width, 2);
  const Expr right = random_term(formulas, random, width, random.below(2));
  return formulas.binary(random_comparison(random), left, right);
}

std::size_t brute_force(Formulas& formulas, Expr condition) {
  std::size_t models = 0;
  for (unsigned second = 0; second < 256; ++second) {
    models += formulas.satisfying(condition, 0, {0, static_cast<std::uint8_t>(second)}).count();
  }
  return models;
}

}  // namespace

TEST_CASE("flags for gcc become flags for clang, for the same processor") {
  const ClangFlags flags =
      translate_flags({.compiler = "/opt/bin/arm-none-eabi-gcc",
                       .flags = {"-mcpu=cortex-m4", "-mthumb-interwork", "-O2", "-I", "inc", "-DX=1", "-MF",
                                 "a.d", "-fstrict-volatile-bitfields", "-o", "a.o", "--specs=nano.specs"}});
  CHECK(flags.triple == "arm-none-eabi");
  CHECK(flags.machine == CommandLine{"-mcpu=cortex-m4"});
  CHECK(CommandLine(flags.language.end() - 3, flags.language.end()) == CommandLine{"-I", "inc", "-DX=1"});
  CHECK(translate_flags({.flags = {"-mmcu=atmega328p"}}).triple == "avr");
  CHECK(translate_flags({.compiler = "riscv64-unknown-elf-gcc", .flags = {"-march=rv32imac"}}).triple ==
        "riscv32-unknown-elf");
  CHECK(translate_flags({.compiler = "gcc-12"}).triple.empty());
}

TEST_CASE("a database gives each C file once, from either form of command") {
  const TemporaryFolder folder;
  write_file(folder / "db.json", R"([
    {"directory": "/b", "file": "../a.c", "command": "ccache cc \"-DS=a b\" -c ../a.c"},
    {"directory": "/b", "file": "/a.c", "arguments": ["cc", "-DSECOND"]},
    {"directory": "/b", "file": "start.S", "arguments": ["cc"]},
    {"directory": "/b", "file": "b.c", "arguments": ["cc", "-DB"]}])");
  const std::vector<Unit> units = read_database(folder / "db.json");
  REQUIRE(units.size() == 2);
  CHECK(units[0].flags.at(0) == "-DS=a b");
  CHECK(units[1].file == "/b/b.c");
  write_file(folder / "db.json", R"([{"directory": 1)");
  CHECK_THROWS_WITH(read_database(folder / "db.json"), contains("db.json: parse error"));
}

TEST_CASE("only what the entry can reach is kept") {
  const Program program = program_of(
      "int used(void) { return 1; } int unused(void) { return 2; }\n"
      "int f(const char* s) { return used(); }");
  CHECK(program.entry_kind == EntryKind::string);
  CHECK(std::ranges::count(program.functions, "used", &Function::name) == 1);
  CHECK(std::ranges::count(program.functions, "unused", &Function::name) == 0);
}

TEST_CASE("dependence follows the input through memory, calls and function pointers") {
  const Program program = program_of(R"(struct state { int mode; int last; int (*handle)(int); };
    static int on_byte(int c) { if (c == 'x') return 1; return 0; }
    static int on_tick(int t) { if (t == 5) return 1; return 0; }
    int (*tick)(int) = on_tick;
    static void remember(struct state* s, const uint8_t* d) { s->last = d[0]; }
    int f(const uint8_t* d, size_t n) {
      struct state s; uint8_t copy[4];
      s.mode = tick(3); s.handle = on_byte;
      remember(&s, d); __builtin_memcpy(copy, d, 4);
      if (s.last == 7) return 1;
      if (s.mode == 7) return 2;
      if (copy[2] > 9) return 3;
      return s.handle(d[1]);
    })");
  const Graph graph = build_graph(program);
  for (const unsigned line : {2, 10, 12}) CHECK(graph.depends_on_input[branch_on(program, line)]);
  for (const unsigned line : {3, 11}) CHECK_FALSE(graph.depends_on_input[branch_on(program, line)]);
  for (const auto& callees : graph.callees) CHECK(callees.size() == 1);
}

TEST_CASE("model counts equal brute force") {
  std::size_t by_diagram = 0;
  CHECK(rc::check([&] {
    Random random(*rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
    Formulas formulas;
    const Expr condition = random_condition(formulas, random);
    const double expected = static_cast<double>(brute_force(formulas, condition)) / 65536;
    RC_ASSERT(Counter(formulas).count(condition).value == expected);
    if (const auto share = count_by_diagram(formulas, condition)) {
      RC_ASSERT(*share == expected);
      ++by_diagram;
    }
  }));
  CHECK(by_diagram > 30);
}

TEST_CASE("simplified formulas compute what was asked for") {
  Random random(1);
  Formulas formulas;
  for (int i = 0; i < 5000; ++i) {
    const unsigned width = 1U << random.below(7);
    const Expr a = random_term(formulas, random, std::max(width, 2U), random.below(3));
    const Expr x = formulas.resize(a, width);
    const Expr y = random.chance(0.5) ? formulas.constant(width, random.below(3) - 1)
                                      : formulas.with_constant(Op::add, x, random.below(3));
    const auto op = static_cast<Op>(random.below(static_cast<int>(Op::zext)));
    const Assignment values{static_cast<std::uint8_t>(random.next()),
                            static_cast<std::uint8_t>(random.next())};
    REQUIRE(formulas.evaluate(formulas.binary(op, x, y), values) ==
            compute(op, width, formulas.evaluate(a, values) & mask_of(width), formulas.evaluate(y, values)));
  }
}

TEST_CASE("a bit-field depends only on the byte that was last stored in it") {
  constexpr unsigned fields = 4, size = 7;
  constexpr std::uint64_t mask = mask_of(size);
  Random random(1);
  Formulas formulas;
  for (int word_number = 0; word_number < 50; ++word_number) {
    Expr word = formulas.constant(32, 0);
    Assignment values;
    std::array<std::uint64_t, fields> held{};
    std::array<std::vector<Variable>, fields> sources;
    for (Variable next = 0; next < 40; ++next) {
      values.push_back(random.below(256));
      const unsigned field = random.below(fields);
      held[field] = values.back() & mask;
      sources[field].assign(random.below(2), next);
      const Expr value = sources[field].empty() ? formulas.constant(32, values.back())
                                                : formulas.resize(formulas.variable(next), 32);
      word = formulas.either(
          formulas.with_constant(Op::bit_and, word, ~(mask << size * field)),
          formulas.with_constant(Op::shl, formulas.with_constant(Op::bit_and, value, mask), size * field));

      const unsigned read = random.below(fields);
      const Expr as_unsigned =
          formulas.with_constant(Op::bit_and, formulas.with_constant(Op::lshr, word, size * read), mask);
      const Expr as_signed = formulas.with_constant(
          Op::ashr, formulas.with_constant(Op::shl, word, 32 - size * (read + 1)), 32 - size);
      REQUIRE(formulas.evaluate(as_unsigned, values) == held[read]);
      REQUIRE(formulas.evaluate(as_signed, values) == convert(Op::sext, size, 32, held[read]));
      REQUIRE(formulas.variables_of(as_unsigned) == sources[read]);
      REQUIRE(formulas.variables_of(as_signed) == sources[read]);
    }
  }
}

TEST_CASE("Z3 finds a model exactly where there is one") {
  Random random(2);
  Formulas formulas;
  const auto z3 = make_z3_solver(formulas);
  ByteSolver layered(formulas, z3.get());
  for (int i = 0; i < 60; ++i) {
    const Expr first = random_condition(formulas, random);
    const Expr condition = formulas.both(first, random_condition(formulas, random));
    for (Solver* solver : {z3.get(), static_cast<Solver*>(&layered)}) {
      const Solution solution = solver->solve({{condition}, {{0, ~ByteSet()}, {1, ~ByteSet()}}, {0, 0}});
      if (solution) CHECK(formulas.evaluate(condition, solution.values) == 1);
      if (solution.status != Solution::Status::too_hard)
        CHECK(static_cast<bool>(solution) == (brute_force(formulas, condition) > 0));
    }
  }
}

TEST_CASE("a goal is solved with the conditions that bear on it, and other bytes stay") {
  Formulas formulas;
  const auto byte = [&](Variable v) { return formulas.variable(v); };
  PathCondition path(formulas, {0, 5, 5, 7, 9});
  path.add(formulas.binary(Op::eq, byte(1), byte(2)));
  path.add(formulas.with_constant(Op::ult, byte(2), 10));
  path.add(formulas.binary(Op::ult, byte(3), byte(4)));
  const auto z3 = make_z3_solver(formulas);
  ByteSolver solver(formulas, z3.get());
  CHECK(solver.solve(path.problem_for(formulas.with_constant(Op::eq, byte(1), 8))).values ==
        Assignment{0, 8, 8, 7, 9});
  const Expr too_large = formulas.with_constant(Op::eq, byte(1), 10);
  CHECK(path.problem_for(too_large).conditions.size() == 2);
  CHECK(solver.solve(path.problem_for(too_large)).status == Solution::Status::impossible);
  CHECK(solver.solve(path.problem_for(too_large, PathCondition::Scope::goal_alone)).values[1] == 10);
}

TEST_CASE("a branch's probability is the share of values that take it") {
  const Program program = program_of(R"(#include <ctype.h>
    #include <string.h>
    #include <strings.h>
    static const uint8_t kinds[256] = {['a'] = 1, ['b'] = 1, ['c'] = 1};
    static int is_quote(int c) { if (c == '"') return 1; return 0; }
    int f(const uint8_t* d, size_t n) { const uint32_t* w = (const uint32_t*)d; int r = is_quote(d[9]);
      if (d[0] == 'A') ++r;
      if ((unsigned)(d[0] - '0') < 10) ++r;
      if ((d[0] & 0xC0) == 0x80) ++r;
      if (kinds[d[0]]) ++r;
      if (isalpha(d[0])) ++r;
      if (w[0] == 0xCAFEF00D) ++r;
      if (w[0] < w[1]) ++r;
      if (memcmp(d, "magic", 5) == 0) ++r;
      if (!strcmp((const char*)d, "on")) ++r;
      if (strncasecmp((const char*)d, "a1", 2) == 0) ++r;
      switch (d[0]) { case 1: case 2: case 3: ++r; }
      if (r == 2) ++r;
      if (w[0] % 1000000007u == 12345) ++r;
      return r;
    })",
                                     GENERATE(CommandLine{}, cortex_m));
  const Weights weights = weigh_edges(program, build_graph(program));
  const auto chance = [&](unsigned line, unsigned edge = 0) {
    return weights.probability[program.blocks[branch_on(program, line)].first_edge + edge];
  };
  CHECK(chance(5) == 1.0 / 256);
  CHECK(chance(7) == 1.0 / 256);
  CHECK(chance(7, 1) == 255.0 / 256);
  CHECK(chance(8) == 10.0 / 256);
  CHECK(chance(9) == 0.25);
  CHECK(chance(10) == 3.0 / 256);
  CHECK(chance(11) == 52.0 / 256);
  CHECK(chance(12) == 0x1p-32);
  CHECK(chance(13) == 0.5 - 0x1p-33);
  CHECK(chance(14) == 0x1p-40);
  CHECK(std::min(chance(15), chance(15, 1)) == 0x1p-24);
  CHECK(chance(16) == 0x1p-15);
  CHECK(chance(17, 1) == 3.0 / 256);
  CHECK(chance(18) + chance(18, 1) == 2);
  CHECK(chance(19) < 1e-8);
}

}  // namespace feeler::analysis
