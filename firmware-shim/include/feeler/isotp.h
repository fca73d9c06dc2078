/* ISO-TP (ISO 15765-2) for firmware: messages over the data of CAN frames. Optional; feeler/can.h
 * runs the shim over it. It owns no CAN controller, id or timer. */
#ifndef FEELER_ISOTP_H
#define FEELER_ISOTP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { FEELER_ISOTP_MAX_FRAME = 64, FEELER_ISOTP_MAX_MESSAGE = 4095 };

/* `send` is needed. In every other field, zero is the default. */
typedef struct {
  /* Sends one frame on the reply id, waiting for room if it must. Frames have to reach the bus in
   * order. Never called from feeler_isotp_feed(). */
  void (*send)(void* user, const uint8_t* data, size_t size);
  void* user;

  /* Where a received message is put together. Longer ones are refused. The shim needs none. */
  uint8_t* buffer;
  size_t buffer_size;

  /* The longest frame to send: 8 by default, or a CAN FD size. Any size is received. */
  uint8_t frame_size;
  /* Our flow control: frames per block (0 for no limit), and STmin as it is on the wire. */
  uint8_t block_size, st_min;
  /* Nonzero `pad` fills frames to 8 bytes with `padding`. */
  uint8_t pad, padding;
  /* Nonzero `extended` puts an address in each frame's first byte. */
  uint8_t extended, tx_address, rx_address;
} feeler_isotp_config;

typedef struct {
  /* The part of a message that the frame last fed brought, within that frame. */
  const uint8_t* piece;
  uint8_t piece_size;

  /* The rest is private. Written by feed: */
  volatile uint8_t flows_owed, owed_status, flows_got, got_status, got_block_size, got_st_min;
  uint8_t rx_sequence, rx_block, rx_frame_size;
  uint16_t rx_size, rx_done;
  /* Written by send and poll: */
  uint8_t flows_sent, flows_seen, tx_waiting, tx_sequence, tx_block, tx_gap_ms;
  uint16_t tx_left;
  uint32_t tx_since_ms;
  const uint8_t* tx_data;
  const feeler_isotp_config* config;
} feeler_isotp;

#ifdef FEELER_SHIM_ENABLE

/* `config` must outlive `tp`. */
void feeler_isotp_init(feeler_isotp* tp, const feeler_isotp_config* config);

/* Takes the data of a frame with our id. Returns the size of the message that it completes, or 0.
 * The message stays in `buffer` until the next call. May interrupt a poll on the same core. */
size_t feeler_isotp_feed(feeler_isotp* tp, const uint8_t* data, size_t size);

/* The longest message that fits one frame, and so is sent at once. */
size_t feeler_isotp_single_size(const feeler_isotp* tp);

/* Starts to send 1 to 4,095 bytes, in place of any unfinished message. They must stay as they are
 * while feeler_isotp_sending() holds. */
void feeler_isotp_send(feeler_isotp* tp, const uint8_t* message, size_t size, uint32_t now_ms);
int feeler_isotp_sending(const feeler_isotp* tp);

/* Sends what is due: flow control, and one consecutive frame. Gives a message up after 1 s without
 * flow control. Returns 0 if it sent nothing. */
int feeler_isotp_poll(feeler_isotp* tp, uint32_t now_ms);

#endif

#ifdef __cplusplus
}
#endif

#endif
