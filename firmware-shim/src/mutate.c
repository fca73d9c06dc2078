/* Stacked random changes that keep length fields true. Freestanding C99, with no division.
 *
 * Apart from the one length that the host may have proved, fields are inferred from their values: a
 * byte is taken for a length if what it would count ends with the input, or holds the changed place.
 * Each random draw stands in a statement of its own, so that every compiler keeps their order.
 */
#include "feeler/mutate.h"

#if defined(FEELER_SHIM_ENABLE) && defined(FEELER_SHIM_ASSIST)

enum { LONGEST_HEADER = 8, SMALL_HIGH_BYTE = 4, VARINT_MORE = 0x80 };

typedef struct {
  const feeler_mutation* plan;
  volatile uint8_t* data; /* volatile, so that no loop becomes a libc call */
  size_t size;
  uint32_t random;
} mutant;

/* ---- Random choices ---- */

/* In [0, bound), for a bound of up to 65,536. */
static size_t below(mutant* m, size_t bound) {
  uint32_t z = m->random += 0x9E3779B9UL;
  z = (uint32_t)((z ^ z >> 16) * 0x85EBCA6BUL);
  z = (uint32_t)((z ^ z >> 13) * 0xC2B2AE35UL);
  return (size_t)((z >> 16) * (uint32_t)bound >> 16);
}

static int one_in(mutant* m, size_t count) { return below(m, count) == 0; }
static int is_text(const mutant* m) { return m->plan->style & FEELER_MUTATE_TEXT; }
static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* At least 1, and mostly small. */
static size_t span(mutant* m, size_t doublings) { return 1 + below(m, (size_t)1 << below(m, doublings + 1)); }

/* Of a byte that may change, or with `ends` 1 of a gap. The start of a long input is favoured. */
static size_t place(mutant* m, size_t ends) {
  size_t count = m->size + ends - m->plan->fixed;
  if (count > 16 && one_in(m, 4)) count = 16;
  return m->plan->fixed + below(m, count);
}

/* A power of two, or one of its neighbours. */
static uint32_t boundary(mutant* m, size_t bits) {
  const size_t power = one_in(m, 2) ? bits - below(m, 2) : below(m, bits);
  const uint32_t value = power < 32 ? (uint32_t)1 << power : 0;
  return value + 1U - (uint32_t)below(m, 3);
}

static uint8_t any_byte(mutant* m) {
  const size_t choice = below(m, 8);
  if (choice == 0 && m->size) {
    /* Fields often repeat one another, or count the same thing in bytes and in words. */
    const uint8_t other = m->data[below(m, m->size)];
    return (uint8_t)(is_text(m) || one_in(m, 2) ? other : one_in(m, 2) ? other << 1 : other >> 1);
  }
  if (is_text(m)) {
    const size_t printable = below(m, 95 + 3);
    return (uint8_t)(printable < 95 ? ' ' + printable : (size_t)"\t\n\r"[printable - 95]);
  }
  if (choice == 1) return 0;
  if (choice == 2) return (uint8_t)below(m, 16);
  return (uint8_t)(choice == 3 ? boundary(m, 8) : below(m, 256));
}

/* ---- Length fields ---- */

/* Moves what follows `at + removed` to `at + added`. The caller has made sure of the room. */
static void shift(mutant* m, size_t at, size_t removed, size_t added) {
  const size_t count = m->size - at - removed;
  size_t i;
  for (i = 0; i < count; ++i) {
    const size_t k = added > removed ? count - 1 - i : i;
    m->data[at + added + k] = m->data[at + removed + k];
  }
  /* What lies past an input differs between the host and the device, so none of it may show. */
  for (i = removed; i < added; ++i) m->data[at + i] = 0;
  m->size = m->size + added - removed;
}

/* Writes a length whose low byte is at `at`. One that outgrows the byte carries into a small
 * neighbour on either side, or becomes two bytes of seven bits. */
static void write_length(mutant* m, size_t at, size_t value) {
  const uint8_t before = m->data[at];
  m->data[at] = (uint8_t)value;
  if (before < VARINT_MORE && value >= VARINT_MORE && m->size < m->plan->capacity && one_in(m, 4)) {
    shift(m, at + 1, 0, 1);
    m->data[at] = (uint8_t)(value | VARINT_MORE);
    m->data[at + 1] = (uint8_t)(value >> 7);
  } else if (value > 0xFF) {
    const int big_endian = at > m->plan->fixed && m->data[at - 1] < SMALL_HIGH_BYTE && !one_in(m, 4);
    const size_t high = big_endian ? at - 1 : at + 1;
    if (high < m->size) m->data[high] = (uint8_t)(m->data[high] + (value >> 8));
  }
}

