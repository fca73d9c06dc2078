/* ISO-TP for firmware. Freestanding C99.
 *
 * feed() may run in an interrupt, so it never sends. It passes flow control to poll() through
 * counters, of which each side writes only its own.
 */
#include "feeler/isotp.h"

#ifdef FEELER_SHIM_ENABLE

enum { SINGLE = 0x00, FIRST = 0x10, CONSECUTIVE = 0x20, FLOW_CONTROL = 0x30 };
enum { PROCEED, WAIT, OVERFLOW };
enum { CLASSIC_FRAME = 8, FLOW_TIMEOUT_MS = 1000, LONGEST_GAP_MS = 127 };

void feeler_isotp_init(feeler_isotp* tp, const feeler_isotp_config* config) {
  /* The volatile stores here and below keep a compiler from turning a loop into a libc call. */
  volatile uint8_t* byte = (volatile uint8_t*)tp;
  while (byte != (volatile uint8_t*)(tp + 1)) *byte++ = 0;
  tp->config = config;
}

/* Counts one frame off a block. A count of zero is a block with no end. */
static int ends_block(uint8_t* frames_left) {
  if (!*frames_left) return 0;
  return --*frames_left == 0;
}

/* ---- Receiving ---- */

static size_t take_piece(feeler_isotp* tp, const uint8_t* data, size_t size) {
  volatile uint8_t* buffer = tp->config->buffer;
  const size_t missing = (size_t)tp->rx_size - tp->rx_done;
  size_t i;
  if (size > missing) size = missing;
  tp->piece = data;
  tp->piece_size = (uint8_t)size;
  for (i = 0; buffer && i < size; ++i) buffer[tp->rx_done + i] = data[i];
  tp->rx_done = (uint16_t)(tp->rx_done + size);
  return size == missing ? tp->rx_size : 0;
}

static void drop_message(feeler_isotp* tp) { tp->rx_size = tp->rx_done = 0; }

/* Returns 0 if the message is too long. */
static int begin_message(feeler_isotp* tp, size_t size) {
  drop_message(tp);
  if (!size || (tp->config->buffer && size > tp->config->buffer_size)) return 0;
  tp->rx_size = (uint16_t)size;
  return 1;
}

static void owe_flow_control(feeler_isotp* tp, uint8_t status) {
  tp->rx_block = tp->config->block_size;
  tp->owed_status = status;
  tp->flows_owed = (uint8_t)(tp->flows_owed + 1U);
}

static size_t take_single(feeler_isotp* tp, const uint8_t* body, size_t size, int escaped) {
  const size_t header = escaped ? 2 : 1, length = body[header - 1];
  if (length > size - header || (escaped && body[0]) || !begin_message(tp, length)) return 0;
  return take_piece(tp, body + header, length);
}

static void take_first(feeler_isotp* tp, const uint8_t* body, size_t size) {
  /* A length of zero announces more than 4,095 bytes. */
  const size_t length = (size_t)(body[0] & 0x0FU) << 8 | body[1];
  drop_message(tp);
  if (length && length <= size - 2) return;
  if (!begin_message(tp, length)) {
    owe_flow_control(tp, OVERFLOW);
    return;
  }
  tp->rx_sequence = 0;
  tp->rx_frame_size = (uint8_t)size;
  take_piece(tp, body + 2, size - 2);
  owe_flow_control(tp, PROCEED);
}

static size_t take_consecutive(feeler_isotp* tp, const uint8_t* body, size_t size) {
  const size_t missing = (size_t)tp->rx_size - tp->rx_done;
  if (!missing) return 0;
  if ((body[0] ^ ++tp->rx_sequence) & 0x0FU || (size - 1 < missing && size != tp->rx_frame_size)) {
    drop_message(tp);
    return 0;
  }
  if (take_piece(tp, body + 1, size - 1)) return tp->rx_size;
  if (ends_block(&tp->rx_block)) owe_flow_control(tp, PROCEED);
  return 0;
}

size_t feeler_isotp_feed(feeler_isotp* tp, const uint8_t* data, size_t size) {
  const size_t frame_size = size;
  tp->piece_size = 0;
  if (!tp->config || size > FEELER_ISOTP_MAX_FRAME) return 0;
  if (tp->config->extended && size) {
    if (*data++ != tp->config->rx_address) return 0;
    --size;
  }
  if (size < 2) return 0;
  switch (data[0] & 0xF0U) {
    case SINGLE:
      return take_single(tp, data, size, frame_size > CLASSIC_FRAME);
    case FIRST:
      if (frame_size >= CLASSIC_FRAME) take_first(tp, data, size);
      return 0;
    case CONSECUTIVE:
      return take_consecutive(tp, data, size);
    case FLOW_CONTROL:
      if (size < 3) return 0;
      tp->got_status = data[0] & 0x0FU;
      tp->got_block_size = data[1];
      tp->got_st_min = data[2];
      tp->flows_got = (uint8_t)(tp->flows_got + 1U);
      return 0;
    default:
      return 0;
  }
}

