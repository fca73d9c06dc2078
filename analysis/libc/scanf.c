/* The scanf family. A stream is scanned in place, as the string that the rest of the input is. */
#include "model.h"

typedef struct {
  int skip, longs;
  size_t width; /* SIZE_MAX if none is given */
  const char* set;
  char conversion;
} scan_spec;

static const char* read_scan_spec(const char* format, scan_spec* spec) {
  if (*format == '*') spec->skip = 1, ++format;
  while (*format >= '0' && *format <= '9') spec->width = spec->width * 10 + *format++ - '0';
  format = feeler_model_length(format, &spec->longs);
  spec->conversion = *format;
  if (spec->width == 0) spec->width = *format == 'c' ? 1 : SIZE_MAX;
  if (*format == '[') {
    spec->set = ++format;
    if (*format == '^') ++format;
    if (*format) format = strchrnul(format + 1, ']');
  }
  return *format ? format + 1 : format;
}

/* Has no branch on `c`, so that the caller's is one condition for the whole set. */
static int in_set(const char* set, unsigned char c) {
  const int negated = *set == '^';
  const unsigned char* at = (const unsigned char*)set + negated;
  int found = 0;
  do {
    const int is_range = at[1] == '-' && at[2] && at[2] != ']';
    found |= (c >= at[0]) & (c <= at[is_range ? 2 : 0]);
    at += is_range ? 3 : 1;
  } while (*at && *at != ']');
  return found != negated;
}

static size_t scan_text(const char* text, const scan_spec* spec, char* to) {
  size_t size = 0;
  for (; size < spec->width && text[size]; ++size) {
    if (spec->conversion == 's' && isspace(text[size])) break;
    if (spec->conversion == '[' && !in_set(spec->set, text[size])) break;
  }
  if (to && size > 0) {
    memcpy(to, text, size);
    if (spec->conversion != 'c') to[size] = 0;
  }
  return size;
}

static void store_integer(void* to, int longs, unsigned long long value) {
  if (!to) return;
  if (longs >= 2)
    *(unsigned long long*)to = value;
  else if (longs == 1)
    *(unsigned long*)to = value;
  else if (longs == 0)
    *(unsigned*)to = value;
  else if (longs == -1)
    *(unsigned short*)to = value;
  else
    *(unsigned char*)to = value;
}

static size_t scan_number(const char* text, const scan_spec* spec, void* to) {
  char field[64];
  if (spec->width < sizeof field) {
    const size_t size = strnlen(text, spec->width);
    field[size] = 0;
    text = memcpy(field, text, size);
  }
  char* end = NULL;
  const char kind = (char)(spec->conversion | 32);
  if (kind == 'f' || kind == 'e' || kind == 'g' || kind == 'a') {
    const double value = strtod(text, &end);
    if (to && end > text && spec->longs > 0) *(double*)to = value;
    if (to && end > text && spec->longs <= 0) *(float*)to = (float)value;
  } else {
    const int base = kind == 'i' ? 0 : kind == 'o' ? 8 : kind == 'x' || kind == 'p' ? 16 : 10;
    const unsigned long long value = kind == 'd' || kind == 'i'
                                         ? (unsigned long long)strtoll(text, &end, base)
                                         : strtoull(text, &end, base);
    if (end > text) store_integer(to, spec->longs, value);
  }
  return end - text;
}

static const char* skip_spaces(const char* at) {
  while (isspace(*at)) ++at;
  return at;
}

/* Moves *at past what it has read. */
static int scan(const char** at, const char* format, va_list arguments) {
  const char* const start = *at;
  int stored = 0;
  while (*format) {
    if (isspace(*format)) {
      *at = skip_spaces(*at);
      ++format;
    } else if (*format != '%' || format[1] == '%') {
      format += *format == '%';
      if (**at != *format++) return stored == 0 && !**at ? MODEL_EOF : stored;
      ++*at;
    } else {
      scan_spec spec = {0};
      format = read_scan_spec(format + 1, &spec);
      void* to = spec.skip ? NULL : va_arg(arguments, void*);
      if (spec.conversion == 'n') {
        store_integer(to, spec.longs, *at - start);
        continue;
      }
      const int keeps_spaces = spec.conversion == 'c' || spec.conversion == '[';
      if (!keeps_spaces) *at = skip_spaces(*at);
      if (!**at) return stored == 0 ? MODEL_EOF : stored;
      const size_t size =
          keeps_spaces || spec.conversion == 's' ? scan_text(*at, &spec, to) : scan_number(*at, &spec, to);
      if (size == 0) break;
      *at += size;
      stored += !spec.skip;
    }
  }
  return stored;
}

int vsscanf(const char* text, const char* format, va_list arguments) {
  return scan(&text, format, arguments);
}

int vfscanf(model_file* file, const char* format, va_list arguments) {
  if (ungetc(fgetc(file), file) == MODEL_EOF) return MODEL_EOF;
  const char* const start = (const char*)feeler_model_input();
  const char* at = start + file->position;
  const int stored = scan(&at, format, arguments);
  file->position = at - start;
  return stored;
}

int sscanf(const char* text, const char* format, ...) { FORWARD(vsscanf(text, format, arguments)); }
int fscanf(model_file* file, const char* format, ...) { FORWARD(vfscanf(file, format, arguments)); }
int scanf(const char* format, ...) { FORWARD(vfscanf(stdin, format, arguments)); }

/* The names that glibc's and newlib's headers choose. */
ALIAS(__isoc99_sscanf, sscanf);
ALIAS(__isoc99_vsscanf, vsscanf);
ALIAS(__isoc99_fscanf, fscanf);
ALIAS(__isoc99_scanf, scanf);
ALIAS(__isoc23_sscanf, sscanf);
ALIAS(__isoc23_fscanf, fscanf);
ALIAS(__isoc23_scanf, scanf);
ALIAS(siscanf, sscanf);
