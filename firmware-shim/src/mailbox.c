#include "feeler/mailbox.h"

#ifdef FEELER_SHIM_ENABLE

#ifdef FEELER_MAILBOX_SECTION
__attribute__((section(FEELER_MAILBOX_SECTION)))
#endif
volatile feeler_mailbox_memory feeler_mailbox;

#define WORD(name) feeler_mailbox.word[FEELER_MAILBOX_##name]
#define LOW 0xFFFFUL

static size_t fed; /* bytes of the host's last write */

#pragma weak feeler_mailbox_wait
void feeler_mailbox_wait(void) {}

void feeler_mailbox_init(void) {
  fed = 0;
  WORD(POSTED) = 0;
  WORD(READ) = 0;
  WORD(SENT) = 0;
  WORD(STATUS) = FEELER_MAILBOX_BUSY;
  WORD(CHECK) = FEELER_MAILBOX_MAGIC;
  feeler_mailbox.size = FEELER_MAILBOX_SIZE;
  feeler_mailbox.magic = FEELER_MAILBOX_MAGIC;
}

/* The host ignores `out` from when it writes READ until SENT agrees, so the bytes may move meanwhile. */
static void drop_what_was_read(void) {
  const uint32_t sent = WORD(SENT), read = WORD(READ) & LOW;
  uint32_t from = (read - (sent >> 16)) & LOW, to = 0;
  if (!from) return;
  while (from < (sent & LOW)) feeler_mailbox.out[to++] = feeler_mailbox.out[from++];
  WORD(SENT) = read << 16 | to;
}

void feeler_mailbox_write(void* user, const uint8_t* bytes, size_t size) {
  (void)user;
  while (size) {
    uint32_t sent = WORD(SENT);
    for (; size && (sent & LOW) < FEELER_MAILBOX_SIZE; --size) feeler_mailbox.out[sent++ & LOW] = *bytes++;
    WORD(SENT) = sent;
    if (!size) return;
    feeler_mailbox_wait();
    drop_what_was_read();
  }
}

/* Unlike a UART, this holds a byte back until the shim has a slot for it. */
static void take_what_was_posted(feeler_shim* shim) {
  const uint32_t posted = WORD(POSTED);
  const size_t size = (size_t)(posted & LOW);
  if (posted >> 16 == WORD(STATUS) >> 16 || size > FEELER_MAILBOX_SIZE) return;
  for (; fed < size; ++fed) {
    const uint8_t byte = feeler_mailbox.in[FEELER_MAILBOX_SIZE - size + fed];
    if ((uint8_t)(shim->received - shim->served) == shim->slots) return;
    feeler_shim_feed(shim, &byte, 1);
  }
  fed = 0;
  WORD(STATUS) = (uint32_t)((posted & ~LOW) | FEELER_MAILBOX_BUSY);
}

int feeler_mailbox_poll(feeler_shim* shim) {
  drop_what_was_read();
  take_what_was_posted(shim);
  if (feeler_shim_poll(shim)) return 1;
  WORD(STATUS) = (uint32_t)(WORD(STATUS) & ~LOW);
  return 0;
}

#endif
