/* <stdlib.h>, and the odd function of other headers that parsers use. */
#include "model.h"

void* calloc(size_t count, size_t size) {
  /* The interpreter's blocks start as zeros. */
  return size != 0 && count > SIZE_MAX / size ? NULL : malloc(count * size);
}

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }

/* Reads a sign, a prefix and digits. Returns the magnitude, or sets *overflow. */
static unsigned long long read_magnitude(const char* text, char** end, int base, int* negative,
                                         int* overflow) {
  const char* at = text;
  while (isspace(*at)) ++at;
  if (*at == '-') *negative = 1;
  if (*negative || *at == '+') ++at;
  if ((base == 0 || base == 16) && at[0] == '0' && (at[1] | 32) == 'x' && feeler_model_digit(at[2]) < 16) {
    at += 2;
    base = 16;
  } else if (base == 0) {
    base = 10;
    if (at[0] == '0') base = 8;
  }
  unsigned long long value = 0;
  int count = 0;
  for (; feeler_model_digit(at[count]) < base; ++count) {
    const unsigned digit = feeler_model_digit(at[count]);
    /* Twelve digits fit in any base; the solver is spared the test. */
    if (count >= 12 && feeler_model_concrete(value) > (ULLONG_MAX - feeler_model_concrete(digit)) / base)
      *overflow = 1;
    value = value * base + digit;
  }
  if (end) *end = (char*)(count > 0 ? at + count : text);
  return value;
}

static unsigned long long read_unsigned(const char* text, char** end, int base, unsigned long long most) {
  int negative = 0, overflow = 0;
  const unsigned long long value = read_magnitude(text, end, base, &negative, &overflow);
  if (!overflow && value <= most) return negative ? -value : value;
  *__errno_location() = MODEL_ERANGE;
  return most;
}

static long long read_signed(const char* text, char** end, int base, unsigned long long most) {
  int negative = 0, overflow = 0;
  unsigned long long value = read_magnitude(text, end, base, &negative, &overflow);
  if (overflow || value > most + negative) {
    *__errno_location() = MODEL_ERANGE;
    value = most + negative;
  }
  return (long long)(negative ? -value : value);
}

unsigned long long strtoull(const char* text, char** end, int base) {
  return read_unsigned(text, end, base, ULLONG_MAX);
}
unsigned long strtoul(const char* text, char** end, int base) {
  return read_unsigned(text, end, base, ULONG_MAX);
}
long long strtoll(const char* text, char** end, int base) { return read_signed(text, end, base, LLONG_MAX); }
long strtol(const char* text, char** end, int base) { return (long)read_signed(text, end, base, LONG_MAX); }
intmax_t strtoimax(const char* text, char** end, int base) { return strtoll(text, end, base); }
uintmax_t strtoumax(const char* text, char** end, int base) { return strtoull(text, end, base); }
int atoi(const char* text) { return (int)strtol(text, NULL, 10); }
long atol(const char* text) { return strtol(text, NULL, 10); }
long long atoll(const char* text) { return strtoll(text, NULL, 10); }

/* glibc's headers choose these names from version 2.38 on. */
ALIAS(__isoc23_strtol, strtol);
ALIAS(__isoc23_strtoul, strtoul);
ALIAS(__isoc23_strtoll, strtoll);
ALIAS(__isoc23_strtoull, strtoull);

static const char* skip_digits(const char* at, int base) {
  while (feeler_model_digit(*at) < base) ++at;
  return at;
}

/* The end of the unsigned number at `start`; `start` itself if there is none. */
static const char* skip_real(const char* start, int base) {
  const char* at = skip_digits(start, base);
  if (*at == '.' && (at > start || feeler_model_digit(at[1]) < base)) at = skip_digits(at + 1, base);
  if (at == start || (*at | 32) != (base == 16 ? 'p' : 'e')) return at;
  const char* exponent = at + 1;
  if (*exponent == '+' || *exponent == '-') ++exponent;
  return feeler_model_digit(*exponent) < 10 ? skip_digits(exponent, 10) : at;
}

double strtod(const char* text, char** end) {
  const char* start = text;
  while (isspace(*start)) ++start;
  if (*start == '+' || *start == '-') ++start;
  const char* at = skip_real(start, 10);
  if (start[0] == '0' && (start[1] | 32) == 'x' && skip_real(start + 2, 16) > start + 2) {
    at = skip_real(start + 2, 16);
  } else if (strncasecmp(start, "infinity", 8) == 0) {
    at = start + 8;
  } else if (strncasecmp(start, "inf", 3) == 0 || strncasecmp(start, "nan", 3) == 0) {
    at = start + 3;
  }
  if (at == start) at = text;
  if (end) *end = (char*)at;
  const double value = feeler_model_parse_double(text, at - text);
  if (__builtin_isinf(value) && (*start | 32) != 'i') *__errno_location() = MODEL_ERANGE;
  return value;
}

float strtof(const char* text, char** end) { return (float)strtod(text, end); }
long double strtold(const char* text, char** end) { return strtod(text, end); }
double atof(const char* text) { return strtod(text, NULL); }

void* bsearch(const void* key, const void* items, size_t count, size_t size,
              int (*compare)(const void*, const void*)) {
  for (size_t low = 0, high = count; low < high;) {
    const size_t middle = (low + high) / 2;
    const int order = compare(key, (const char*)items + middle * size);
    if (order == 0) return (char*)items + middle * size;
    if (order < 0) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return NULL;
}

void qsort(void* items, size_t count, size_t size, int (*compare)(const void*, const void*)) {
  char* const first = items;
  char held[size];
  for (size_t sorted = 1; sorted < count; ++sorted) {
    char* const next = first + sorted * size;
    char* place = next;
    while (place > first && compare(place - size, next) > 0) place -= size;
    memcpy(held, next, size);
    memmove(place + size, place, next - place);
    memcpy(place, held, size);
  }
}

int rand_r(unsigned* state) {
  *state = *state * 25173U + 13849U;
  return (int)(*state >> 1 & 0x7FFF);
}

static unsigned random_state = 1;
int rand(void) { return rand_r(&random_state); }
void srand(unsigned seed) { random_state = seed; }

long lround(double x) { return (long)round(x); }
double ldexp(double x, int exponent) { return x * pow(2, exponent); }

double modf(double x, double* whole) {
  *whole = x < 0 ? ceil(x) : floor(x);
  return __builtin_isinf(x) ? 0 : x - *whole;
}

double frexp(double x, int* exponent) {
  *exponent = x == 0 || !__builtin_isfinite(x) ? 0 : (int)floor(log2(__builtin_fabs(x))) + 1;
  return ldexp(x, -*exponent);
}

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
uint16_t htons(uint16_t x) { return x; }
uint32_t htonl(uint32_t x) { return x; }
#else
uint16_t htons(uint16_t x) { return __builtin_bswap16(x); }
uint32_t htonl(uint32_t x) { return __builtin_bswap32(x); }
#endif
ALIAS(ntohs, htons);
ALIAS(ntohl, htonl);

/* struct lconv starts with the decimal point, and the rest is seldom read. */
void* localeconv(void) {
  static const char* conventions[24] = {".", "", "", "", "", "", "", "", "", ""};
  return (void*)conventions;
}
