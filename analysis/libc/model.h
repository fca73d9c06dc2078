/* Our model of the C library. It is compiled for the device with the user's sources and interpreted
 * like them, so a condition inside strtol() or sscanf() can be solved as any other. The functions
 * declared first are the interpreter's own (analysis/program/builtins.cpp). */
#ifndef FEELER_MODEL_H
#define FEELER_MODEL_H

#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

void* malloc(size_t size);
void* realloc(void* block, size_t size);
void* memcpy(void* to, const void* from, size_t size);
void* memmove(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);
int memcmp(const void* a, const void* b, size_t size);
int strncmp(const char* a, const char* b, size_t size);
int strncasecmp(const char* a, const char* b, size_t size);
double floor(double x);
double ceil(double x);
double round(double x);
double pow(double x, double y);
double log2(double x);

/* The input, if the entry is main(); otherwise null and zero. */
const unsigned char* feeler_model_input(void);
size_t feeler_model_input_size(void);
/* The same value, cut off from the input. */
unsigned long long feeler_model_concrete(unsigned long long value);
/* strtod() of the `size` bytes at `text`. */
double feeler_model_parse_double(const char* text, size_t size);
/* snprintf() with "%.*" and `conversion`; `alternate` adds "#". */
int feeler_model_format_double(char* to, size_t size, int conversion, int precision, int alternate,
                               double value);

#define ALIAS(name, target) __typeof__(target)(name) __attribute__((alias(#target)))

/* The body of a function that passes the `arguments` after its `format` on to `call`. */
#define FORWARD(call)          \
  va_list arguments;           \
  va_start(arguments, format); \
  const int result = call;     \
  va_end(arguments);           \
  return result

enum { MODEL_EOF = -1, MODEL_ERANGE = 34 };

/* It starts as newlib's FILE does, whose feof() is a macro. */
typedef struct {
  unsigned char* unused_pointer;
  int unused_counts[2];
  short flags;
  size_t position;
} model_file;

int* __errno_location(void);
size_t strlen(const char* text);
size_t strnlen(const char* text, size_t limit);
char* strchrnul(const char* text, int c);
int isspace(int c);
double strtod(const char* text, char** end);
unsigned long long strtoull(const char* text, char** end, int base);
long long strtoll(const char* text, char** end, int base);
int fgetc(model_file* file);
int ungetc(int c, model_file* file);
extern model_file* stdin;

/* 0 to 35, or 99 for what is no digit in any base. */
int feeler_model_digit(int c);
/* Skips a format's length modifier. *longs goes from -2 for "hh" to 2 for "ll". */
const char* feeler_model_length(const char* format, int* longs);

#endif
