#include "bootloader.h"

#include <stdbool.h>

/* Where a planted bug would corrupt memory, the code traps, as it would when built with bounds checks. A
 * simulated board supplies its own way to go down. */
#ifdef BOOTLOADER_TRAP
void BOOTLOADER_TRAP(int bug);
#elif defined(__thumb__)
#define BOOTLOADER_TRAP(bug) __asm__ volatile("udf %0" : : "i"(bug))
#else
#define BOOTLOADER_TRAP(bug) __builtin_trap()
#endif

enum { BUG_STAGING = 1, BUG_OPTION, BUG_ERASE_QUEUE, BUG_ABORT };
enum { ACK = 0x79, NACK = 0x1F, VERSION = 0x31 };
enum { BLOCK_SIZE = 8, STAGING_SIZE = 32, LARGEST_IMAGE = 64 };
enum { OPTION_COUNT = 8, QUEUE_SIZE = 4, FIRST_PAGE = 16, PAGE_COUNT = 64, TOKEN_SIZE = 4 };

static struct state {
  bool synced, challenged, unlocked, receiving;
  uint32_t token;
  uint8_t options[OPTION_COUNT];
  uint8_t queue[QUEUE_SIZE], queued;
  uint8_t staging[STAGING_SIZE], next_block;
  uint8_t* image;
  unsigned size, received;
} state;

/* These two stand for a random number generator and a clock, so a restart leaves them running. */
static uint32_t entropy = 0x2545F491U, uptime;

static void put_word(bootloader_reply* reply, uint32_t value) {
  for (int shift = 24; shift >= 0; shift -= 8) reply->bytes[reply->size++] = (uint8_t)(value >> shift);
}

static bootloader_status sync_up(const uint8_t* arguments, bootloader_reply* reply) {
  if (arguments[0] != 0x55) return BOOTLOADER_OUT_OF_RANGE;
  state.synced = true;
  reply->bytes[reply->size++] = VERSION;
  return BOOTLOADER_OK;
}

static bootloader_status get_uptime(const uint8_t* arguments, bootloader_reply* reply) {
  (void)arguments;
  put_word(reply, uptime);
  return BOOTLOADER_OK;
}

static bootloader_status get_token(const uint8_t* arguments, bootloader_reply* reply) {
  (void)arguments;
  entropy ^= entropy << 13;
  entropy ^= entropy >> 17;
  entropy ^= entropy << 5;
  state.token = entropy;
  state.challenged = true;
  put_word(reply, state.token);
  return BOOTLOADER_OK;
}

static bootloader_status unlock(const uint8_t* arguments, bootloader_reply* reply) {
  uint32_t token = 0;
  (void)reply;
  if (!state.challenged) return BOOTLOADER_WRONG_STATE;
  state.challenged = false;
  for (int i = 0; i < TOKEN_SIZE; ++i) token = token << 8 | arguments[i];
  if (token != state.token) return BOOTLOADER_WRONG_TOKEN;
  state.unlocked = true;
  return BOOTLOADER_OK;
}

static bootloader_status set_option(const uint8_t* arguments, bootloader_reply* reply) {
  const uint8_t index = arguments[0];
  (void)reply;
  if (!state.unlocked) return BOOTLOADER_WRONG_STATE;
  /* The bug: the comparison is off by one. */
  if (index > OPTION_COUNT) return BOOTLOADER_OUT_OF_RANGE;
  if (index == OPTION_COUNT) BOOTLOADER_TRAP(BUG_OPTION);
  state.options[index % OPTION_COUNT] = arguments[1];
  return BOOTLOADER_OK;
}

static bootloader_status erase_page(const uint8_t* arguments, bootloader_reply* reply) {
  (void)reply;
  if (state.receiving) return BOOTLOADER_WRONG_STATE;
  if (arguments[0] < FIRST_PAGE || arguments[0] >= PAGE_COUNT) return BOOTLOADER_OUT_OF_RANGE;
  /* The bug: nothing checks that the queue has room. */
  if (state.queued == QUEUE_SIZE) BOOTLOADER_TRAP(BUG_ERASE_QUEUE);
  state.queue[state.queued++ % QUEUE_SIZE] = arguments[0];
  return BOOTLOADER_OK;
}

