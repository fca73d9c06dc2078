/* A binary, stateful parser that fails silently, and is all static. */
#include <stddef.h>
#include <stdint.h>

static volatile struct {
  uint32_t is_open, mode, level;
} state;
static volatile uint8_t name[6] __attribute__((aligned(8)));
static volatile uint8_t table[8] __attribute__((aligned(8))) = {1, 2, 3, 4, 5, 6, 7, 8};

__attribute__((noinline)) static void set_name(const uint8_t* data, size_t size) {
  for (size_t i = 0; i < size; ++i) name[i] = data[i];
}

__attribute__((noinline)) static int set_mode(uint8_t mode) {
  switch (mode) {
    case 0:
      state.mode = 11; /* fall through */
    case 1:
      state.level += 3;
      break;
    case 2:
      state.level = state.mode;
      break;
    case 3:
      state.mode ^= state.level; /* fall through */
    case 4:
      state.is_open = 0;
      break;
    case 5:
      return table[2];
    case 6:
      state.level <<= 2;
      break;
    case 7:
      state.mode -= 9;
      break;
    default:
      return -1;
  }
  return 0;
}

__attribute__((noinline)) static void restart(void) {
#ifdef __riscv
  *(volatile uint32_t*)0x00100000 = 0x7777; /* NOLINT(performance-no-int-to-ptr) */
#else
  *(volatile uint32_t*)0xE000ED0C = 0x05FA0004; /* NOLINT(performance-no-int-to-ptr) */
#endif
  for (;;) continue;
}

__attribute__((noinline, noreturn)) void abort(void) {
  for (;;) state.level = 0;
}

/* Returns 0 for a valid packet, 1 if it is cut short, and -1 otherwise. */
__attribute__((noinline)) static int parse_packet(const uint8_t* data, size_t size) {
  if (size < 2) return 1;
  if (data[0] == 0x10) state.is_open = data[1] == 0xA5;
  if (data[0] == 0x20) return set_mode(data[1]);
  if (data[0] == 0x30) set_name(data + 1, size - 1);
  if (data[0] == 0x40 && state.is_open) table[data[1] & 7] = 0;
  if (data[0] == 0x50 && data[1] == 0xEE) restart();
  if (data[0] == 0x60 && data[1] == 0xEE) abort();
  return data[0] & 0x0F ? -1 : 0;
}

void packets_close(void) { state.is_open = 0; }

/* Through a pointer, so that the compiler leaves the function's parameters as they are. */
static int (*volatile const parser)(const uint8_t*, size_t) = parse_packet;

void commands_init(void) { packets_close(); }

int commands_run(const uint8_t* line, size_t size, size_t* good) {
  *good = 0;
  return parser(line, size);
}
