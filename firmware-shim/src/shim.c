/* The shim's core: frames in, candidates run, results out. Freestanding C99.
 *
 * Memory holds the request slots, then the held input, then the copy that the target gets. A slot
 * is a length byte and a frame without its escapes. feed() fills slots and poll() empties them;
 * each side writes only its own counter, so neither needs a lock.
 */
#include "feeler/shim.h"

#ifdef FEELER_SHIM_ENABLE

#include "feeler/wire.h"

#define RECORD_MAGIC 0xFEE1E25AUL
#define CRC_START 0xFFFFFFFFUL
#define CRC_RESIDUE 0xDEBB20E3UL /* of any frame followed by its own CRC */

enum {
  CRC_SIZE = 4,
  CANARY_SIZE = 4,
  CANARY = 0xA5,
  ALIGNMENT = 8,
  HEADER_SIZE = 3,     /* of a chunk of results */
  LONGEST_RESULT = 12, /* a result byte and its three numbers */
  MAX_SLOTS = 16,
  MAX_IDENTITY = 64
};

/* Until a host has seen that the device booted and sent OPEN, no request runs. */
enum { ANNOUNCING, BOOTED, IDLE, RUNNING };

/* ---- Frames ---- */

static uint32_t crc_add(uint32_t crc, const uint8_t* bytes, size_t size) {
  uint_fast8_t bit;
  while (size--) {
    crc ^= *bytes++;
    for (bit = 0; bit < 8; ++bit) crc = crc & 1U ? crc >> 1 ^ 0xEDB88320UL : crc >> 1;
  }
  return crc;
}

static uint8_t* put_u32(uint8_t* to, uint32_t value) {
  uint_fast8_t i;
  for (i = 0; i < 4; ++i, value >>= 8) *to++ = (uint8_t)value;
  return to;
}

static void send_delimiter(feeler_shim* shim) {
  static const uint8_t end = FEELER_END;
  shim->config->write(shim->config->user, &end, 1);
  shim->crc = CRC_START;
}

static void send(feeler_shim* shim, const uint8_t* bytes, size_t size) {
  static const uint8_t escapes[] = {FEELER_ESC, FEELER_ESC_END, FEELER_ESC, FEELER_ESC_ESC};
  shim->crc = crc_add(shim->crc, bytes, size);
  while (size) {
    const uint8_t* from = bytes;
    size_t count = 0, taken;
    while (count < size && bytes[count] != FEELER_END && bytes[count] != FEELER_ESC) ++count;
    taken = count;
    if (!count) {
      from = *bytes == FEELER_END ? escapes : escapes + 2;
      count = 2;
      taken = 1;
    }
    shim->config->write(shim->config->user, from, count);
    bytes += taken;
    size -= taken;
  }
}

/* Sends the first `size` bytes of `out`, then `more`, as one frame. */
static void send_frame(feeler_shim* shim, size_t size, const uint8_t* more, size_t more_size) {
  send_delimiter(shim);
  send(shim, shim->out, size);
  send(shim, more, more_size);
  put_u32(shim->out, ~shim->crc);
  send(shim, shim->out, CRC_SIZE);
  send_delimiter(shim);
  shim->out_size = 0;
}

static uint8_t* slot_at(const feeler_shim* shim, size_t index) {
  return shim->config->memory + index * (shim->slot_size + 1U);
}

void feeler_shim_feed(feeler_shim* shim, const uint8_t* bytes, size_t size) {
  while (size--) {
    volatile uint8_t* slot;
    uint8_t byte = *bytes++;
    if (!shim->slots) return;
    slot = slot_at(shim, shim->receive_slot);
    if (byte == FEELER_END) {
      if (shim->dropping) {
        shim->damaged = (uint8_t)(shim->damaged + 1U);
      } else if (shim->fill) {
        slot[0] = shim->fill;
        if (++shim->receive_slot == shim->slots) shim->receive_slot = 0;
        shim->received = (uint8_t)(shim->received + 1U);
      }
      shim->fill = shim->escaped = shim->dropping = 0;
    } else if (byte == FEELER_ESC) {
      shim->escaped = 1;
    } else if (shim->fill == shim->slot_size || (uint8_t)(shim->received - shim->served) == shim->slots) {
      shim->dropping = 1;
    } else {
      if (shim->escaped) byte = byte == FEELER_ESC_END ? FEELER_END : FEELER_ESC;
      shim->escaped = 0;
      slot[++shim->fill] = byte;
    }
  }
}

/* ---- The record ---- */

static uint32_t fault_check(const volatile feeler_record* record) {
  return RECORD_MAGIC + record->cause + record->pc + record->lr + record->status + record->address;
}