/* Goes through the bytes before `end`, innermost first, after `removed` bytes at `at` have become
 * `added`. `size` is the one before that. Guesses go wrong, so each change trusts them to its own degree. */
static void keep_lengths(mutant* m, size_t end, size_t at, size_t size, size_t removed, size_t added) {
  const size_t trust = below(m, 4);
  while (end-- > m->plan->fixed) {
    const size_t value = m->data[end], region_end = end + 1 + value;
    const int known = end == m->plan->length_at && end != FEELER_NO_LENGTH;
    /* A length may count itself and its header, or leave out a header or a trailer. */
    const int nearly = end < LONGEST_HEADER && value <= size && region_end + LONGEST_HEADER >= size;
    int chosen;
    if (known) {
      chosen = !one_in(m, 16);
    } else if ((uint8_t)region_end == (uint8_t)size) {
      chosen = trust > 0 && (value > 0 || one_in(m, 2));
    } else if (region_end >= at + removed && region_end < size) {
      chosen = trust > 1 && one_in(m, 2);
    } else {
      chosen = trust > 2 && nearly && m->plan->length_at == FEELER_NO_LENGTH && one_in(m, 3);
    }
    if (chosen && value + added >= removed) write_length(m, end, value + added - removed);
  }
}

/* ---- Changes ---- */

enum { SAME_BYTE, ANY_BYTES, OWN_BYTES, DONOR_BYTES };

/* Replaces `removed` bytes at `at` by `added` new ones, as far as there are bytes and room. Lengths
 * before `lengths_end` are kept true. */
static void splice(mutant* m, size_t at, size_t removed, size_t added, size_t source, size_t lengths_end) {
  const size_t size = m->size, available = source == OWN_BYTES ? size : m->plan->donor_size;
  const uint8_t same = is_text(m) || one_in(m, 2) ? any_byte(m) : 0;
  const int overwrites = removed == added;
  size_t from = 0, i;
  if (source >= OWN_BYTES) {
    if (!one_in(m, 4)) from = below(m, available);
    if (source == OWN_BYTES && added <= at && one_in(m, 4)) from = at - added;
    added = least(added, available - from);
  }
  removed = least(overwrites ? added : removed, size - at);
  added = least(added, m->plan->capacity - size + removed);
  if (added != removed) shift(m, at, removed, added);
  for (i = 0; i < added; ++i) {
    size_t own = from + i;
    if (own >= at + removed) own += added - removed;
    m->data[at + i] = source == DONOR_BYTES ? m->plan->donor[from + i]
                      : source == OWN_BYTES ? m->data[least(own, m->size - 1)]
                      : source == ANY_BYTES ? any_byte(m)
                                            : same;
  }
  if (added != removed && !is_text(m)) keep_lengths(m, lengths_end, at, size, removed, added);
}

/* Takes a byte for a length or a count, sets it to a limit or a nearby value, and makes its payload fit. */
static void resize_field(mutant* m, size_t at) {
  const size_t unit = one_in(m, 4) ? (size_t)2 << below(m, 2) : 1;
  const size_t choice = below(m, 4), size = m->size;
  size_t wanted, present, value = m->data[at];
  present = least(value * unit, size - at - 1);
  if (choice < 2) {
    wanted = choice ? below(m, 16) : value + span(m, 3);
  } else if (choice == 2) {
    wanted = one_in(m, 2) ? 0x100 - span(m, 3) : boundary(m, 8);
  } else {
    wanted = one_in(m, 2) ? boundary(m, 10) : below(m, m->plan->capacity);
  }
  /* Where the length leaves out a header, its payload ends with the input. */
  if (at == m->plan->length_at && value <= size) present = value;
  present = least(present, size - at - 1);
  value = wanted * unit;
  if (value > present + m->plan->capacity - size) {
    value = present + m->plan->capacity - size;
    wanted = value >> (unit >> 1);
  }
  write_length(m, at, wanted);
  at += m->size - size;
  {
    const size_t end = at == m->plan->length_at ? m->size : at + 1 + present;
    const size_t source = below(m, 2), lengths_end = at - (m->size - size);
    if (value > present) splice(m, end, 0, value - present, source, lengths_end);
    if (value < present) splice(m, end - (present - value), present - value, 0, source, lengths_end);
  }
}

