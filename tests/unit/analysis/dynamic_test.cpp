// The stages that run the program: the interpreter and the concolic searches.
#include <fmt/core.h>

#include "analysis/concolic/splicer.hpp"
#include "tests/unit/analysis/support.hpp"

namespace feeler::analysis {
namespace {

using test::contains;

std::string faults_of(const Program& program, const Analysis& analysis) {
  std::string text;
  for (const Seed& seed : analysis.seeds) {
    if (seed.fault) text += fmt::format("{}: {}\n", program.where(seed.fault->at), seed.fault->what);
  }
  return text;
}

/// The program returns 1 to `count` from its rare branches.
void check_reaches(const std::string& text, unsigned count, const CommandLine& flags = {},
                   const AnalysisOptions& options = {}) {
  const Program program = program_of(text, flags);
  const Analysis analysis = analyse(program, options);
  const std::set<std::uint64_t> results = results_of(program, analysis);
  for (unsigned wanted = 1; wanted <= count; ++wanted) {
    CAPTURE(wanted, flags);
    CHECK(results.contains(wanted));
  }
  CHECK(analysis.is_exhausted);
}

}  // namespace

TEST_CASE("types, calls and variable arguments follow the device's own conventions") {
  const auto [flags, sizes] =
      GENERATE(std::pair(cortex_m, 4410U), std::pair(CommandLine{"-mmcu=atmega328p"}, 2421U),
               std::pair(CommandLine{"--target=riscv32-unknown-elf"}, 4440U),
               std::pair(CommandLine{"--target=aarch64-none-elf"}, 8840U),
               std::pair(CommandLine{"--target=x86_64-none-elf"}, 8841U),
               std::pair(CommandLine{"--target=armeb-none-eabi"}, 4410U));
  const Program program = program_of(R"(#include <stdarg.h>
    enum small { one };
    struct big { long a[6]; }; struct pair { int x; char y; };
    static struct pair swap(struct big b, struct pair p) { b.a[5] = 9; return (struct pair){p.y + b.a[0], p.x}; }
    static long long sum(int n, ...) { va_list l; va_start(l, n); long long s = va_arg(l, int);
      s += va_arg(l, long long); s += (int)va_arg(l, double); s += *va_arg(l, char*); va_end(l); return s; }
    long f(const uint8_t* d, size_t n) {
      struct big b = {{1}}; struct pair p = swap(b, (struct pair){2, 3});
      if (p.x != 4 || p.y != 2 || b.a[5] != 0) return 1;
      if (sum(0, -1, 1LL << 40, 2.5, "A") != (1LL << 40) + 66) return 2;
      return sizeof(void*) * 1000 + sizeof(long) * 100 + sizeof(enum small) * 10 + ((char)200 < 0);
    })",
                                     flags);
  Formulas formulas;
  CAPTURE(flags);
  CHECK(Interpreter(program, formulas).run("").result == sizes);
}

TEST_CASE("every decision's formula gives the value that the run saw") {
  const Program program = program_of(R"(#include <stdlib.h>
    #include <string.h>
    int f(const uint8_t* d, size_t n) { int r = 0; if (n < 12) return 0;
      union { uint64_t all; uint16_t parts[4]; int8_t bytes[8]; } u; memcpy(&u, d, 8);
      u.parts[1] += d[8]; u.bytes[7] = 3;
      if (u.all % 3) ++r; if (u.bytes[3] >> 2 < -3) ++r; if (u.parts[1] / (d[9] | 1) > 99) ++r;
      if (__builtin_bswap32(u.all) > __builtin_clz(d[2] | 1) << 26) ++r;
      int8_t low; if (__builtin_add_overflow(u.bytes[0], u.bytes[1], &low)) ++r;
      if ("0123456789abcdef"[(d[0] ^ d[1]) & 15] > '9') ++r;
      char text[5] = {0}; memcpy(text, d + 8, 4);
      if (strtol(text, 0, 36) > 500) ++r; if (strncmp(text, (const char*)d, 1)) ++r;
      return r;
    })",
                                     GENERATE(CommandLine{}, cortex_m));
  Formulas formulas;
  Interpreter interpreter(program, formulas);
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    Assignment values{12};
    for (int byte = 0; byte < 12; ++byte)
      values.push_back(random.chance(0.5) ? random.next() : '0' + random.below(3));
    const Run run = interpreter.run(view_of(&values[1], 12), Record::decisions);
    REQUIRE(run.decisions.size() >= 9);
    for (const Decision& decision : run.decisions)
      REQUIRE(formulas.evaluate(decision.subject, values) == decision.value);
  }
}