void feeler_record_fault(volatile feeler_record* record, uint32_t cause, uint32_t pc, uint32_t lr,
                         uint32_t status, uint32_t address) {
  if (!record) return;
  record->cause = cause;
  record->pc = pc;
  record->lr = lr;
  record->status = status;
  record->address = address;
  record->fault_check = fault_check(record);
}

static void note_place(const feeler_shim* shim, uint32_t stage) {
  volatile feeler_record* record = shim->config->record;
  const uint32_t place = stage << 16 | (uint32_t)shim->index << 8 | shim->expected;
  if (!record) return;
  record->place = place;
  record->place_check = place ^ RECORD_MAGIC;
}

/* ---- Greetings ---- */

static void greet(feeler_shim* shim, uint8_t tag) {
  static const char marker[] = FEELER_SHIM_MARKER;
  const feeler_shim_config* config = shim->config;
  const volatile feeler_record* record = config->record;
  const char* identity = config->identity ? config->identity : marker;
  uint8_t* out = shim->out;
  size_t size = 0;
  unsigned flags = shim->state <= BOOTED ? FEELER_BOOTED : 0;
  if (config->reset) flags |= FEELER_CAN_RESET;
  if (config->fix_up) flags |= FEELER_CAN_FIX_UP;
  if (config->cycles) flags |= FEELER_CAN_COUNT_CYCLES;
  if (record) flags |= FEELER_CAN_RECORD;

  out[0] = FEELER_GREETING;
  out[1] = tag;
  out[2] = FEELER_WIRE_VERSION;
  out[3] = (uint8_t)flags;
  out[4] = shim->slots;
  out[5] = shim->slot_size;
  out[6] = shim->expected;
  put_u32(out + 7, shim->max_input);
  put_u32(out + 9, record && (record->place ^ record->place_check) == RECORD_MAGIC ? record->place : 0);
  out += 13;
  if (record && record->cause && record->fault_check == fault_check(record)) {
    out[-1] = (uint8_t)record->cause;
    out = put_u32(put_u32(put_u32(put_u32(out, record->pc), record->lr), record->status), record->address);
  }
  while (size < MAX_IDENTITY && identity[size]) ++size;
  send_frame(shim, (size_t)(out - shim->out), (const uint8_t*)identity, size);
}

/* Tells the host that a request was lost or cannot run, so that it need not wait for a timeout. */
static void refuse(feeler_shim* shim) {
  shim->out[0] = FEELER_REFUSAL;
  shim->out[1] = shim->expected;
  send_frame(shim, 2, 0, 0);
}

/* ---- Results ---- */

static void begin_results(feeler_shim* shim) {
  shim->out[0] = FEELER_RESULTS;
  shim->out[1] = shim->expected;
  shim->out[2] = shim->index;
  shim->out_size = HEADER_SIZE;
  shim->run_at = 0;
  shim->extras[0] = shim->extras[1] = shim->extras[2] = 0;
}

static void add_result(feeler_shim* shim, unsigned wanted, const feeler_verdict* verdict, uint32_t cycles) {
  uint32_t extras[3];
  uint8_t* out = shim->out + shim->out_size;
  uint8_t* run = shim->out + shim->run_at;
  unsigned result = (verdict->kind & 3U) << FEELER_RESULT_KIND_SHIFT, i;

  /* Only an incorrect input has an offset; leaving it alone otherwise keeps it off the wire. */
  extras[0] = result ? shim->extras[0] : verdict->flags & FEELER_HAS_OFFSET ? verdict->offset + 1UL : 0;
  extras[1] = verdict->flags & FEELER_HAS_DETAIL ? verdict->detail + 1UL : 0;
  extras[2] = cycles;
  for (i = 0; i < 3; ++i) {
    if (wanted >> i & 1U && extras[i] != shim->extras[i]) result |= FEELER_RESULT_EXTRAS;
    shim->extras[i] = extras[i];
  }
  if (shim->run_at && (*run & 0xC0U) == result && (*run & FEELER_RESULT_RUN) != FEELER_RESULT_RUN) {
    ++*run;
    return;
  }
  shim->run_at = shim->out_size;
  *out++ = (uint8_t)result;
  for (i = 0; i < 3 && result & FEELER_RESULT_EXTRAS; ++i) {
    uint32_t value = extras[i];
    if (!(wanted >> i & 1U)) continue;
    for (; value > 0x7FU; value >>= 7) *out++ = (uint8_t)(value | 0x80U);
    *out++ = (uint8_t)value;
  }
  shim->out_size = (uint8_t)(out - shim->out);
}

/* ---- Requests ---- */

