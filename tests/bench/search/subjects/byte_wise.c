/* The C library's searches and comparisons, a byte at a time as on a small chip. A chip's counter also
 * runs inside them, so they are linked into a subject whose basic blocks are counted. */
#include <stddef.h>

int memcmp(const void* one, const void* other, size_t size) {
  const unsigned char *a = one, *b = other;
  for (size_t i = 0; i < size; ++i) {
    if (a[i] != b[i]) return a[i] - b[i];
  }
  return 0;
}

int strncmp(const char* a, const char* b, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    if (a[i] != b[i] || a[i] == 0) return (unsigned char)a[i] - (unsigned char)b[i];
  }
  return 0;
}

int strcmp(const char* a, const char* b) { return strncmp(a, b, (size_t)-1); }

void* memchr(const void* data, int wanted, size_t size) {
  for (const unsigned char* at = data; size > 0; --size, ++at) {
    if (*at == (unsigned char)wanted) return (void*)at;
  }
  return NULL;
}