TEST_CASE("each run starts from the state that set-up left") {
  const Program program = program_of(R"(#include <stdlib.h>
    static int count; static int* block;
    void feeler_reset(void) { count = 10; block = calloc(1, sizeof *block); }
    int f(const char* s) { int r = ++count + ++*block; free(block); return r; })");
  Formulas formulas;
  Interpreter interpreter(program, formulas);
  CHECK(interpreter.run("").result == 12);
  CHECK(interpreter.run("").result == 12);
}

TEST_CASE("loops that wait for hardware end, and what stood in for it is listed") {
  const Program program =
      program_of(R"(extern int ready(void); extern uint32_t ticks(void); extern int missing;
    static volatile int flag;
    #define STATUS (*(volatile uint32_t*)0x40001000)
    int f(const uint8_t* d, size_t n) {
      while (!(STATUS & 0x80)) {}
      while (STATUS & 1) {}
      while ((STATUS & 0xC) != 8) {}
      STATUS = 1; __asm__ volatile("dsb");
      while (!ready()) {}
      for (uint32_t start = ticks(); ticks() - start < 1000;) {}
      while (!flag) {}
      for (int timeout = 10; !(STATUS & 2);) if (--timeout == 0) return 9;
      if (n > 0 && d[0] == 'w') return (unsigned _BitInt(128))n << 100 >> 100;
      if (n > 1 && d[0] == 'o' && d[1] == 'k') return 1 + missing;
      return 0;
    })",
                 cortex_m);
  const Analysis analysis = analyse(program, {});
  CHECK(results_of(program, analysis) == std::set<std::uint64_t>{0, 1});
  std::string listed;
  for (const Assumption& assumption : analysis.assumptions)
    listed += assumption.where + " " + assumption.what + "\n";
  for (const char* line : {"case.c:5 0x40001000", "case.c:8 inline assembly", "case.c:9 ready", " missing",
                           "case.c:13 an integer of more than 64"}) {
    CHECK_THAT(listed, contains(line));
  }
}

TEST_CASE("code behind a flag that the missing firmware would set is reached") {
  const Program program = program_of(R"(extern int is_unlocked(void);
    int f(const char* s) {
      if (is_unlocked() == 1 && s[0] == 'u') return 1;
      if (*(volatile uint32_t*)0x40001000 & 0x20 && s[0] == 'r') return 2;
      if (!is_unlocked() && s[0] == 'l') return 3;
      return 0; })",
                                     cortex_m);
  const Analysis analysis = analyse(program, {});
  for (const char* wanted : {"u", "r", "l"})
    CHECK(std::ranges::count(analysis.seeds, wanted, &Seed::input) == 1);
}

TEST_CASE("faults are solved for, and reported at the user's line") {
  const Program program = program_of(R"(#include <stdlib.h>
    #include <string.h>
    static int table[10];
    int f(const uint8_t* d, size_t n) { char name[40]; if (n < 3) return 0;
      if (d[0] == 'i' && d[1] <= 10) return table[d[1]];
      if (d[0] == 'd') return 100 / (d[1] - 77);
      if (d[0] == 's' && d[n - 1] == 0) strcpy(name, (const char*)d);
      if (d[0] == 'u') { char* p = malloc(1); free(p); return *p; }
      if (d[0] == 'n') return *(volatile int*)0;
      if (d[0] == 'g' && d[1] < 10) return table[d[1]] / (d[2] | 1);
      return 0;
    })",
                                     cortex_m);
  const std::string faults = faults_of(program, analyse(program, {}));
  CHECK_THAT(faults, contains("case.c:5: out-of-bounds read of 4 bytes at offset 40 of a 40-byte object"));
  CHECK_THAT(faults, contains("case.c:6: division by zero"));
  CHECK_THAT(faults, contains("case.c:7: out-of-bounds write"));
  CHECK_THAT(faults, contains("case.c:8: read of freed memory"));
  CHECK_THAT(faults, contains("case.c:9: read through a null pointer"));
  CHECK_THAT(faults, !contains("case.c:10"));
}

