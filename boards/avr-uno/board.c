/* The Arduino Uno's ATmega328P: a 16-bit int and 2 KB of RAM. It has no exceptions, and QEMU does not
 * emulate its watchdog. Start-up code and the linker script are avr-libc's. */
#include "boards/common/board.h"

#include <avr/io.h>

enum { DIVIDER_FOR_115200 = 8 };

__attribute__((section(".noinit"))) static volatile feeler_record record;
static void (*receiver)(uint8_t byte);

void board_start(void (*receive)(uint8_t byte)) {
  receiver = receive;
  UBRR0 = DIVIDER_FOR_115200;
  UCSR0B = _BV(TXEN0) | _BV(RXEN0);
  /* If the host connected first, QEMU delivers nothing until the data register has been read. */
  (void)UDR0;
}

int board_read(void) { return UCSR0A & _BV(RXC0) ? UDR0 : -1; }

void board_write(void* user, const uint8_t* bytes, size_t size) {
  (void)user;
  while (size--) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = *bytes++;
  }
}

/* QEMU 7.2 never gets past a SLEEP instruction, so this polls. */
void board_sleep(void) {
  for (int byte; receiver && (byte = board_read()) >= 0;) receiver((uint8_t)byte);
}

void board_feed_watchdog(void) {}

volatile feeler_record* board_record(void) { return &record; }