/* ---- Sending ---- */

/* Bytes in a full frame, after any address. */
static size_t body_size(const feeler_isotp_config* config) {
  return (config->frame_size ? config->frame_size : (size_t)CLASSIC_FRAME) - (config->extended != 0);
}

static size_t padded_size(const feeler_isotp_config* config, size_t size) {
  if (size <= CLASSIC_FRAME) return config->pad ? (size_t)CLASSIC_FRAME : size;
  return size <= 24 ? (size + 3U) & ~(size_t)3 : (size + 15U) & ~(size_t)15;
}

/* Sends the header and as much of `data` as fits, and returns how much that was. */
static size_t send_frame(const feeler_isotp_config* config, const uint8_t* header, size_t header_size,
                         const uint8_t* data, size_t size) {
  uint8_t frame[FEELER_ISOTP_MAX_FRAME];
  volatile uint8_t* out = frame;
  size_t fill = 0, i;
  if (size > body_size(config) - header_size) size = body_size(config) - header_size;
  if (config->extended) out[fill++] = config->tx_address;
  for (i = 0; i < header_size; ++i) out[fill++] = header[i];
  for (i = 0; i < size; ++i) out[fill++] = data[i];
  for (i = padded_size(config, fill); fill < i; ++fill) out[fill] = config->padding;
  config->send(config->user, frame, fill);
  return size;
}

static void send_piece(feeler_isotp* tp, const uint8_t* header, size_t header_size, uint32_t now_ms) {
  const size_t sent = send_frame(tp->config, header, header_size, tp->tx_data, tp->tx_left);
  tp->tx_data += sent;
  tp->tx_left = (uint16_t)(tp->tx_left - sent);
  tp->tx_since_ms = now_ms;
}

static void await_flow_control(feeler_isotp* tp) {
  tp->tx_waiting = 1;
  tp->flows_seen = tp->flows_got;
}

size_t feeler_isotp_single_size(const feeler_isotp* tp) {
  return body_size(tp->config) - (tp->config->frame_size > CLASSIC_FRAME ? 2 : 1);
}

void feeler_isotp_send(feeler_isotp* tp, const uint8_t* message, size_t size, uint32_t now_ms) {
  uint8_t header[2];
  if (!size || size > FEELER_ISOTP_MAX_MESSAGE) return;
  tp->tx_data = message;
  tp->tx_left = (uint16_t)size;
  tp->tx_sequence = 0;
  await_flow_control(tp);
  header[0] = (uint8_t)(size > feeler_isotp_single_size(tp) ? FIRST | size >> 8 : SINGLE);
  header[1] = (uint8_t)size;
  if (size + (tp->config->extended != 0) < CLASSIC_FRAME) {
    send_piece(tp, header + 1, 1, now_ms);
  } else {
    send_piece(tp, header, 2, now_ms);
  }
}

int feeler_isotp_sending(const feeler_isotp* tp) { return tp->tx_left != 0; }

/* Ticks of a millisecond counter that surely span STmin, wherever in a tick the wait begins. */
static uint8_t gap_ms(uint8_t st_min) {
  if (st_min >= 0xF1U && st_min <= 0xF9U) st_min = 1;
  if (st_min > LONGEST_GAP_MS) st_min = LONGEST_GAP_MS;
  return (uint8_t)(st_min ? st_min + 1U : 0);
}

static void check_flow_control(feeler_isotp* tp, uint32_t now_ms) {
  if (tp->flows_seen == tp->flows_got) {
    if (now_ms - tp->tx_since_ms > FLOW_TIMEOUT_MS) tp->tx_left = 0;
    return;
  }
  tp->flows_seen = tp->flows_got;
  tp->tx_since_ms = now_ms;
  if (tp->got_status == PROCEED) {
    tp->tx_waiting = 0;
    tp->tx_block = tp->got_block_size;
    tp->tx_gap_ms = gap_ms(tp->got_st_min);
  } else if (tp->got_status != WAIT) {
    tp->tx_left = 0;
  }
}

int feeler_isotp_poll(feeler_isotp* tp, uint32_t now_ms) {
  const int owed = tp->flows_sent != tp->flows_owed;
  uint8_t header[3];
  if (owed) {
    tp->flows_sent = tp->flows_owed;
    header[0] = FLOW_CONTROL | tp->owed_status;
    header[1] = tp->config->block_size;
    header[2] = tp->config->st_min;
    send_frame(tp->config, header, 3, 0, 0);
  }
  if (tp->tx_left && tp->tx_waiting) check_flow_control(tp, now_ms);
  if (!tp->tx_left || tp->tx_waiting || now_ms - tp->tx_since_ms < tp->tx_gap_ms) return owed;
  if (ends_block(&tp->tx_block)) await_flow_control(tp);
  header[0] = (uint8_t)(CONSECUTIVE | (++tp->tx_sequence & 0x0FU));
  send_piece(tp, header, 1, now_ms);
  return 1;
}

#endif
