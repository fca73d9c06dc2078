/* <string.h>, but for copying and comparing, which the interpreter does. */
#include "model.h"

size_t strlen(const char* text) {
  size_t size = 0;
  while (text[size]) ++size;
  return size;
}

size_t strnlen(const char* text, size_t limit) {
  size_t size = 0;
  while (size < limit && text[size]) ++size;
  return size;
}

void* memchr(const void* block, int c, size_t size) {
  for (const unsigned char* at = block; size > 0; --size, ++at) {
    if (*at == (unsigned char)c) return (void*)at;
  }
  return NULL;
}

void* memrchr(const void* block, int c, size_t size) {
  for (const unsigned char* bytes = block; size > 0; --size) {
    if (bytes[size - 1] == (unsigned char)c) return (void*)(bytes + size - 1);
  }
  return NULL;
}

void* memmem(const void* block, size_t size, const void* part, size_t part_size) {
  for (size_t at = 0; at + part_size <= size; ++at) {
    if (memcmp((const char*)block + at, part, part_size) == 0) return (char*)block + at;
  }
  return NULL;
}

char* strchrnul(const char* text, int c) {
  while (*text != (char)c && *text) ++text;
  return (char*)text;
}

char* strchr(const char* text, int c) {
  for (; *text != (char)c; ++text) {
    if (!*text) return NULL;
  }
  return (char*)text;
}

char* strrchr(const char* text, int c) { return memrchr(text, c, strlen(text) + 1); }

static char* find_part(const char* text, const char* part, int (*compare)(const char*, const char*, size_t)) {
  for (const size_t size = strlen(part); compare(text, part, size) != 0; ++text) {
    if (!*text) return NULL;
  }
  return (char*)text;
}

char* strstr(const char* text, const char* part) { return find_part(text, part, strncmp); }
char* strcasestr(const char* text, const char* part) { return find_part(text, part, strncasecmp); }

size_t strspn(const char* text, const char* set) {
  size_t size = 0;
  while (text[size] && strchr(set, text[size])) ++size;
  return size;
}

size_t strcspn(const char* text, const char* set) {
  size_t size = 0;
  while (!strchr(set, text[size])) ++size;
  return size;
}

char* strpbrk(const char* text, const char* set) {
  text += strcspn(text, set);
  return *text ? (char*)text : NULL;
}

char* strsep(char** rest, const char* separators) {
  char* token = *rest;
  if (!token) return NULL;
  *rest = strpbrk(token, separators);
  if (*rest) *(*rest)++ = 0;
  return token;
}

char* strtok_r(char* text, const char* separators, char** rest) {
  if (text) *rest = text;
  if (!*rest) return NULL;
  *rest += strspn(*rest, separators);
  return **rest ? strsep(rest, separators) : NULL;
}

char* strtok(char* text, const char* separators) {
  static char* rest;
  return strtok_r(text, separators, &rest);
}

char* stpcpy(char* to, const char* from) {
  const size_t size = strlen(from);
  return (char*)memcpy(to, from, size + 1) + size;
}

char* strcpy(char* to, const char* from) { return memcpy(to, from, strlen(from) + 1); }

char* strncpy(char* to, const char* from, size_t limit) {
  const size_t size = strnlen(from, limit);
  memset(to + size, 0, limit - size);
  return memcpy(to, from, size);
}

static char* copy_part(char* to, const char* from, size_t limit) {
  const size_t size = strnlen(from, limit);
  to[size] = 0;
  return memcpy(to, from, size);
}

char* strncat(char* to, const char* from, size_t limit) {
  copy_part(to + strlen(to), from, limit);
  return to;
}

char* strcat(char* to, const char* from) { return strncat(to, from, SIZE_MAX); }

size_t strlcpy(char* to, const char* from, size_t room) {
  if (room > 0) copy_part(to, from, room - 1);
  return strlen(from);
}

size_t strlcat(char* to, const char* from, size_t room) {
  const size_t size = strnlen(to, room);
  return size + strlcpy(to + size, from, room - size);
}

char* strndup(const char* text, size_t limit) {
  char* copy = malloc(strnlen(text, limit) + 1);
  return copy ? copy_part(copy, text, limit) : NULL;
}

char* strdup(const char* text) { return strndup(text, SIZE_MAX); }
void* mempcpy(void* to, const void* from, size_t size) { return (char*)memcpy(to, from, size) + size; }
void bzero(void* block, size_t size) { memset(block, 0, size); }
void explicit_bzero(void* block, size_t size) { memset(block, 0, size); }

char* strerror(int number) {
  (void)number;
  return "error";
}
