/* Stateful targets: runs a case's earlier messages, its set-up, before each candidate. Freestanding C99.
 *
 * The set-up is the start of the held input, so it crosses the link once for any number of sweeps, and a
 * lost frame is mended as any other is. This file has no state of its own. docs/protocol.md has the format.
 */
#include "feeler/shim.h"

#ifdef FEELER_SHIM_ENABLE

#include "feeler/core.h"
#include "feeler/wire.h"

enum { TAKE_SIZE = 4, PUT_SIZE = 6, LONG_STEP_SIZE = 3, REPLY_TRAILER_SIZE = 2, DESCRIPTION_SIZE = 3 };

/* Nothing refers to this file, so a linker takes it from a static library only with -u feeler_stateful. */
extern const uint8_t feeler_stateful;
const uint8_t feeler_stateful = 1;

typedef struct {
  feeler_shim* shim;
  size_t at;        /* in the held input */
  size_t puts, end; /* the PUTs for the next message lie between these */
  unsigned flags;   /* for the next message */
} reader;

/* Copies forwards. The volatile store keeps a compiler from turning the loop into a libc call. */
static void move_bytes(uint8_t* to, const uint8_t* from, size_t size) {
  while (size--) *(volatile uint8_t*)to++ = *from++;
}

static size_t get_u16(const uint8_t* bytes) { return bytes[0] | (size_t)bytes[1] << 8; }

static void put_u16(uint8_t* bytes, size_t value) {
  bytes[0] = (uint8_t)value;
  bytes[1] = (uint8_t)(value >> 8);
}

static int holds_case(const feeler_shim* shim) {
  size_t i;
  if (!shim->config->stateful || shim->head <= FEELER_CASE_MARK_SIZE) return 0;
  for (i = 0; i < FEELER_CASE_MARK_SIZE; ++i) {
    if (shim->held[i] != (uint8_t)FEELER_CASE_MARK[i]) return 0;
  }
  return 1;
}

/* Leaves the last message's reply in the copy. */
static size_t read_reply(const feeler_shim* shim) {
  const size_t capacity = shim->max_input - REPLY_TRAILER_SIZE;
  const size_t size = shim->config->reply ? shim->config->reply(shim->copy, capacity) : 0;
  return size < capacity ? size : capacity;
}

/* Keeps a part of the reply in the room that follows the operation. What the reply lacks is zero. */
static void take(const feeler_shim* shim, uint8_t* operation) {
  const size_t size = read_reply(shim), offset = get_u16(operation + 1);
  size_t i;
  for (i = 0; i < operation[3]; ++i)
    ((volatile uint8_t*)operation)[TAKE_SIZE + i] =
        offset < size && i < size - offset ? shim->copy[offset + i] : 0;
}

/* Writes the carried values into the message that is in the copy, and runs it. Returns 0 if that fails. */
static int run_message(reader* from, size_t size, unsigned flags) {
  feeler_shim* shim = from->shim;
  for (; from->puts < from->end; from->puts += PUT_SIZE) {
    const uint8_t* put = shim->held + from->puts;
    const size_t source = get_u16(put + 1), count = put[3];
    size_t position = get_u16(put + 4);
    if (position >= FEELER_CASE_FROM_END) position = size - (position - FEELER_CASE_FROM_END);
    if (source > shim->head || count > shim->head - source || position > size || count > size - position)
      return 0;
    move_bytes(shim->copy + position, shim->held + source, count);
    /* No stored checksum can cover a value that has only just come. */
    flags &= ~(unsigned)FEELER_RUN_RAW;
  }
  from->flags |= FEELER_CORE_NO_RESET;
  return feeler_core_run(shim, flags, size) != FEELER_CORE_FAILED;
}

/* The size of the operation with all that belongs to it, and of its first part. May read three bytes past
 * the held input, where the copy is. */
static size_t measure(const uint8_t* operation, size_t* header) {
  *header = 1;
  if (*operation < FEELER_CASE_LONG_STEP) return 1U + *operation;
  if (*operation == FEELER_CASE_TAKE) return TAKE_SIZE + (size_t)operation[3];
  if (*operation == FEELER_CASE_PUT) return PUT_SIZE;
  if (*operation != FEELER_CASE_LONG_STEP) return 1;
  *header = LONG_STEP_SIZE;
  return LONG_STEP_SIZE + (get_u16(operation + 1) & 0x7FFFU);
}

/* Reads up to the operation that ends the set-up, and runs the steps if `runs`. Returns 0 after an overrun,
 * or for a malformed case. */
static int set_up(reader* from, int runs) {
  feeler_shim* shim = from->shim;
  while (from->at < shim->head) {
    uint8_t* operation = shim->held + from->at;
    size_t header;
    const size_t size = measure(operation, &header);
    if (size > shim->head - from->at) return 0;
    from->at += size;
    if (*operation >= FEELER_CASE_DESCRIBE) return 1;
    if (*operation == FEELER_CASE_PUT) {
      from->end = from->at;
      continue;
    }
    if (*operation == FEELER_CASE_CONTINUE) from->flags |= FEELER_CORE_NO_RESET;
    if (runs && *operation == FEELER_CASE_TAKE) take(shim, operation);
    if (runs && *operation <= FEELER_CASE_LONG_STEP) {
      move_bytes(shim->copy, operation + header, size - header);
      if (!run_message(from, size - header, from->flags | FEELER_CORE_NO_RESULT)) return 0;
    }
    from->puts = from->at;
  }
  return 0;
}

static size_t describe(const feeler_shim* shim) {
  const feeler_shim_config* config = shim->config;
  shim->copy[0] = (uint8_t)((config->reply != 0) * FEELER_CAN_REPLY |
                            (config->save && config->restore) * FEELER_CAN_RESTORE);
  put_u16(shim->copy + 1, config->setup_size);
  return DESCRIPTION_SIZE;
}

size_t feeler_core_candidate(feeler_shim* shim, const uint8_t* frame) {
  const feeler_shim_config* config = shim->config;
  const int can_restore = config->save && config->restore, restores = can_restore && shim->index != 0;
  reader from;
  size_t size;
  uint8_t last;

  if (!holds_case(shim)) return feeler_core_run(shim, frame[0], feeler_core_build(shim, frame));
  from.shim = shim;
  from.at = from.puts = from.end = FEELER_CASE_MARK_SIZE;
  from.flags = frame[0] & ~(unsigned)FEELER_RUN_FETCH;
  if (!set_up(&from, !restores)) return FEELER_CORE_FAILED;
  last = shim->held[from.at - 1];

  size = feeler_core_build(shim, frame);
  if (size == FEELER_CORE_FAILED) return size;
  if (last == FEELER_CASE_DESCRIBE) return describe(shim);
  /* With no set-up there is nothing to keep, and the core resets. */
  if (can_restore && from.at > FEELER_CASE_MARK_SIZE + 1) {
    if (restores) {
      config->restore();
      from.flags |= FEELER_CORE_NO_RESET;
    } else if (shim->at != shim->end) {
      config->save();
    }
  }
  size -= from.at;
  move_bytes(shim->copy, shim->copy + from.at, size);
  if (!run_message(&from, size, from.flags)) return FEELER_CORE_FAILED;
  if (last == FEELER_CASE_LAST) return 0;
  size = read_reply(shim);
  put_u16(shim->copy + size, size);
  return size + REPLY_TRAILER_SIZE;
}

#endif
