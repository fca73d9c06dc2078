/* The printf family. Numbers that are printed lose their tie to the input; strings keep it. */
#include "model.h"

typedef struct {
  char* to;
  size_t room, size;
} print_sink;

typedef struct {
  int left, zeros, alternate, width, precision, longs;
  char sign, conversion;
} print_spec;

static void put_bytes(print_sink* sink, const char* bytes, size_t size) {
  if (sink->size + 1 < sink->room) {
    const size_t space = sink->room - 1 - sink->size;
    memcpy(sink->to + sink->size, bytes, size < space ? size : space);
  }
  sink->size += size;
}

static void put_many(print_sink* sink, char c, int count) {
  for (; count > 0; --count) put_bytes(sink, &c, 1);
}

static void put_field(print_sink* sink, const print_spec* spec, const char* prefix, int zeros,
                      const char* body, int size) {
  if (zeros < 0) zeros = 0;
  const int padding = spec->width - (int)strlen(prefix) - zeros - size;
  if (!spec->left && !spec->zeros) put_many(sink, ' ', padding);
  put_bytes(sink, prefix, strlen(prefix));
  if (!spec->left && spec->zeros) put_many(sink, '0', padding);
  put_many(sink, '0', zeros);
  put_bytes(sink, body, size);
  if (spec->left) put_many(sink, ' ', padding);
}

