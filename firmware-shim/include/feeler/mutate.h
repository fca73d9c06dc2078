/* The mutator, which the host and the shim's assist share. A seed and a number give the same mutant
 * on both, so only those cross the link. That makes every random draw in it a part of the wire
 * protocol: a change needs a new FEELER_ASSIST_* flag. */
#ifndef FEELER_MUTATE_H
#define FEELER_MUTATE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  FEELER_MUTATE_DEPTH = 0x07,    /* in `style`: up to two to this power of changes are stacked */
  FEELER_MUTATE_TEXT = 0x08,     /* in `style`: new bytes are printable, and nothing is a length */
  FEELER_MUTATE_EXTRA_SHIFT = 4, /* in `style`: most mutants get this many more changes */
  FEELER_NO_LENGTH = 0xFF
};

typedef struct {
  uint32_t seed;
  uint16_t fixed;    /* leading bytes that stay as they are */
  uint16_t capacity; /* the longest mutant */
  uint8_t style;
  uint8_t length_at; /* the low byte of a field that is known to count the bytes after it */
  uint8_t donor_size;
  const uint8_t* donor; /* bytes to splice in */
} feeler_mutation;

/* Changes `data` in place, and returns its new size. Needs fixed <= size <= capacity. */
size_t feeler_mutate(const feeler_mutation* mutation, uint8_t number, uint8_t* data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
