/* Folds what the C library makes of its input into one number, to compare our model with the real one. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static uint32_t digest;

static void add(long long number) {
  digest = (digest * 33 + (uint32_t)number) * 33 + (uint32_t)(number >> 32);
}
static void add_sign(int order) { add((order > 0) - (order < 0)); }

static void add_text(const char* text) {
  for (; text && *text; ++text) add(*text);
}

static int by_value(const void* a, const void* b) { return *(const char*)a - *(const char*)b; }

static void add_numbers(const char* text) {
  char* end;
  char printed[600];
  errno = 0;
  const long whole = strtol(text, &end, 0);
  add(end - text + errno);
  add((long long)strtoul(text, &end, 16));
  add(end - text);
  const double real = strtod(text, &end);
  add(end - text + (isnan(real) != 0));
  add(snprintf(printed, sizeof printed, "%ld|%-6hd|%+08d|%#lx|%.3o|%c|%5.2s|%*u|%%|%g|%12.3f", whole,
               (short)whole, (int)whole, whole, (unsigned)whole, '!', text, 7, (unsigned)whole, real,
               isnan(real) ? 0 : floor(real) / 3));
  add_text(printed);
  add(snprintf(printed, 4, "%s", text));
  add_text(printed);

  int first = 0, used = 0;
  char word[8] = "", set[8] = "", last = 0;
  /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): sscanf is what is tested */
  add(sscanf(text, "%3d ,%7[a-c^] %2s%c%n", &first, set, word, &last, &used));
  add(first + used + last);
  add_text(word);
  add_text(set);
}

static void add_strings(char* text) {
  const size_t size = strlen(text);
  for (size_t i = 0; i < size; ++i) {
    const unsigned char c = text[i];
    add(!isalpha(c) + 2 * !isdigit(c) + 4 * !isspace(c) + 8 * !ispunct(c) + 16 * !(isxdigit)(c) +
        32 * !isprint(c));
    add(toupper(c) + 256 * tolower(c));
  }
  add((long long)strspn(text, "0123456789") + 100 * (long long)strcspn(text, ",;"));
  add_text(strchr(text, ','));
  add_text(strrchr(text, '1'));
  add_text(strstr(text, "ab"));
  add_sign(strcmp(text, "abc"));
  add_sign(strncasecmp(text, "ABC", 2));
  add_sign(memcmp(text, text + size / 2, size / 2));
  char* copy = strdup(text);
  qsort(copy, size, 1, by_value);
  add_text(copy);
  add(bsearch("a", copy, size, 1, by_value) != NULL);
  free(copy);
  for (char* token = strtok(text, " ,"); token; token = strtok(NULL, " ,")) add_text(token);
}

uint32_t subject(const uint8_t* data, size_t size) {
  char* text = strndup((const char*)data, size);
  digest = 0;
  add_numbers(text);
  add_strings(text);
  free(text);
  return digest;
}
