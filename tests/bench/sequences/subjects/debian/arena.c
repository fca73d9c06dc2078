#include "arena.h"

#include <lwip/netif.h>
#include <lwip/timeouts.h>

static uint64_t arena[1 << 17];
static size_t used;
static uint32_t entropy;

void arena_reset(void) {
  used = 0;
  entropy = 0x2545F491U;
  netif_list = netif_default = NULL;
}

void* arena_take(size_t size) {
  const size_t words = size / sizeof arena[0] + 1;
  if (words > sizeof arena / sizeof arena[0] - used) return NULL;
  used += words;
  return arena + used - words;
}

unsigned arena_random(void) { return entropy = entropy * 1664525U + 1013904223U; }

/* Time stands still. */
void sys_timeout(u32_t milliseconds, sys_timeout_handler handler, void* user) {}
void sys_untimeout(sys_timeout_handler handler, void* user) {}
void tcp_timer_needed(void) {}
u32_t sys_now(void) { return 0; }
u32_t sys_jiffies(void) { return 0; }
