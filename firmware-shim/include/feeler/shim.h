/* The feeler shim: runs the host's candidate inputs through your parser, on the device.
 *
 * You write feeler_target(), and make three calls:
 *
 *   static uint8_t memory[FEELER_SHIM_MEMORY(128, 1)];
 *   static const feeler_shim_config config = {
 *       .write = uart_write, .memory = memory, .memory_size = sizeof memory};
 *   static feeler_shim shim;
 *
 *   feeler_shim_init(&shim, &config);    at start-up
 *   feeler_shim_feed(&shim, bytes, n);   with received bytes; safe in an interrupt
 *   feeler_shim_poll(&shim);             in the main loop
 *
 * The shim owns no UART, timer or heap. Unless FEELER_SHIM_ENABLE is defined it compiles to
 * nothing; with it, the image holds FEELER_SHIM_MARKER, which a release build can reject.
 */
#ifndef FEELER_SHIM_H
#define FEELER_SHIM_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#if CHAR_BIT != 8
#error "the feeler shim needs bytes of 8 bits"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The adapter ---- */

enum { FEELER_INCORRECT, FEELER_INCOMPLETE, FEELER_COMPLETE, FEELER_BLOCKED }; /* kind */
enum { FEELER_HAS_OFFSET = 1, FEELER_HAS_DETAIL = 2 };                         /* flags */

typedef struct {
  uint8_t kind, flags;
  uint16_t offset, detail;
} feeler_verdict;

/* Runs the parser on a fresh, aligned copy of one input, which it may overwrite. */
feeler_verdict feeler_target(const uint8_t* data, size_t size);

static inline feeler_verdict feeler_verdict_of(uint8_t kind) {
  feeler_verdict verdict;
  verdict.kind = kind;
  verdict.flags = 0;
  verdict.offset = 0;
  verdict.detail = 0;
  return verdict;
}

/* The input is valid as it stands. */
static inline feeler_verdict feeler_complete(void) { return feeler_verdict_of(FEELER_COMPLETE); }
/* More bytes could make it valid. */
static inline feeler_verdict feeler_incomplete(void) { return feeler_verdict_of(FEELER_INCOMPLETE); }
/* No more bytes can make it valid. */
static inline feeler_verdict feeler_incorrect(void) { return feeler_verdict_of(FEELER_INCORRECT); }
/* The device's state forbids it. */
static inline feeler_verdict feeler_blocked(void) { return feeler_verdict_of(FEELER_BLOCKED); }

/* Incorrect, and the first `offset` bytes were good. An early offset is harmless; a late one is not. */
static inline feeler_verdict feeler_incorrect_at(size_t offset) {
  feeler_verdict verdict = feeler_incorrect();
  verdict.flags = FEELER_HAS_OFFSET;
  verdict.offset = (uint16_t)(offset >> 8 >> 8 ? 0xFFFFU : offset);
  return verdict;
}

/* Adds the device's own error code or parser state, which sharpens the search. */
static inline feeler_verdict feeler_with_detail(feeler_verdict verdict, uint16_t code) {
  verdict.flags |= FEELER_HAS_DETAIL;
  verdict.detail = code;
  return verdict;
}

/* Hashes the device's reply into the detail. Leave out counters, times and echoed input. */
static inline feeler_verdict feeler_with_reply(feeler_verdict verdict, const void* data, size_t size) {
  const uint8_t* byte = (const uint8_t*)data;
  uint16_t hash = (uint16_t)(verdict.detail ^ 0x9DC5U);
  while (size--) hash = (uint16_t)((hash ^ *byte++) * 0x0193U);
  return feeler_with_detail(verdict, hash);
}

/* ---- The record of what was running ---- */

/* Why the device went down. */
enum {
  FEELER_FAULT_NONE,
  FEELER_FAULT_EXCEPTION, /* a CPU exception, or a signal on a PC */
  FEELER_FAULT_WATCHDOG,  /* a watchdog interrupted a hang */
  FEELER_FAULT_ASSERT,    /* the firmware gave up: an assertion, a panic */
  FEELER_FAULT_MEMORY,    /* an input changed watched memory: see feeler/watch.h */
  FEELER_FAULT_SANITIZER  /* a sanitizer reported an error */
};

enum {
  FEELER_RECORD_PLACE,
  FEELER_RECORD_PLACE_CHECK,
  FEELER_RECORD_CAUSE,
  FEELER_RECORD_PC,
  FEELER_RECORD_LR,
  FEELER_RECORD_STATUS,
  FEELER_RECORD_ADDRESS,
  FEELER_RECORD_FAULT_CHECK,
  FEELER_RECORD_WORDS
};
#define FEELER_RECORD_MAGIC 0xFEE1E25AUL

/* Put one in RAM that start-up code leaves alone (a .noinit section). After a reboot it tells the
 * host which candidate was running, and where it failed. Each half has a check that includes a
 * magic number, so what RAM holds after power-up means nothing. */
typedef struct {
  uint32_t word[FEELER_RECORD_WORDS];
} feeler_record;

/* For fault handlers: notes a FEELER_FAULT_* cause and the registers. Reboot afterwards. */
static inline void feeler_record_fault(volatile feeler_record* record, uint32_t cause, uint32_t pc,
                                       uint32_t lr, uint32_t status, uint32_t address) {
  if (!record) return;
  record->word[FEELER_RECORD_CAUSE] = cause;
  record->word[FEELER_RECORD_PC] = pc;
  record->word[FEELER_RECORD_LR] = lr;
  record->word[FEELER_RECORD_STATUS] = status;
  record->word[FEELER_RECORD_ADDRESS] = address;
  record->word[FEELER_RECORD_FAULT_CHECK] =
      (uint32_t)(FEELER_RECORD_MAGIC + cause + pc + lr + status + address);
  /* RAM with ECC, as in an STM32H7, holds back a write to part of its word until a write to part of
   * another word follows. A reset would lose the first. */
  *(volatile uint8_t*)record = *(volatile uint8_t*)record;
}