static void put_integer(print_sink* sink, print_spec* spec, unsigned long long value) {
  const char kind = spec->conversion;
  const unsigned base = kind == 'o' ? 8 : (kind | 32) == 'x' || kind == 'p' ? 16 : 10;
  char prefix[3] = {0};
  if (kind == 'd' || kind == 'i') {
    prefix[0] = spec->sign;
    if ((long long)value < 0) prefix[0] = '-', value = -value;
  }
  if (base == 16 && value != 0 && (spec->alternate || kind == 'p'))
    memcpy(prefix, kind == 'X' ? "0X" : "0x", sizeof prefix);
  char digits[24];
  int size = 0;
  for (; value != 0; value /= base)
    digits[23 - size++] = (kind == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[value % base];
  int zeros = (spec->precision < 0 ? 1 : spec->precision) - size;
  if (base == 8 && spec->alternate && zeros < 1) zeros = 1;
  if (spec->precision >= 0) spec->zeros = 0;
  put_field(sink, spec, prefix, zeros, digits + 24 - size, size);
}

static void put_real(print_sink* sink, const print_spec* spec, double value) {
  char text[400];
  const int size = feeler_model_format_double(text, sizeof text, spec->conversion, spec->precision,
                                              spec->alternate, value);
  const int negative = text[0] == '-';
  const char prefix[2] = {negative ? '-' : spec->sign, 0};
  put_field(sink, spec, prefix, 0, text + negative, size - negative);
}

static int read_count(const char** format, va_list* arguments) {
  if (**format == '*') return ++*format, va_arg(*arguments, int);
  int count = 0;
  while (**format >= '0' && **format <= '9') count = count * 10 + *(*format)++ - '0';
  return count;
}

static const char* read_print_spec(const char* format, va_list* arguments, print_spec* spec) {
  for (;; ++format) {
    if (*format == '-')
      spec->left = 1;
    else if (*format == '0')
      spec->zeros = 1;
    else if (*format == '#')
      spec->alternate = 1;
    else if (*format == '+' || *format == ' ')
      spec->sign = spec->sign == '+' ? '+' : *format;
    else
      break;
  }
  spec->width = read_count(&format, arguments);
  if (spec->width < 0) spec->left = 1, spec->width = -spec->width;
  spec->precision = *format == '.' ? (++format, read_count(&format, arguments)) : -1;
  format = feeler_model_length(format, &spec->longs);
  spec->conversion = *format;
  return *format ? format + 1 : format;
}

const char* feeler_model_length(const char* format, int* longs) {
  for (*longs = 0;; ++format) {
    if (*format == 'l')
      ++*longs;
    else if (*format == 'h')
      --*longs;
    else if (*format == 'j' || *format == 'L')
      *longs = 2;
    else if (*format == 'z' || *format == 't')
      *longs = sizeof(size_t) > sizeof(int);
    else
      return format;
  }
}

static unsigned long long integer_argument(const print_spec* spec, va_list* arguments) {
  const int is_signed = spec->conversion == 'd' || spec->conversion == 'i';
  if (spec->longs >= 2) return va_arg(*arguments, unsigned long long);
  const long long value = spec->longs == 1 ? va_arg(*arguments, long) : va_arg(*arguments, int);
  const size_t size = spec->longs == 1    ? sizeof(long)
                      : spec->longs == 0  ? sizeof(int)
                      : spec->longs == -1 ? 2
                                          : 1;
  const unsigned spare = 64 - 8 * size;
  const unsigned long long raised = (unsigned long long)value << spare;
  return is_signed ? (unsigned long long)((long long)raised >> spare) : raised >> spare;
}

static void put_argument(print_sink* sink, print_spec* spec, va_list* arguments) {
  switch (spec->conversion) {
    case 'd':
    case 'i':
    case 'u':
    case 'o':
    case 'x':
    case 'X':
      put_integer(sink, spec, feeler_model_concrete(integer_argument(spec, arguments)));
      break;
    case 'p':
      put_integer(sink, spec, feeler_model_concrete((uintptr_t)va_arg(*arguments, void*)));
      break;
    case 'c': {
      const char c = (char)va_arg(*arguments, int);
      put_field(sink, spec, "", 0, &c, 1);
      break;
    }
    case 's': {
      const char* text = va_arg(*arguments, const char*);
      if (!text) text = "(null)";
      put_field(sink, spec, "", 0, text,
                (int)strnlen(text, spec->precision < 0 ? SIZE_MAX : (size_t)spec->precision));
      break;
    }
    case 'f':
    case 'F':
    case 'e':
    case 'E':
    case 'g':
    case 'G':
    case 'a':
    case 'A':
      put_real(sink, spec, va_arg(*arguments, double));
      break;
    case 'n':
      *va_arg(*arguments, int*) = (int)sink->size;
      break;
    default:
      put_bytes(sink, "%", 1);
  }
}

int vsnprintf(char* to, size_t room, const char* format, va_list given) {
  print_sink sink = {to, room, 0};
  va_list arguments;
  va_copy(arguments, given);
  while (*format) {
    const char* next = strchrnul(format, '%');
    put_bytes(&sink, format, next - format);
    if (!*next) break;
    print_spec spec = {0};
    format = read_print_spec(next + 1, &arguments, &spec);
    put_argument(&sink, &spec, &arguments);
  }
  va_end(arguments);
  if (room > 0) to[sink.size < room ? sink.size : room - 1] = 0;
  return (int)sink.size;
}

int vsprintf(char* to, const char* format, va_list arguments) {
  return vsnprintf(to, SIZE_MAX, format, arguments);
}
int vprintf(const char* format, va_list arguments) { return vsnprintf(NULL, 0, format, arguments); }

int vfprintf(model_file* file, const char* format, va_list arguments) {
  (void)file;
  return vprintf(format, arguments);
}

int vasprintf(char** to, const char* format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  *to = malloc(vprintf(format, again) + 1);
  va_end(again);
  return *to ? vsprintf(*to, format, arguments) : -1;
}

int snprintf(char* to, size_t room, const char* format, ...) {
  FORWARD(vsnprintf(to, room, format, arguments));
}
int sprintf(char* to, const char* format, ...) { FORWARD(vsprintf(to, format, arguments)); }
int asprintf(char** to, const char* format, ...) { FORWARD(vasprintf(to, format, arguments)); }
int printf(const char* format, ...) { FORWARD(vprintf(format, arguments)); }
int fprintf(model_file* file, const char* format, ...) { FORWARD(vfprintf(file, format, arguments)); }

/* newlib's variants with no floating point. */
ALIAS(iprintf, printf);
ALIAS(siprintf, sprintf);
ALIAS(sniprintf, snprintf);
