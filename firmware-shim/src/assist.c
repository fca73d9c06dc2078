/* The assist: optional work that spares the link. The device mutates inputs, sets their length and
 * checksum, and leaves out the details of results that it has seen before. Freestanding C99.
 *
 * It keeps nothing but a table of hashes. Each request's header, which docs/protocol.md describes,
 * stays in its slot and is read again for each candidate.
 */
#include "feeler/assist.h"

#if defined(FEELER_SHIM_ENABLE) && defined(FEELER_SHIM_ASSIST)

#include "feeler/mutate.h"
#include "feeler/wire.h"

#define BAD ((size_t)-1)

enum { SIZE_BITS = 3, OFFSET_BITS = 4 }; /* that tell one result from another */
enum { COUNT_AT = 3, LAST_AT = 4 };      /* in a frame of filtered results */

typedef struct {
  const uint8_t *at, *end;
} header;

static header header_of(const feeler_shim* shim, const uint8_t* frame) {
  header h;
  h.at = frame + shim->assist_at + 1;
  h.end = h.at + frame[shim->assist_at];
  return h;
}

/* Past the header's end, numbers are 0. */
static uint32_t take(header* h, unsigned size) {
  uint32_t value = 0;
  unsigned i;
  for (i = 0; i < size && h->at < h->end; ++i) value |= (uint32_t)*h->at++ << 8 * i;
  return value;
}

void feeler_assist_forget(const feeler_shim* shim) {
  volatile uint8_t* table = shim->config->assist_memory;
  size_t i;
  for (i = 0; table && i < shim->config->assist_memory_size; ++i) table[i] = 0;
}

int feeler_assist_begin(feeler_shim* shim, const uint8_t* frame) {
  shim->assist_at = 0;
  if (shim->list != FEELER_LIST_ASSISTED) return 1;
  if (!shim->config->assist_memory_size || frame[shim->at] < 2 || shim->at + 1 + frame[shim->at] > shim->end)
    return 0;
  shim->assist_at = shim->at;
  shim->list = frame[shim->at + 1] & FEELER_ASSIST_LIST;
  shim->at = (uint8_t)(shim->at + 1 + frame[shim->at]);
  return 1;
}

/* ---- Building ---- */

/* The copy holds the input to mutate, the donor, and the mutant's number. */
static size_t mutate(const feeler_shim* shim, header* h, size_t size) {
  feeler_mutation plan;
  size_t base;
  plan.seed = take(h, 3);
  plan.fixed = (uint16_t)take(h, 2);
  plan.capacity = (uint16_t)take(h, 2);
  plan.style = (uint8_t)take(h, 1);
  plan.length_at = (uint8_t)take(h, 1);
  plan.donor_size = (uint8_t)take(h, 1);
  if (size <= plan.donor_size) return BAD;
  base = size - 1 - plan.donor_size;
  if (plan.fixed > base || base > plan.capacity || plan.capacity > shim->max_input) return BAD;
  plan.donor = shim->held + base;
  return feeler_mutate(&plan, shim->copy[size - 1], shim->copy, base);
}

/* The copy's last byte takes the place of each marker before it. */
static size_t fill(uint8_t* data, size_t size, header* h) {
  const uint32_t marker = take(h, 1);
  size_t i;
  if (size-- == 0) return BAD;
  for (i = 0; i < size; ++i) {
    if (data[i] == marker) data[i] = data[size];
  }
  return size;
}

static uint8_t byte_of(uint32_t value, unsigned index, unsigned layout) {
  const unsigned last = layout & FEELER_FIELD_SIZE;
  return (uint8_t)(value >> 8 * (layout & FEELER_FIELD_BIG_ENDIAN ? last - index : index));
}

static void set_length(uint8_t* data, size_t size, header* h) {
  const unsigned layout = (unsigned)take(h, 1), last = layout & FEELER_FIELD_SIZE;
  const uint32_t at = take(h, 2);
  /* The excess comes with 0x8000 added. */
  const uint32_t value = (uint32_t)(size + 0x8000UL - take(h, 2));
  unsigned i;
  if (at + last >= size || value >> 31 || value >> 8 * last > 0xFF) return;
  for (i = 0; i <= last; ++i) data[at + i] = byte_of(value, i, layout);
}