/* Copies forwards. The volatile store keeps a compiler from turning the loop into a libc call. */
static uint8_t* append(uint8_t* to, const uint8_t* from, size_t size) {
  while (size--) *(volatile uint8_t*)to++ = *from++;
  return to;
}

/* One byte below 128, or else two. Reads at most two bytes past the request, which are its CRC's. */
static size_t take_number(feeler_shim* shim, const uint8_t* frame) {
  size_t value;
  if (shim->at > shim->end) return 0;
  value = frame[shim->at++];
  return value < 0x80U ? value : (value & 0x7FU) | (size_t)frame[shim->at++] << 7;
}

/* Updates the held input and readies the candidates. Returns 0 for a request that makes no sense. */
static int begin_request(feeler_shim* shim, const uint8_t* frame) {
  size_t keep, add, head = 0, tail = 0;
  shim->at = 2;
  keep = take_number(shim, frame);
  if (frame[0] & FEELER_RUN_TAIL) {
    head = take_number(shim, frame);
    tail = take_number(shim, frame);
  }
  add = take_number(shim, frame);
  shim->list = add & 3U;
  add >>= 2;
  if (keep > shim->held_size || shim->at + add > shim->end || keep + add > shim->max_input) return 0;
  append(shim->held + keep, frame + shim->at, add);
  shim->at = (uint8_t)(shim->at + add);
  keep += add;
  shim->held_size = (uint16_t)keep;
  if (!(frame[0] & FEELER_RUN_TAIL)) head = tail = keep;
  if (head > keep || tail > keep) return 0;
  shim->head = (uint16_t)head;
  shim->tail = (uint16_t)tail;
  shim->index = shim->range_step = 0;
  begin_results(shim);
  return 1;
}

/* Builds the next candidate's copy. Returns its size, or more than the longest input if it is bad. */
static size_t build_copy(feeler_shim* shim, const uint8_t* frame) {
  const uint8_t* candidate = frame + shim->at;
  const size_t tail_size = (size_t)shim->held_size - shim->tail;
  size_t size = 1, used = 1, total;
  uint8_t byte;
  if (shim->list == FEELER_LIST_RANGES) {
    byte = (uint8_t)(candidate[0] + shim->range_step++);
    used = byte >= candidate[1] ? 2 : 0;
    if (used) shim->range_step = 0;
    candidate = &byte;
  } else if (shim->list == FEELER_LIST_STRINGS) {
    size = *candidate++;
    used += size;
  } else if (shim->list == FEELER_LIST_SINGLE) {
    size = 0;
    used = (size_t)shim->end - shim->at;
  }
  total = shim->head + size + tail_size;
  if (shim->at + used > shim->end || total > shim->max_input) return (size_t)-1;
  shim->at = (uint8_t)(shim->at + used);
  append(append(append(shim->copy, shim->held, shim->head), candidate, size), shim->held + shim->tail,
         tail_size);
  return total;
}

/* Returns 0 if the target wrote past its input. */
static int run_copy(feeler_shim* shim, unsigned wanted, size_t size) {
  const feeler_shim_config* config = shim->config;
  const size_t span = size + (config->nul_terminate != 0);
  uint8_t* data = shim->copy;
  volatile uint8_t* canary = data + span;
  feeler_verdict verdict;
  uint32_t cycles = 0;
  uint_fast8_t i;

  data[size] = 0;
  for (i = 0; i < CANARY_SIZE; ++i) canary[i] = (uint8_t)(CANARY + i);
  if (config->guard) {
    data = config->guard - span;
    append(data, shim->copy, span);
  }
  if (config->reset) config->reset();
  if (config->cycles) cycles = config->cycles();
  verdict = config->run ? config->run(config->user, data, size) : feeler_target(data, size);
  if (config->cycles) cycles = config->cycles() - cycles;
  for (i = 0; i < CANARY_SIZE; ++i) {
    if (canary[i] != CANARY + i) return 0;
  }
  add_result(shim, wanted, &verdict, cycles);
  return 1;
}

static void free_slot(feeler_shim* shim) {
  if (++shim->serve_slot == shim->slots) shim->serve_slot = 0;
  shim->served = (uint8_t)(shim->served + 1U);
}

/* A slot is freed before the last frame about it is sent, since the host then fills it again. */
static void end_request(feeler_shim* shim) {
  free_slot(shim);
  shim->state = IDLE;
  ++shim->expected;
}