TEST_CASE("conditions inside the C library are solved") {
  check_reaches(R"(#include <ctype.h>
    #include <setjmp.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <strings.h>
    static jmp_buf back;
    static void deep(const char* s) { if (*s == '!') longjmp(back, 5); }
    int f(const char* s) { int x, y; char word[8];
      if (strncmp(s, "SET ", 4) == 0 && atoi(s + 4) == 31337) return 1;
      if (sscanf(s, "move %d,%x", &x, &y) == 2 && x == -12 && y == 0xBEEF) return 2;
      if (strcasecmp(s, "Reboot now") == 0) return 3;
      if (ispunct((unsigned char)s[0]) && isxdigit((unsigned char)s[1]) && toupper(s[1]) == 'E' && strstr(s, "needle")) return 4;
      if (setjmp(back) == 5) return 5;
      deep(s);
      if (s[0] == '=' && snprintf(word, sizeof word, "<%s>", s + 1) && !strcmp(word, "<key>")) return 6;
      return 0;
    })",
                6, GENERATE(CommandLine{}, cortex_m));
}

TEST_CASE("main gets its input on standard input, in a file or as an argument") {
  const std::string body = GENERATE(
      "char l[20]; return fgets(l, 20, stdin) && !strcmp(l, \"open\\n\");",
      "int n; return argc == 1 && argv[0] && scanf(\"n=%d\", &n) == 1 && n == 404 && getchar() == ';';",
      "char b[4]; FILE* in = fopen(argv[1], \"rb\"); return fread(b, 1, 4, in) == 4 && !memcmp(b, "
      "\"\\x7f\\0LF\", 4);",
      "return argc == 2 && !strcmp(argv[1], \"--secret\");");
  CAPTURE(body);
  check_reaches("#include <stdio.h>\n#include <string.h>\nstatic int run(int argc, char** argv) {" + body +
                    "}\nint main(int argc, char** argv) { if (run(argc, argv)) return 1; return 0; }",
                1);
}

TEST_CASE("the search gets past tables of handlers, keys in loops, lengths and checksums") {
  check_reaches(R"(static int nothing(const uint8_t* d, size_t n) { return 0; }
    static int keyed(const uint8_t* d, size_t n) { static const uint8_t key[] = {9, 9, 9, 9, 0, 200, 7, 7};
      for (size_t i = 0; i < 8; ++i) if (i >= n || (d[i] ^ 0x5A) != key[i]) return 0;
      return 1; }
    static int sized(const uint8_t* d, size_t n) { if (n > 1 && d[0] > 150 && n == d[0] + 2u && d[n - 1] == 0x7E) return 2; return 0; }
    static int checked(const uint8_t* d, size_t n) { if (n != 8) return 0; uint16_t crc = 0xFFFF;
      for (int i = 0; i < 6; ++i) { crc ^= d[i]; for (int b = 0; b < 8; ++b) crc = crc & 1 ? crc >> 1 ^ 0xA001 : crc >> 1; }
      if (crc != (d[6] | d[7] << 8)) return 0;
      if (d[0] == 0x11 && d[3] == 0x42) return 3; return 0; }
    static int (*const handlers[])(const uint8_t*, size_t) = {nothing, keyed, sized, checked};
    int f(const uint8_t* d, size_t n) { return n > 0 && d[0] < 4 ? handlers[d[0]](d + 1, n - 1) : 0; })",
                3, cortex_m);
}