/* ---- Configuration ---- */

/* A bound on the bytes of one request. Longer inputs take several. */
#define FEELER_SHIM_REQUEST_SIZE(in_flight) ((in_flight) > 1 ? 128U : 56U)

/* Bytes of memory for inputs of up to `max_input` bytes, with `in_flight` requests queued. */
#define FEELER_SHIM_MEMORY(max_input, in_flight) \
  (2U * (max_input) + 12U + (in_flight) * (FEELER_SHIM_REQUEST_SIZE(in_flight) + 1U))

/* `write` and `memory` are needed. In every other field, zero is the default. */
typedef struct {
  /* Sends bytes to the host. Called only from feeler_shim_poll(), a few times for each frame. */
  void (*write)(void* user, const uint8_t* bytes, size_t size);
  void* user;

  /* FEELER_SHIM_MEMORY() bytes, with any alignment. The size decides the longest input. */
  uint8_t* memory;
  size_t memory_size;

  /* Requests that the host may send ahead, up to 16. The default, 1, suits a polled UART; use 4
   * where an interrupt or DMA receives bytes while the target runs. */
  uint8_t in_flight;
  /* The most candidates that one poll runs. The default is 16. */
  uint8_t per_poll;
  /* Nonzero puts a NUL after each input, for parsers that take a C string. */
  uint8_t nul_terminate;

  /* Names this firmware build, in up to 64 characters. */
  const char* identity;
  /* Without one, the host finds a crashing candidate by bisection, and knows no PC. */
  volatile feeler_record* record;

  /* The first address of a region that faults on any access, such as an MPU guard, with room for
   * the longest input and a NUL before it. Each copy then ends right there, which also catches
   * over-reads, and is no longer aligned. */
  uint8_t* guard;

  /* Called before each candidate. Without it, one input may change the verdict on the next. */
  void (*reset)(void);
  /* Sets lengths and checksums in the copy, and returns its new size: at most `capacity`. */
  size_t (*fix_up)(uint8_t* data, size_t size, size_t capacity);
  /* A counter that rises as the CPU works, and wraps at 32 bits. */
  uint32_t (*cycles)(void);
  /* Called in place of feeler_target(), where several shims or targets share one program. */
  feeler_verdict (*run)(void* user, const uint8_t* data, size_t size);

  /* Nonzero calls `reset` before each case, which is a sequence of messages, and not before each message.
   * It needs src/stateful.c in the image, and so do the fields below. */
  uint8_t stateful;
  /* Of the longest input that `memory` is sized for, this many bytes are for a case's earlier messages.
   * A case that does not fit crosses the link one message at a time, which is far slower. */
  uint16_t setup_size;
  /* Copies out the reply to the last message, and returns its size: at most `capacity`. */
  size_t (*reply)(uint8_t* bytes, size_t capacity);
  /* Keep one copy of the target's state, and go back to it. With both, the earlier messages of a case run
   * once for a whole sweep. */
  void (*save)(void);
  void (*restore)(void);

  /* For the assist, which keeps the device busy on a slow link: define FEELER_SHIM_ASSIST, and give it 256 to
   * 4,096 bytes to remember results in. It needs src/assist.c and src/mutate.c. A stateful shim ignores it.
   */
  uint8_t* assist_memory;
  size_t assist_memory_size;
} feeler_shim_config;

/* Optional parts of an adapter. `feeler serve` finds them by these names; firmware passes them as
 * the hooks above. */
void feeler_reset(void);
uint32_t feeler_cycles(void);
size_t feeler_fix_up(uint8_t* data, size_t size, size_t capacity);
size_t feeler_reply(uint8_t* bytes, size_t capacity);
void feeler_save(void);
void feeler_restore(void);

/* ---- The shim ---- */

#define FEELER_SHIM_MARKER "FEELER-SHIM"

/* Every field is private. */
typedef struct {
  /* Written by feed. */
  volatile uint8_t received;
  uint8_t fill, receive_slot, previous;
  /* Written by poll. */
  volatile uint8_t served;
  uint8_t serve_slot, slots, slot_size, state, expected;
  uint8_t list, at, end, index, range_step, out_size, run_at;
  uint8_t out[44]; /* early, where the shortest instructions reach its header */
  uint8_t assist_at;
  size_t max_input, held_size, head, tail;
  const feeler_shim_config* config;
  uint8_t *held, *copy;
  uint32_t crc, extras[3];
} feeler_shim;

#ifdef FEELER_SHIM_ENABLE

/* Returns 0, or -1 if `write` is missing or the memory is too small. `config` must outlive the shim. */
int feeler_shim_init(feeler_shim* shim, const feeler_shim_config* config);

/* Takes received bytes. Never runs the target or writes. May interrupt a poll on the same core. */
void feeler_shim_feed(feeler_shim* shim, const uint8_t* bytes, size_t size);

/* Runs at most `per_poll` candidates. Returns 0 if there was nothing to do, so the CPU may sleep. */
int feeler_shim_poll(feeler_shim* shim);

#else

static inline int feeler_shim_init(feeler_shim* shim, const feeler_shim_config* config) {
  (void)shim, (void)config;
  return 0;
}
static inline void feeler_shim_feed(feeler_shim* shim, const uint8_t* bytes, size_t size) {
  (void)shim, (void)bytes, (void)size;
}
static inline int feeler_shim_poll(feeler_shim* shim) {
  (void)shim;
  return 0;
}

#endif

#ifdef __cplusplus
}
#endif

#endif
