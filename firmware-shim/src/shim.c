/* The shim's core: frames in, candidates run, results out. Freestanding C99.
 *
 * Memory holds the request slots, then the held input, then the copy that the target gets. A slot
 * is a length byte and a frame without its escapes. feed() fills slots and poll() empties them;
 * each side writes only its own counter, so neither needs a lock.
 */
#include "feeler/shim.h"

#ifdef FEELER_SHIM_ENABLE

#include "feeler/core.h"
#include "feeler/wire.h"

/* Without the assist, its calls compile to nothing. */
#ifdef FEELER_SHIM_ASSIST
#include "feeler/assist.h"
#define ASSISTED(call, otherwise) (call)
#else
#define ASSISTED(call, otherwise) (otherwise)
#endif

#define CRC_START 0xFFFFFFFFUL
#define CRC_RESIDUE 0xDEBB20E3UL /* of any frame followed by its own CRC */

enum {
  CRC_SIZE = 4,
  CANARY_SIZE = 4,
  CANARY = 0xF5,
  ALIGNMENT = 8,
  HEADER_SIZE = 3,                   /* of a chunk of results */
  LONGEST_RESULT = ASSISTED(13, 12), /* its verdict and its three numbers */
  MAX_SLOTS = 16,
  MAX_IDENTITY = 64
};

/* Until a host has seen that the device booted and sent OPEN, no request runs. */
enum { IDLE = 0, BOOTED = FEELER_BOOTED, RUNNING = 0x40, UNANNOUNCED = 0x80 };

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
}

static uint8_t* slot_at(const feeler_shim* shim, size_t index) {
  return shim->config->memory + index * (shim->slot_size + 1U);
}

/* A byte with no room is dropped. Its frame then fails its CRC, or leaves a gap in the sequence. */
void feeler_shim_feed(feeler_shim* shim, const uint8_t* bytes, size_t size) {
  while (size--) {
    volatile uint8_t* slot;
    uint8_t byte = *bytes++;
    const uint8_t previous = shim->previous;
    shim->previous = byte;
    if ((uint8_t)(shim->received - shim->served) == shim->slots || byte == FEELER_ESC) continue;
    slot = slot_at(shim, shim->receive_slot);
    if (byte != FEELER_END) {
      if (previous == FEELER_ESC) byte = byte == FEELER_ESC_END ? FEELER_END : FEELER_ESC;
      if (shim->fill < shim->slot_size) slot[++shim->fill] = byte;
    } else if (shim->fill) {
      slot[0] = shim->fill;
      shim->fill = 0;
      if (++shim->receive_slot == shim->slots) shim->receive_slot = 0;
      shim->received = (uint8_t)(shim->received + 1U);
    }
  }
}

/* ---- The record ---- */

static void note_place(const feeler_shim* shim, uint32_t stage) {
  volatile feeler_record* record = shim->config->record;
  const uint32_t place = stage << 16 | (uint32_t)shim->index << 8 | shim->expected;
  if (!record) return;
  record->word[FEELER_RECORD_PLACE] = place;
  record->word[FEELER_RECORD_PLACE_CHECK] = place ^ FEELER_RECORD_MAGIC;
}

/* ---- Greetings ---- */