static bootloader_status begin_image(const uint8_t* arguments, bootloader_reply* reply) {
  const unsigned size = (unsigned)arguments[0] << 8 | arguments[1];
  (void)reply;
  if (state.receiving) return BOOTLOADER_WRONG_STATE;
  /* The bug: the size is held against the flash, and not against the staging buffer. */
  if (size == 0 || size > LARGEST_IMAGE) return BOOTLOADER_OUT_OF_RANGE;
  state.receiving = true;
  state.image = state.staging;
  state.size = size;
  state.received = state.queued = 0;
  state.next_block = 1;
  return BOOTLOADER_OK;
}

static bootloader_status write_block(const uint8_t* arguments, bootloader_reply* reply) {
  if (!state.receiving || state.received >= state.size) return BOOTLOADER_WRONG_STATE;
  if (arguments[0] != state.next_block) return BOOTLOADER_WRONG_BLOCK;
  if (state.received == STAGING_SIZE) BOOTLOADER_TRAP(BUG_STAGING);
  for (int i = 0; i < BLOCK_SIZE; ++i) state.image[state.received++ % STAGING_SIZE] = arguments[1 + i];
  reply->bytes[reply->size++] = state.next_block++;
  return BOOTLOADER_OK;
}

static bootloader_status commit_image(const uint8_t* arguments, bootloader_reply* reply) {
  (void)arguments, (void)reply;
  if (state.size == 0 || state.received < state.size) return BOOTLOADER_WRONG_STATE;
  if (!state.image) BOOTLOADER_TRAP(BUG_ABORT);
  state.receiving = false;
  state.size = 0;
  return BOOTLOADER_OK;
}

static bootloader_status abort_image(const uint8_t* arguments, bootloader_reply* reply) {
  (void)arguments, (void)reply;
  if (!state.receiving) return BOOTLOADER_WRONG_STATE;
  /* The bug: the buffer is given up, but the image still counts as whole. */
  state.receiving = false;
  state.image = NULL;
  return BOOTLOADER_OK;
}

static const struct {
  uint8_t code, argument_size;
  bootloader_status (*run)(const uint8_t* arguments, bootloader_reply* reply);
} commands[] = {
    {0x7F, 1, sync_up},      {0x01, 0, get_uptime},
    {0x10, 0, get_token},    {0x11, TOKEN_SIZE, unlock},
    {0x12, 2, set_option},   {0x43, 1, erase_page},
    {0x31, 2, begin_image},  {0x32, 1 + BLOCK_SIZE, write_block},
    {0x33, 0, commit_image}, {0x3F, 0, abort_image},
};

static bootloader_status dispatch(const uint8_t* message, size_t size, bootloader_reply* reply) {
  if (size == 0) return BOOTLOADER_TOO_SHORT;
  for (size_t i = 0; i < sizeof commands / sizeof commands[0]; ++i) {
    if (commands[i].code != message[0]) continue;
    if (size - 1 < commands[i].argument_size) return BOOTLOADER_TOO_SHORT;
    if (size - 1 > commands[i].argument_size) return BOOTLOADER_TOO_LONG;
    if (!state.synced && commands[i].run != sync_up) return BOOTLOADER_WRONG_STATE;
    return commands[i].run(message + 1, reply);
  }
  return BOOTLOADER_UNKNOWN_COMMAND;
}

void bootloader_start(void) { state = (struct state){0}; }

bootloader_status bootloader_handle(const uint8_t* message, size_t size, bootloader_reply* reply) {
  ++uptime;
  reply->size = 1;
  const bootloader_status status = dispatch(message, size, reply);
  reply->bytes[0] = status == BOOTLOADER_OK ? ACK : NACK;
  if (status != BOOTLOADER_OK) reply->bytes[reply->size++] = (uint8_t)status;
  return status;
}
