/* What each subject's adapter provides. Its result is a digest of all that the parser reported, so
 * that the interpreter and the native build can be compared. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

uint32_t subject(const uint8_t* data, size_t size);

static inline void add_number(uint32_t* digest, long number) { *digest = *digest * 33 + (uint32_t)number; }

static inline void add_bytes(uint32_t* digest, const void* bytes, size_t size) {
  for (size_t i = 0; i < size; ++i) add_number(digest, ((const uint8_t*)bytes)[i]);
}

static inline void add_text(uint32_t* digest, const void* text) {
  if (text) add_bytes(digest, text, strlen(text) + 1);
}

#endif