static void greet(feeler_shim* shim, uint8_t tag) {
  const feeler_shim_config* config = shim->config;
  /* Volatile, so that link-time optimisation cannot drop the marker from the image. */
  const char* volatile marker = FEELER_SHIM_MARKER;
  const char* identity = config->identity ? config->identity : marker;
  uint8_t* out = shim->out;
  size_t size;

  out[0] = FEELER_GREETING;
  out[1] = tag;
  out[2] = FEELER_WIRE_VERSION;
  out[3] =
      (uint8_t)((shim->state & (FEELER_BOOTED | FEELER_OVERRAN)) | (config->reset != 0) * FEELER_CAN_RESET |
                (config->fix_up != 0) * FEELER_CAN_FIX_UP | (config->cycles != 0) * FEELER_CAN_COUNT_CYCLES |
                (config->stateful != 0) * FEELER_STATEFUL);
  if (ASSISTED(config->assist_memory_size && !config->stateful, 0)) out[3] |= FEELER_CAN_ASSIST;
  out[4] = shim->slots;
  out[5] = shim->slot_size;
  out[6] = shim->expected;
  out[7] = (uint8_t)shim->max_input;
  out[8] = (uint8_t)(shim->max_input >> 8);
  out += 9;
  if (shim->state & FEELER_BOOTED && config->record) {
    /* The host tests the checks. */
    shim->out[3] |= FEELER_HAS_RECORD;
    for (size = 0; size < FEELER_RECORD_WORDS; ++size) out = put_u32(out, config->record->word[size]);
  }
  for (size = 0; size < MAX_IDENTITY && identity[size];) ++size;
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
  uint8_t* const start = shim->out + shim->out_size;
  uint8_t* out = start + 1;
  uint8_t* run = shim->out + shim->run_at;
  unsigned result = (verdict->kind & 3U) << FEELER_RESULT_KIND_SHIFT, i;

  /* Only an incorrect input has an offset; leaving it alone otherwise keeps it off the wire. */
  extras[0] = result ? shim->extras[0] : verdict->flags & FEELER_HAS_OFFSET ? verdict->offset + 1UL : 0;
  extras[1] = verdict->flags & FEELER_HAS_DETAIL ? verdict->detail + 1UL : 0;
  extras[2] = cycles;
  for (i = 0; i < 3; ++i, wanted >>= 1) {
    uint32_t value = extras[i];
    if (!(wanted & 1U)) continue;
    if (value != shim->extras[i]) result |= FEELER_RESULT_EXTRAS;
    shim->extras[i] = value;
    for (; value > 0x7FU; value >>= 7) *out++ = (uint8_t)(value | 0x80U);
    *out++ = (uint8_t)value;
  }
  if (!(result & FEELER_RESULT_EXTRAS)) {
    /* The same kind as the last run, which is not full. */
    if (shim->run_at && ((*run & ~(unsigned)FEELER_RESULT_EXTRAS) ^ result) < FEELER_RESULT_RUN) {
      ++*run;
      return;
    }
    out = start + 1;
  }
  *start = (uint8_t)result;
  shim->run_at = shim->out_size;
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
  shim->held_size = keep;
  if (!(frame[0] & FEELER_RUN_TAIL)) head = tail = keep;
  if (head > keep || tail > keep) return 0;
  shim->head = head;
  shim->tail = tail;
  shim->index = shim->range_step = 0;
  begin_results(shim);
  return ASSISTED(feeler_assist_begin(shim, frame), 1);
}

size_t feeler_core_build(feeler_shim* shim, const uint8_t* frame) {
  const uint8_t* candidate = frame + shim->at;
  const size_t tail_size = shim->held_size - shim->tail;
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
  }
  total = shim->head + size + tail_size;
  if (shim->at + used > shim->end || total > shim->max_input) return FEELER_CORE_FAILED;
  shim->at = (uint8_t)(shim->at + used);
  append(append(append(shim->copy, shim->held, shim->head), candidate, size), shim->held + shim->tail,
         tail_size);
  return ASSISTED(feeler_assist_build(shim, frame, total), total);
}

/* Returns 0 if the target wrote past its input. */
static int run_copy(feeler_shim* shim, unsigned wanted, size_t size) {
  const feeler_shim_config* config = shim->config;
  const size_t span = size + (config->nul_terminate != 0);
  uint8_t* data = shim->copy;
  volatile uint8_t* canary = data + span;
  feeler_verdict verdict;
  uint32_t cycles = 0;
  unsigned i;

  data[size] = 0;
  for (i = 0; i < CANARY_SIZE; ++i) canary[i] = CANARY;
  if (config->guard) {
    data = config->guard - span;
    append(data, shim->copy, span);
  }
  if (config->reset && !(wanted & FEELER_CORE_NO_RESET)) config->reset();
  if (config->cycles) cycles = config->cycles();
  verdict = config->run ? config->run(config->user, data, size) : feeler_target(data, size);
  if (config->cycles) cycles = config->cycles() - cycles;
  for (i = 0; i < CANARY_SIZE; ++i) {
    if (canary[i] != CANARY) return 0;
  }
  if (wanted & FEELER_CORE_NO_RESULT) return 1;
  if (!ASSISTED(feeler_assist_filter(shim, wanted, &verdict, cycles, size), 0))
    add_result(shim, wanted, &verdict, ASSISTED(feeler_assist_smooth(shim, cycles), cycles));
  return 1;
}