TEST_CASE("the search reads whole tokens on its way to a parser's next state") {
  check_reaches(R"(static const char *at, *start;
    static int token(void) { while (*at == ' ') ++at; start = at;
      if (*at == '"') { do if (!*++at) return 0; while (*at != '"'); ++at; return '"'; }
      if (*at < 'a' || *at > 'z') return *at ? *at++ : 0;
      while (*at >= 'a' && *at <= 'z') ++at;
      return 'w'; }
    static int is(const char* word) { const char* p = start; while (p < at && *p == *word) ++p, ++word; return p == at && !*word; }
    int f(const char* s) { at = s;
      if (token() == 'w' && is("define") && token() == '"' && token() == '"' && token() == 'w' && is("otherwise") && token() == ';') return 1;
      return 0; })",
                1);
}

// These two ask for one rare path, so that the work is left to the last stage, as it is in a large program.
TEST_CASE("a token grows although its end is looked for before its content") {
  check_reaches(R"(static const uint8_t *at, *end;
    static int next(void) { if (at == end) return 0; return *at++; }
    int f(const uint8_t* d, size_t n) { if (n < 8) return 0; at = end = d;
      while (end < d + n - 4 && *end != '>') ++end;
      if (end[0] != '>' || end[1] != '!' || end[2] != '-' || end[3] != '~') return 0;
      if (next() == 'k' && next() == '=' && next() == '(' && next() == '[' && next() == '{' && next() == '#' &&
          next() == '}' && next() == ']' && next() == ')' && next() == ',' && next() == '.' && next() == ';') return 1;
      return 0; })",
                1, cortex_m, {.path_count = 1});
}

TEST_CASE("a keyword is spelled in UTF-16 where the text is") {
  check_reaches(R"(static int is(const uint8_t* p, const uint8_t* end, const char* name) {
      for (; *name; p += 2) if (p == end || p[1] != 0 || p[0] != *name++) return 0;
      return p == end; }
    int f(const uint8_t* d, size_t n) { size_t end = 0;
      while (end + 1 < n && d[end + 1] == 0 && d[end] != ';') end += 2;
      if (end + 1 >= n || d[end + 1] != 0) return 0;
      if (is(d, d + end, "calibration")) return 1; return 0; })",
                1, cortex_m, {.path_count = 1});
}

TEST_CASE("most splices join seeds where the same code reads the next byte") {
  const Program program = program_of(R"(int f(const uint8_t* d, size_t n) { int sum = 0;
      for (size_t i = 0; i + 2 < n; i += 3) { if (d[i] > 'Z') ++sum; if (d[i + 1] > '9') ++sum; if (d[i + 2] > ';') ++sum; }
      return sum; })");
  Formulas formulas;
  Interpreter interpreter(program, formulas);
  Frontier frontier;
  Random random(1);
  Splicer splicer(frontier, random, 256);
  for (const Bytes input : {"A1;B2;C3;D4;", "E5;F6;G7;H8;"}) {
    frontier.found_family(input, 6, 0);
    splicer.learn(frontier.family_count() - 1, interpreter.run(input, Record::decisions), formulas);
  }
  int in_step = 0;
  for (int i = 0; i < 1000; ++i) {
    const Lead joined = splicer.splice();
    in_step += interpreter.run(joined.input.substr(0, joined.focus + 2)).result == 0 ? 1 : 0;
  }
  CHECK(in_step > 700);
}

TEST_CASE("no seed is longer than asked, and none comes twice") {
  const Program program = program_of(
      "int f(const uint8_t* d, size_t n) { if (n > 9) return 1; if (n > 4 && d[4] == 1) return 2; return 0; "
      "}");
  std::vector<Bytes> seeds;
  const Analysis analysis =
      analyse(program, {.max_len = 8, .on_seed = [&](const Seed& seed) { seeds.push_back(seed.input); }});
  CHECK(results_of(program, analysis) == std::set<std::uint64_t>{0, 2});
  CHECK(std::set(seeds.begin(), seeds.end()).size() == seeds.size());
  for (const Bytes& seed : seeds) CHECK(seed.size() <= 8);
}

}  // namespace feeler::analysis