static void run_next(feeler_shim* shim, const uint8_t* frame) {
  const feeler_shim_config* config = shim->config;
  const unsigned type = frame[0];
  size_t size = build_copy(shim, frame);

  note_place(shim, FEELER_PLACE_RUNNING);
  if (size <= shim->max_input && config->fix_up && !(type & FEELER_RUN_RAW)) {
    size = config->fix_up(shim->copy, size, shim->max_input);
  }
  if (size > shim->max_input) {
    /* Seen as an input that overran: only a faulty fix_up or a faulty host gets here. */
  } else if (type & FEELER_RUN_FETCH) {
    note_place(shim, FEELER_PLACE_RETURNED);
    shim->out[0] = FEELER_FIXED;
    end_request(shim);
    send_frame(shim, 2, shim->copy, size);
    return;
  } else if (run_copy(shim, type, size)) {
    note_place(shim, FEELER_PLACE_RETURNED);
    ++shim->index;
    if (shim->at == shim->end) {
      end_request(shim);
      send_frame(shim, shim->out_size, 0, 0);
    } else if (shim->out_size > sizeof shim->out - LONGEST_RESULT) {
      send_frame(shim, shim->out_size, 0, 0);
      begin_results(shim);
    }
    return;
  }
  /* Memory is no longer to be trusted: behave as after a crash, and let the host reset the board. */
  feeler_record_fault(config->record, FEELER_FAULT_CANARY, 0, 0, 0, 0);
  free_slot(shim);
  shim->state = ANNOUNCING;
}

static void take_frame(feeler_shim* shim, const uint8_t* frame, size_t size) {
  const int sound = size >= 2 + CRC_SIZE && crc_add(CRC_START, frame, size) == CRC_RESIDUE;
  const uint8_t type = sound ? frame[0] : 0, sequence = frame[1];

  shim->end = (uint8_t)(size - CRC_SIZE);
  if ((type & 0xC0U) == FEELER_RUN && shim->state == IDLE && sequence == shim->expected &&
      begin_request(shim, frame)) {
    shim->state = RUNNING;
    if (shim->list == FEELER_LIST_SINGLE || shim->at != shim->end) return;
    /* No candidates: the request only loads a part of a long input. */
    end_request(shim);
    send_frame(shim, HEADER_SIZE, 0, 0);
    return;
  }
  free_slot(shim);
  if (type == FEELER_OPEN) {
    shim->state = IDLE;
    note_place(shim, FEELER_PLACE_NONE);
    feeler_record_fault(shim->config->record, FEELER_FAULT_NONE, 0, 0, 0, 0);
  }
  if (type == FEELER_HELLO || type == FEELER_OPEN) {
    greet(shim, sequence);
  } else if (sound ? !(type & FEELER_FROM_SHIM) : shim->state == IDLE) {
    /* A line that echoes brings the shim's own frames back. */
    refuse(shim);
  }
}

int feeler_shim_poll(feeler_shim* shim) {
  unsigned budget, steps = 0;
  if (!shim->slots) return 0;
  budget = shim->config->per_poll ? shim->config->per_poll : 16U;
  for (; steps < budget; ++steps) {
    const uint8_t* slot = slot_at(shim, shim->serve_slot);
    if (shim->state == ANNOUNCING) {
      shim->state = BOOTED;
      greet(shim, 0);
    } else if (shim->state == RUNNING) {
      run_next(shim, slot + 1);
    } else if (shim->received != shim->served) {
      take_frame(shim, slot + 1, *(const volatile uint8_t*)slot);
    } else if (shim->damaged != shim->damage_seen) {
      shim->damage_seen = shim->damaged;
      if (shim->state == IDLE) refuse(shim);
    } else {
      break;
    }
  }
  return steps != 0;
}

int feeler_shim_init(feeler_shim* shim, const feeler_shim_config* config) {
  const size_t slots = config->in_flight ? config->in_flight : 1U;
  const size_t overhead = FEELER_SHIM_MEMORY(0U, slots);
  volatile uint8_t* byte = (volatile uint8_t*)shim;
  size_t max_input = (config->memory_size - overhead) / 2U;

  while (byte != (volatile uint8_t*)(shim + 1)) *byte++ = 0;
  if (!config->write || !config->memory || slots > MAX_SLOTS || config->memory_size < overhead + 2U)
    return -1;
  if (max_input > 0x7F00U) max_input = 0x7F00U;
  shim->config = config;
  shim->max_input = (uint16_t)max_input;
  shim->slot_size = FEELER_SHIM_REQUEST_SIZE(slots);
  shim->held = slot_at(shim, slots);
  shim->copy = shim->held + max_input;
  shim->copy += (0U - (size_t)(uintptr_t)shim->copy) % ALIGNMENT;
  /* Last, since it lets an interrupt start feeding. */
  *(volatile uint8_t*)&shim->slots = (uint8_t)slots;
  return 0;
}

#endif
