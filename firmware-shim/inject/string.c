/* What a compiler may call by itself. The firmware need not have these, and they must not count as its
 * coverage. Volatile keeps each loop from becoming a call of itself. */
#include <stddef.h>
#include <stdint.h>

__attribute__((weak)) void* memmove(void* to, const void* from, size_t size) {
  volatile uint8_t* target = to;
  const uint8_t* source = from;
  if ((uintptr_t)to > (uintptr_t)from) {
    while (size--) target[size] = source[size];
  } else {
    while (size--) *target++ = *source++;
  }
  return to;
}

__attribute__((weak)) void* memcpy(void* to, const void* from, size_t size) {
  return memmove(to, from, size);
}

__attribute__((weak)) void* memset(void* to, int value, size_t size) {
  for (volatile uint8_t* byte = to; size--;) *byte++ = (uint8_t)value;
  return to;
}

__attribute__((weak)) int memcmp(const void* left, const void* right, size_t size) {
  const volatile uint8_t *a = left, *b = right;
  for (; size--; ++a, ++b) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

__attribute__((weak)) size_t strlen(const char* text) {
  size_t size = 0;
  while (((const volatile char*)text)[size]) ++size;
  return size;
}
