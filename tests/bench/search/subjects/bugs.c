/* A settings language with twelve planted bugs, each of another kind. None shows unless the whole
 * input is valid, and none changes a verdict before it strikes.
 *
 *   set KEY=VALUE;   del KEY;   get KEY;   get KEY[N];   ramp N..N:N;
 *   VALUE: a number, N/N, a "string" with \n, \" and \xNN, or a [list,of,values]
 */
#include <string.h>

#include "feeler/shim.h"
#include "notes.h"

int subject_bug;

enum {
  LONG_STRING = 1,  /* overruns a 48-byte buffer */
  DEEP_NESTING,     /* overflows the stack at 24 levels */
  LONG_LIST,        /* overruns a table of 20 items */
  OFF_BY_ONE,       /* a key of exactly 16 letters leaves no room for its NUL */
  NEGATED_MINIMUM,  /* -2147483648 */
  DIVISION_BY_ZERO, /* N/0 */
  FORMAT_STRING,    /* "%n" */
  EMBEDDED_NUL,     /* "\x00" makes two lengths disagree */
  DOUBLE_FREE,      /* set, del and del of one key */
  TRUNCATED_INDEX,  /* 65536 to 65539 pass a 16-bit check */
  TYPE_CONFUSION,   /* an index into a key that holds a string */
  ENDLESS_RAMP      /* a rising ramp with a step of 0 */
};
enum { MOST_KEYS = 8 };
enum { UNSET, NUMBER, STRING, LIST, FREED };

typedef struct {
  const uint8_t* text;
  size_t size, at;
  int failed, bug;
  struct {
    const uint8_t* name;
    size_t size;
    int type;
  } keys[MOST_KEYS + 1];
} parser;

static int peek(const parser* p) { return !p->failed && p->at < p->size ? p->text[p->at] : -1; }

static void plant(parser* p, int condition, int bug) {
  if (condition && !p->bug) p->bug = bug;
}

static int accept(parser* p, int c) {
  if (peek(p) != c) return 0;
  ++p->at;
  return 1;
}

static void expect(parser* p, const char* text) {
  for (; *text; ++text) p->failed |= !accept(p, *text);
}

static int64_t number(parser* p) {
  const int negative = accept(p, '-');
  int64_t value = 0;
  size_t digits = 0;
  for (; digits < 12 && peek(p) >= '0' && peek(p) <= '9'; ++digits)
    value = value * 10 + (p->text[p->at++] - '0');
  p->failed |= digits == 0;
  plant(p, negative && value == 2147483648, NEGATED_MINIMUM);
  return negative ? -value : value;
}

static int hex_digit(parser* p) {
  const int c = peek(p);
  const int value = c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
  p->failed |= value < 0;
  p->at += value >= 0;
  return value;
}

static void string(parser* p) {
  size_t size = 0;
  for (int last = 0; !p->failed && !accept(p, '"'); ++size) {
    const int c = peek(p);
    p->failed |= c < ' ';
    p->at += c >= ' ';
    plant(p, last == '%' && c == 'n', FORMAT_STRING);
    last = c;
    if (c != '\\' || accept(p, 'n') || accept(p, '"')) continue;
    expect(p, "x");
    const int high = hex_digit(p);
    plant(p, hex_digit(p) == 0 && high == 0, EMBEDDED_NUL);
  }
  plant(p, size > 48, LONG_STRING);
}

static int value(parser* p, int depth) {
  size_t count = 0;
  if (accept(p, '"')) {
    string(p);
    return STRING;
  }
  if (!accept(p, '[')) {
    number(p);
    if (accept(p, '/')) plant(p, number(p) == 0, DIVISION_BY_ZERO);
    return NUMBER;
  }
  plant(p, depth >= 24, DEEP_NESTING);
  if (accept(p, ']')) return LIST;
  do value(p, depth + 1), ++count;
  while (accept(p, ','));
  expect(p, "]");
  plant(p, count > 20, LONG_LIST);
  return LIST;
}

/* Returns the key's type, to read or set. */
static int* key(parser* p) {
  const size_t start = p->at;
  size_t i = 0;
  while (peek(p) >= 'a' && peek(p) <= 'z') ++p->at;
  const size_t size = p->at - start;
  p->failed |= size == 0;
  plant(p, size == 16, OFF_BY_ONE);
  for (; i < MOST_KEYS && p->keys[i].name; ++i) {
    if (p->keys[i].size == size && memcmp(p->keys[i].name, p->text + start, size) == 0) break;
  }
  p->keys[i].name = p->text + start;
  p->keys[i].size = size;
  return &p->keys[i].type;
}

static void get(parser* p) {
  const int type = *key(p);
  if (!accept(p, '[')) return;
  const int64_t index = number(p);
  plant(p, index >= 65536 && index < 65540, TRUNCATED_INDEX);
  plant(p, type == STRING, TYPE_CONFUSION);
  expect(p, "]");
}

static void ramp(parser* p) {
  const int64_t from = number(p);
  expect(p, "..");
  const int64_t to = number(p);
  expect(p, ":");
  plant(p, number(p) == 0 && from < to, -ENDLESS_RAMP);
}

static void statement(parser* p) {
  if (accept(p, 's')) {
    expect(p, "et ");
    int* type = key(p);
    expect(p, "=");
    *type = value(p, 0);
  } else if (accept(p, 'd')) {
    expect(p, "el ");
    int* type = key(p);
    plant(p, *type == FREED, DOUBLE_FREE);
    if (*type != UNSET) *type = FREED;
  } else if (accept(p, 'g')) {
    expect(p, "et ");
    get(p);
  } else {
    expect(p, "ramp ");
    ramp(p);
  }
  expect(p, ";");
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  parser p = {.text = data, .size = size};
  do statement(&p);
  while (!p.failed && p.at < size);
  subject_bug = p.failed ? 0 : p.bug;
  if (!p.failed) return feeler_complete();
  return p.at == size ? feeler_incomplete() : feeler_incorrect_at(p.at);
}