/* Writes a number of 2 or 4 bytes, in either order. Neighbouring fields are often checked together, so a
 * few of them may get it at once. */
static void set_number(mutant* m, size_t at) {
  const size_t width = one_in(m, 3) ? 4 : 2, choice = below(m, 4);
  const size_t flip = one_in(m, 3) ? 0 : width - 1;
  const uint32_t value = choice < 2 ? boundary(m, 8 * width) : (uint32_t)span(m, choice == 2 ? 4 : 9) - 1U;
  const size_t size = width * (one_in(m, 2) ? 1 : 1 + span(m, 2));
  size_t i;
  for (i = 0; i < size && at + i < m->size; ++i)
    m->data[at + i] = (uint8_t)(value >> 8 * ((i ^ flip) & (width - 1)));
}

/* Turns bytes into numbers of 16 bits, as registers and UTF-16 text are. */
static void widen(mutant* m, size_t at, size_t count) {
  const size_t big_endian = below(m, 2);
  count = least(least(count, m->size - at), m->plan->capacity - m->size);
  shift(m, at + count, 0, count);
  while (count--) {
    m->data[at + 2 * count + big_endian] = m->data[at + count];
    m->data[at + 2 * count + !big_endian] = 0;
  }
}

static void change_byte(mutant* m, size_t choice) {
  const size_t at = place(m, 0);
  if (choice < 5 || is_text(m)) {
    m->data[at] = any_byte(m);
  } else if (choice < 7) {
    m->data[at] = (uint8_t)(m->data[at] ^ 1U << below(m, 8));
  } else if (choice < 9) {
    const size_t step = span(m, 4);
    m->data[at] = (uint8_t)(choice == 7 ? m->data[at] + step : m->data[at] - step);
  } else if (choice < 11) {
    set_number(m, at);
  } else {
    const size_t known = m->plan->length_at;
    resize_field(m, known >= m->plan->fixed && known < m->size && one_in(m, 4) ? known : at);
  }
}

static void change(mutant* m) {
  const size_t choice = below(m, 29);
  size_t at, count, source;
  if (choice < 13 && m->size > m->plan->fixed) {
    change_byte(m, choice);
    return;
  }
  at = one_in(m, 6) ? m->size : place(m, 1);
  count = span(m, one_in(m, 16) ? 9 : 4);
  source = below(m, 4);
  if (choice < 19) { /* insert */
    splice(m, at, 0, source == ANY_BYTES && one_in(m, 2) ? 1 : count, source, at);
  } else if (choice < 22) { /* erase */
    at = at == m->size ? at - least(count, at - m->plan->fixed) : at;
    splice(m, at, count, 0, SAME_BYTE, at);
  } else if (choice < 24) { /* overwrite */
    splice(m, at, count, count, source, at);
  } else if (choice < 25) { /* replace by a piece of another size */
    splice(m, at, span(m, 3), count, DONOR_BYTES, at);
  } else if (choice < 26) { /* cross over */
    splice(m, at, m->size, m->plan->capacity + 1U, DONOR_BYTES, at);
  } else if (choice < 27) {
    if (one_in(m, 2)) at = m->plan->fixed, count = m->size;
    widen(m, at, count);
  } else { /* add another message, before or after */
    at = one_in(m, 3) ? m->plan->fixed : m->size;
    count = least(m->plan->donor_size, m->plan->capacity - m->size);
    shift(m, at, 0, count);
    while (count--) m->data[at + count] = m->plan->donor[count];
  }
}

size_t feeler_mutate(const feeler_mutation* mutation, uint8_t number, uint8_t* data, size_t size) {
  mutant m;
  size_t count;
  m.plan = mutation;
  m.data = data;
  m.size = size;
  m.random = (uint32_t)(mutation->seed + number * 0x632BE5ABUL);
  count = span(&m, mutation->style & FEELER_MUTATE_DEPTH);
  if (number & 7U) count += mutation->style >> FEELER_MUTATE_EXTRA_SHIFT;
  while (count--) change(&m);
  return m.size;
}

#endif
