/* A tiny C-like language behind a lexer. The lexer reads whole words, and any word may be a name, so
 * the first letters of a keyword give no sign of it. */
#include <string.h>

#include "feeler/shim.h"
#include "notes.h"

uint32_t subject_keywords;

/* Other tokens are their own character. */
enum { END = 256, BAD, NAME, NUMBER, COMPARE, LOGIC, IF, ELSE, WHILE, DO, FOR, BREAK, RETURN, INT };
enum { NO_ERROR, WANT_TOKEN, WANT_VALUE, WANT_LOOP, TOO_DEEP };
enum { MOST_DEPTH = 40 };

typedef struct {
  const uint8_t* text;
  size_t size, at, start;
  int token, may_grow; /* more bytes could make it another token */
  int error, loops, depth;
} parser;

static int is_letter(int c) { return (c >= 'a' && c <= 'z') || c == '_'; }
static int is_digit(int c) { return c >= '0' && c <= '9'; }
static int peek(const parser* p) { return p->at < p->size ? p->text[p->at] : -1; }

static int read_word(parser* p) {
  static const char* const keywords[] = {"if", "else", "while", "do", "for", "break", "return", "int"};
  while (is_letter(peek(p)) || is_digit(peek(p))) ++p->at;
  p->may_grow = p->at == p->size;
  for (int i = 0; i <= INT - IF; ++i) {
    const size_t size = strlen(keywords[i]);
    if (size != p->at - p->start || memcmp(keywords[i], p->text + p->start, size) != 0) continue;
    subject_keywords |= 1U << i;
    return IF + i;
  }
  return NAME;
}

static int read_operator(parser* p) {
  const int c = p->text[p->at++];
  if (c == '=' || c == '!' || c == '<' || c == '>') {
    p->may_grow = p->at == p->size;
    if (peek(p) != '=') return c == '<' || c == '>' ? COMPARE : c;
    ++p->at;
    return COMPARE;
  }
  if (c == '&' || c == '|') {
    p->may_grow = p->at == p->size;
    if (peek(p) != c) return BAD;
    ++p->at;
    return LOGIC;
  }
  return c != 0 && strchr("+-*/%(){}[];,?:", c) ? c : BAD;
}

static void advance(parser* p) {
  while (peek(p) == ' ' || peek(p) == '\n' || peek(p) == '\t') ++p->at;
  p->start = p->at;
  p->may_grow = p->at == p->size;
  if (p->at == p->size) {
    p->token = END;
  } else if (is_letter(peek(p))) {
    p->token = read_word(p);
  } else if (is_digit(peek(p))) {
    while (is_digit(peek(p))) ++p->at;
    p->token = NUMBER;
  } else {
    p->token = read_operator(p);
  }
}

static void fail(parser* p, int error) {
  if (!p->error) p->error = error;
}

static int accept(parser* p, int token) {
  if (p->error || p->token != token) return 0;
  advance(p);
  return 1;
}

static void expect(parser* p, int token) {
  if (!accept(p, token)) fail(p, WANT_TOKEN);
}

static void expression(parser* p);

static void after_name(parser* p) {
  if (accept(p, '(')) {
    if (accept(p, ')')) return;
    do expression(p);
    while (accept(p, ','));
    expect(p, ')');
    return;
  }
  while (accept(p, '[')) {
    expression(p);
    expect(p, ']');
  }
  if (accept(p, '=')) expression(p);
}

static void value(parser* p) {
  while (accept(p, '-') || accept(p, '!')) continue;
  if (accept(p, NAME)) {
    after_name(p);
  } else if (accept(p, '(')) {
    expression(p);
    expect(p, ')');
  } else if (!accept(p, NUMBER)) {
    fail(p, WANT_VALUE);
  }
}

static void sum(parser* p) {
  do {
    do value(p);
    while (accept(p, '*') || accept(p, '/') || accept(p, '%'));
  } while (accept(p, '+') || accept(p, '-'));
}

static void expression(parser* p) {
  if (++p->depth > MOST_DEPTH) fail(p, TOO_DEEP);
  do {
    sum(p);
    if (accept(p, COMPARE)) sum(p);
  } while (accept(p, LOGIC));
  if (accept(p, '?')) {
    expression(p);
    expect(p, ':');
    expression(p);
  }
  --p->depth;
}

static void condition(parser* p) {
  expect(p, '(');
  expression(p);
  expect(p, ')');
}

static void expression_until(parser* p, int end) {
  if (accept(p, end)) return;
  expression(p);
  expect(p, end);
}

static void statement(parser* p);

static void loop_body(parser* p) {
  ++p->loops;
  statement(p);
  --p->loops;
}

static void declaration(parser* p) {
  do {
    expect(p, NAME);
    if (accept(p, '=')) expression(p);
  } while (accept(p, ','));
  expect(p, ';');
}

static void statement(parser* p) {
  if (++p->depth > MOST_DEPTH) fail(p, TOO_DEEP);
  if (p->token == BREAK && !p->loops) fail(p, WANT_LOOP);
  if (accept(p, IF)) {
    condition(p);
    statement(p);
    if (accept(p, ELSE)) statement(p);
  } else if (accept(p, WHILE)) {
    condition(p);
    loop_body(p);
  } else if (accept(p, DO)) {
    loop_body(p);
    expect(p, WHILE);
    condition(p);
    expect(p, ';');
  } else if (accept(p, FOR)) {
    expect(p, '(');
    expression_until(p, ';');
    expression_until(p, ';');
    expression_until(p, ')');
    loop_body(p);
  } else if (accept(p, BREAK)) {
    expect(p, ';');
  } else if (accept(p, INT)) {
    declaration(p);
  } else if (accept(p, '{')) {
    while (!p->error && !accept(p, '}')) statement(p);
  } else {
    accept(p, RETURN);
    expression_until(p, ';');
  }
  --p->depth;
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  parser p = {.text = data, .size = size};
  subject_keywords = 0;
  advance(&p);
  do statement(&p);
  while (!p.error && p.token != END);
  if (!p.error) return feeler_complete();
  return feeler_with_detail(p.may_grow ? feeler_incomplete() : feeler_incorrect_at(p.start),
                            (uint16_t)p.error);
}