static void free_slot(feeler_shim* shim) {
  if (++shim->serve_slot == shim->slots) shim->serve_slot = 0;
  shim->served = (uint8_t)(shim->served + 1U);
}

size_t feeler_core_run(feeler_shim* shim, unsigned flags, size_t size) {
  const feeler_shim_config* config = shim->config;
  if (size <= shim->max_input && config->fix_up && !(flags & FEELER_RUN_RAW))
    size = config->fix_up(shim->copy, size, shim->max_input);
  if (size > shim->max_input) return FEELER_CORE_FAILED;
  if (flags & FEELER_RUN_FETCH) return size;
  return run_copy(shim, flags, size) ? 0 : FEELER_CORE_FAILED;
}

#pragma weak feeler_core_candidate
size_t feeler_core_candidate(feeler_shim* shim, const uint8_t* frame) {
  return feeler_core_run(shim, frame[0], feeler_core_build(shim, frame));
}

/* A request with no candidates only loads a part of a long input. */
static void run_next(feeler_shim* shim, const uint8_t* frame) {
  size_t fetched = 0;
  if (shim->at != shim->end) {
    note_place(shim, FEELER_PLACE_RUNNING);
    fetched = feeler_core_candidate(shim, frame);
    if (fetched == FEELER_CORE_FAILED) {
      /* Memory is no longer to be trusted: behave as after a crash, and let the host reset the board. */
      free_slot(shim);
      shim->state = BOOTED | FEELER_OVERRAN | UNANNOUNCED;
      return;
    }
    note_place(shim, FEELER_PLACE_RETURNED);
    ++shim->index;
  }
  if (shim->at == shim->end) {
    /* Before the last frame is sent, since the host then fills the slot again. */
    free_slot(shim);
    shim->state = IDLE;
    ++shim->expected;
  } else if (shim->out_size <= sizeof shim->out - LONGEST_RESULT) {
    return;
  }
  send_frame(shim, shim->out_size, shim->copy, fetched);
  begin_results(shim);
}

static void take_frame(feeler_shim* shim, const uint8_t* frame, size_t size) {
  const int sound = size >= 2 + CRC_SIZE && crc_add(CRC_START, frame, size) == CRC_RESIDUE;
  const uint8_t type = sound ? frame[0] : 0, sequence = frame[1];

  shim->end = (uint8_t)(size - CRC_SIZE);
  if ((type & 0xC0U) == FEELER_RUN && shim->state == IDLE && sequence == shim->expected &&
      begin_request(shim, frame)) {
    shim->state = RUNNING;
    return;
  }
  free_slot(shim);
  if (type == FEELER_OPEN) {
    shim->state = IDLE;
    note_place(shim, FEELER_PLACE_NONE);
    ASSISTED(feeler_assist_forget(shim), (void)0);
    if (shim->config->record) shim->config->record->word[FEELER_RECORD_CAUSE] = FEELER_FAULT_NONE;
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
    if (shim->state & UNANNOUNCED) {
      shim->state ^= UNANNOUNCED;
      greet(shim, 0);
    } else if (shim->state == RUNNING) {
      run_next(shim, slot + 1);
    } else if (shim->received != shim->served) {
      take_frame(shim, slot + 1, *(const volatile uint8_t*)slot);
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
  shim->state = BOOTED | UNANNOUNCED;
  shim->max_input = max_input;
  shim->slot_size = FEELER_SHIM_REQUEST_SIZE(slots);
  shim->held = slot_at(shim, slots);
  shim->copy = shim->held + max_input;
  shim->copy += (0U - (size_t)(uintptr_t)shim->copy) % ALIGNMENT;
  /* Last, since it lets an interrupt start feeding. */
  *(volatile uint8_t*)&shim->slots = (uint8_t)slots;
  return 0;
}

#endif