static uint32_t checksum_of(const uint8_t* data, size_t size, unsigned layout, header* h) {
  const unsigned width = (layout & FEELER_FIELD_SIZE) + 1, method = layout >> FEELER_FIELD_METHOD_SHIFT;
  const uint32_t polynomial = take(h, width), top = (uint32_t)1 << (8 * width - 1);
  uint32_t value = take(h, width);
  uint_fast8_t bit;
  for (; size > 0; --size, ++data) {
    if (method == FEELER_SUM) {
      value += *data;
    } else if (method == FEELER_FLETCHER) {
      const uint8_t first = (uint8_t)((value >> 8) + *data);
      value = (uint32_t)first << 8 | (uint8_t)(value + first);
    } else if (method == FEELER_CRC) {
      value ^= (uint32_t)*data << 8 * (width - 1);
      for (bit = 0; bit < 8; ++bit) value = value & top ? value << 1 ^ polynomial : value << 1;
    } else {
      value ^= *data;
      for (bit = 0; bit < 8 && method == FEELER_REFLECTED_CRC; ++bit)
        value = value & 1U ? value >> 1 ^ polynomial : value >> 1;
    }
  }
  return value ^ take(h, width);
}

static size_t put(const feeler_shim* shim, size_t size, uint32_t byte) {
  if (size >= shim->max_input) return BAD;
  shim->copy[size] = (uint8_t)byte;
  return size + 1;
}

static size_t put_literal(const feeler_shim* shim, size_t size, header* h) {
  uint32_t count;
  for (count = take(h, 1); count > 0; --count) size = put(shim, size, take(h, 1));
  return size;
}

static size_t append_checksum(const feeler_shim* shim, size_t size, header* h) {
  static const char digits[] = "0123456789ABCDEF";
  const unsigned layout = (unsigned)take(h, 1);
  const size_t skipped = (size_t)take(h, 1), start = skipped < size ? skipped : size;
  const uint32_t value = checksum_of(shim->copy + start, size - start, layout, h);
  unsigned i;
  size = put_literal(shim, size, h);
  for (i = 0; i <= (layout & FEELER_FIELD_SIZE); ++i) {
    const uint8_t byte = byte_of(value, i, layout);
    if (layout & FEELER_FIELD_HEX) size = put(shim, size, (uint8_t)digits[byte >> 4]);
    size = put(shim, size, layout & FEELER_FIELD_HEX ? (uint8_t)digits[byte & 15] : byte);
  }
  return put_literal(shim, size, h);
}

size_t feeler_assist_build(const feeler_shim* shim, const uint8_t* frame, size_t size) {
  header h;
  uint32_t flags;
  if (!shim->assist_at) return size;
  h = header_of(shim, frame);
  flags = take(&h, 2);
  if (flags & FEELER_ASSIST_MUTATE) {
    size = mutate(shim, &h, size);
  } else if (flags & FEELER_ASSIST_FILL) {
    size = fill(shim->copy, size, &h);
  }
  if (size == BAD) return size;
  if (flags & FEELER_ASSIST_LENGTH) set_length(shim->copy, size, &h);
  return flags & FEELER_ASSIST_CHECKSUM ? append_checksum(shim, size, &h) : size;
}

/* ---- Filtering ---- */

/* Mixes in the leading `bits` bits of the value, and their place. */
static uint32_t mix_leading(uint32_t hash, uint32_t value, unsigned bits) {
  for (; value >> bits; value >>= 1) hash += 0x9E3779B9UL;
  hash = (uint32_t)((hash ^ value) * 0x85EBCA6BUL);
  return hash ^ hash >> 15;
}

/* The table is a cache with one byte of hash in each place. A new result pushes an old one out, which
 * is then reported once more, so the table never fills. */
static int is_new(const feeler_shim_config* config, uint32_t hash) {
  const uint32_t places =
      config->assist_memory_size >> 15 >> 1 ? 0xFFFFU : (uint32_t)config->assist_memory_size;
  uint8_t* place = config->assist_memory + ((hash >> 16) * places >> 16);
  const uint8_t tag = (uint8_t)((uint8_t)hash ? hash : 1), before = *place;
  *place = tag;
  return before != tag;
}

