// What firmware does all the time, and no single formula over the input describes.
#include "tests/unit/analysis/support.hpp"

namespace feeler::analysis {
namespace {

/// The program returns 1 to `count` from its rare branches. The analysis is ended once it has them all.
void check_solves(const std::string& text, unsigned count, const CommandLine& flags = cortex_m) {
  const Program program = program_of("#include <stdlib.h>\n#include <string.h>\n" + text, flags);
  Formulas formulas;
  Interpreter interpreter(program, formulas);
  std::set<std::uint64_t> missing;
  for (unsigned result = 1; result <= count; ++result) missing.insert(result);
  analyse(program, {.path_count = 10,
                    .on_seed = [&](const Seed& seed) { missing.erase(interpreter.run(seed.input).result); },
                    .on_progress = [&](const Progress&) { return !missing.empty(); }});
  CHECK(missing.empty());
}

}  // namespace

TEST_CASE("the lengths of strings are solved") {
  check_solves(R"(int f(const char* s) { const char* colon = strchr(s, ':');
      if (!strncmp(s, "AT+", 3) && strlen(s + 3) == 61) return 1;
      if (s[0] == 'x' && strnlen(s, 100) > 90) return 2;
      if (s[0] == 'k' && colon && colon - s == 19 && strlen(colon + 1) == 12) return 3;
      if (s[0] == '7' && strspn(s, "0123456789") == 25) return 4;
      return 0; })",
               4);
}

TEST_CASE("decimal and hex numbers are solved") {
  check_solves(
      R"(static int nibble(char c) { return c >= '0' && c <= '9' ? c - '0' : c >= 'A' && c <= 'F' ? c - 55 : -1; }
    int f(const char* s) { unsigned v = 0;
      switch (*s++) {
        case 'h': if (strtoul(s, 0, 16) == 0xDEADBEEF) return 1; break;
        case 'd': if (atol(s) == -1234567) return 2; break;
        case ':': for (int i = 0; i < 6; ++i) { int x = nibble(s[i]); if (x < 0) return 0; v = v << 4 | x; }
                  if (v == 0xC0FFEE) return 3; break;
        case 'u': while (*s >= '0' && *s <= '9') v = v * 10 + *s++ - '0';
                  if (v == 4000000123u) return 4; break;
        case 'f': if (atof(s) == 12.5) return 5; }
      return 0; })",
      5);
}

TEST_CASE("indexes into tables in RAM are solved") {
  check_solves(R"(static struct reg { uint16_t id; uint8_t mode; uint32_t value; } regs[600];
    static uint8_t grid[40][50]; static uint16_t* heap;
    void feeler_reset(void) { for (int i = 0; i < 600; ++i) regs[i] = (struct reg){i * 7 + 3, 0, i * i};
      grid[33][41] = 9; heap = calloc(3000, 2); heap[2222] = 77; }
    int f(const uint8_t* d, size_t n) { if (n < 4) return 0; const unsigned i = d[1] << 8 | d[2];
      if (d[0] == 1 && i < 600 && regs[i].value == 499 * 499) return 1;
      if (d[0] == 2 && d[1] < 40 && d[2] < 50 && grid[d[1]][d[2]] == 9) return 2;
      if (d[0] == 3 && i < 3000 && heap[i] == 77) return 3;
      if (d[0] == 4 && i < 300) { uint8_t t[300] = {0}; t[i] = d[3]; if (t[271] == 0x5A) return 4; }
      if (d[0] == 5 && i < 600) { struct reg copy = regs[i]; if (copy.id == 7 * 400 + 3) return 5; }
      return 0; })",
               5);
}

TEST_CASE("the totals of counted loops are solved") {
  check_solves(R"(int f(const uint8_t* d, size_t n) { if (n < 5) return 0;
      uint32_t count, total = 0; memcpy(&count, d + 1, 4);
      switch (d[0]) {
        case 1: for (uint32_t i = 0; i < count; ++i) total += 3; if (total == 3000) return 1; break;
        case 2: for (uint16_t k = count; k--;) total += k; if (total == 4950) return 2; break;
        case 3: for (size_t i = 1; i < n; ++i) if (d[i] == ',') ++total; if (total == 30) return 3; break;
        case 4: for (; count; count >>= 1) ++total; if (total == 19) return 4; }
      return 0; })",
               4);
}

TEST_CASE("a keyword is seen where a parser keeps its state in bit-fields") {
  const Program program = program_of(R"(int f(const uint8_t* d, size_t n) {
      struct { unsigned state : 3, index : 5; } p = {0};
      p.state = d[0] == '$' ? 1 : 2;
      for (size_t i = 1; i < n && p.state == 1; ++i) if (d[i] != "calibrate"[p.index++]) p.state = 2;
      return 0; })");
  Formulas formulas;
  const Run run = Interpreter(program, formulas).run("$calx", Record::decisions);
  REQUIRE(run.keywords.size() == 1);
  CHECK(run.keywords[0].text == "ibrate");
}

TEST_CASE("values that pass through inline assembly unchanged are solved") {
  const auto [flags, move] = GENERATE(std::pair(cortex_m, "mov %0, %1"),
                                      std::pair(CommandLine{"--target=x86_64-linux-gnu"}, "movl %1, %0"));
  const Program program = program_of(
      R"(int f(const uint8_t* d, size_t n) { if (n < 5) return 0;
      uint32_t word, out; __builtin_memcpy(&word, d + 1, 4); uint8_t low = d[1];
      switch (d[0]) {
        case 1: __asm__(")" +
          std::string(move) + R"(" : "=r"(out) : "r"(word)); if (out == 0x12345678) return 1; break;
        case 2: __asm__ volatile("" : "+m"(word)); if (word == 0x22345678) return 2; break;
        case 3: __asm__ volatile("nop" : "=r"(out) : "0"(word) : "memory"); if (out == 0x32345678) return 3; break;
        case 4: __asm__ volatile("" : "+r"(low), "+r"(word)); if (low == 0x78 && word == 0x42345678) return 4; break;
        case 5: __asm__("" : "+r"(d)); if (d[3] == 0x99) return 5; break;
        case 6: __asm__("not %0" : "+r"(word)); if (word == 0x62345678) return 6; }
      return 0; })",
      flags);
  CHECK(results_of(program, analyse(program, {})) == std::set<std::uint64_t>{0, 1, 2, 3, 4, 5});
}

TEST_CASE("a branch that only a run shows to depend on the input counts as one") {
  const Program program = program_of(R"(#include <stdarg.h>
    static int first(int n, ...) { va_list l; va_start(l, n); int x = va_arg(l, int); va_end(l); return x; }
    int f(const uint8_t* d, size_t n) { if (n > 0 && first(1, d[0]) == 7) return 1; return 0; })");
  CHECK(analyse(program, {}).depends_on_input);
  CHECK_FALSE(analyse(program_of("int f(const uint8_t* d, size_t n) { if (n > 3) return 1; return 0; }"), {})
                  .depends_on_input);
}

}  // namespace feeler::analysis