static int is_news(const feeler_shim_config* config, unsigned wanted, const feeler_verdict* verdict,
                   uint32_t cycles, unsigned precision, size_t size) {
  uint32_t hash = verdict->kind + 1U;
  int news;
  if (wanted & FEELER_RUN_DETAILS && verdict->flags & FEELER_HAS_DETAIL) hash += (verdict->detail + 1UL) << 3;
  if (!(wanted & (FEELER_RUN_OFFSETS | FEELER_RUN_CYCLES)))
    return is_new(config, mix_leading(hash * 0x9E3779B1UL, 0, 1));
  news = is_new(config, verdict->flags & FEELER_HAS_OFFSET
                            ? mix_leading(hash * 0xC2B2AE35UL, verdict->offset, OFFSET_BITS)
                            : mix_leading(hash * 0x27D4EB2FUL, (uint32_t)size, SIZE_BITS));
  if (!(wanted & FEELER_RUN_CYCLES)) return news;
  /* With the size's magnitude, so that the host hears of a much shorter input with a known count. */
  hash = mix_leading(hash * 0x165667B1UL, (uint32_t)size >> 3, 1);
  return news | is_new(config, mix_leading(hash, cycles, precision));
}

/* The flags and the precision of the request that is running. */
static const uint8_t* fields_of(const feeler_shim* shim) {
  return shim->config->memory + (size_t)shim->serve_slot * (shim->slot_size + 1U) + 2 + shim->assist_at;
}

uint32_t feeler_assist_smooth(const feeler_shim* shim, uint32_t cycles) {
  const uint8_t* fields = fields_of(shim);
  const uint32_t before = shim->extras[2], distance = cycles > before ? cycles - before : before - cycles;
  if (!shim->assist_at || !(fields[0] & FEELER_ASSIST_SMOOTH)) return cycles;
  return distance <= before >> (fields[1] & FEELER_ASSIST_PRECISION) ? before : cycles;
}

static void put_number(feeler_shim* shim, uint32_t value) {
  for (; value > 0x7FU; value >>= 7) shim->out[shim->out_size++] = (uint8_t)(value | 0x80U);
  shim->out[shim->out_size++] = (uint8_t)value;
}

/* The core has no use for `run_at` and `extras` in a filtered request, and clears them for each frame. They
 * hold the place of the open group, and the number of verdicts in it. */
int feeler_assist_filter(feeler_shim* shim, unsigned wanted, const feeler_verdict* verdict, uint32_t cycles,
                         size_t size) {
  static const uint8_t weights[FEELER_GROUP_SIZE] = {1, 3, 9, 27, 81};
  const feeler_shim_config* config = shim->config;
  const uint8_t* fields = fields_of(shim);
  const unsigned kind = verdict->kind & 3U, is_blocked = kind == FEELER_BLOCKED;
  const unsigned place = (unsigned)shim->extras[0];
  int news;
  if (!shim->assist_at || !(fields[0] & FEELER_ASSIST_FILTER)) return 0;

  news = is_blocked || is_news(config, wanted, verdict, cycles, fields[1] & FEELER_ASSIST_PRECISION, size);
  if (shim->out_size == COUNT_AT) shim->out[shim->out_size++] = 0;
  if (fields[1] & FEELER_ASSIST_QUIET) {
    if (shim->out_size == LAST_AT) ++shim->out_size;
    shim->out[LAST_AT] = shim->index;
    if (!news) return 1;
    shim->out[shim->out_size++] = shim->index;
    shim->out[shim->out_size++] = (uint8_t)kind;
  } else {
    ++shim->out[COUNT_AT];
    if (place == 0) shim->out[shim->run_at = shim->out_size++] = 0;
    shim->extras[0] = place + 1 == FEELER_GROUP_SIZE ? 0 : place + 1;
    if (!is_blocked) shim->out[shim->run_at] = (uint8_t)(shim->out[shim->run_at] + kind * weights[place]);
    if (!news) return 1;
    shim->out[shim->out_size++] = (uint8_t)(FEELER_NEWS_TAG + is_blocked * FEELER_GROUP_SIZE + place);
  }
  if (wanted & FEELER_RUN_OFFSETS && kind == FEELER_INCORRECT)
    put_number(shim, verdict->flags & FEELER_HAS_OFFSET ? verdict->offset + 1UL : 0);
  if (wanted & FEELER_RUN_DETAILS)
    put_number(shim, verdict->flags & FEELER_HAS_DETAIL ? verdict->detail + 1UL : 0);
  if (wanted & FEELER_RUN_CYCLES) put_number(shim, cycles);
  return 1;
}

#endif
