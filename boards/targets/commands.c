#include "boards/targets/commands.h"

enum { NAME_FIELD = 8, NAME_LIMIT = 16, RAMP_DIGITS = 3, FULL_POWER = 100 };

typedef struct {
  const uint8_t* line;
  size_t size, at;
  size_t furthest; /* the most bytes that any attempt has matched */
} reader;

/* Volatile stands in for the hardware that a real device would drive. */
static volatile struct {
  uint8_t led, power, sent, sample;
  uint8_t (*read_sensor)(void);
} device;

/* ---- Actions ---- */

static uint8_t read_thermometer(void) { return 21; }

void commands_init(void) { device.read_sensor = read_thermometer; }

/* Planted bug: the parser admits NAME_LIMIT letters, and a second block overruns the field. */
__attribute__((noinline)) static void announce_name(const uint8_t* name, size_t size) {
  volatile struct {
    uint8_t name[NAME_FIELD];
    const char* model;
    uint8_t reserved[8];
  } packet;
  volatile uint8_t* to = (volatile uint8_t*)&packet;
  packet.model = "thermostat";
  for (size_t i = 0; i < size || i % NAME_FIELD != 0; ++i) to[i] = i < size ? name[i] : '.';
  device.sent = (uint8_t)packet.model[0];
}

/* Planted bug: a step of 0 never gets there. */
__attribute__((noinline)) static void ramp_up(unsigned step) {
  for (unsigned power = 0; power < FULL_POWER; power += step) device.power = (uint8_t)power;
}

/* Planted bug: CLOSE leaves no driver to call. */
__attribute__((noinline)) static void take_sample(void) { device.sample = device.read_sensor(); }

/* ---- Parsing ---- */

static void advance(reader* in, size_t count) {
  in->at += count;
  if (in->at > in->furthest) in->furthest = in->at;
}

static int take_text(reader* in, const char* text) {
  size_t count = 0;
  while (text[count] && in->at + count < in->size && in->line[in->at + count] == (uint8_t)text[count])
    ++count;
  advance(in, count);
  if (text[count]) in->at -= count;
  return !text[count];
}

/* Takes up to `limit` bytes from `low` to `high`, and returns how many. */
static size_t take_range(reader* in, uint8_t low, uint8_t high, size_t limit) {
  size_t count = 0;
  for (; count < limit && in->at < in->size && in->line[in->at] >= low && in->line[in->at] <= high; ++count) {
    advance(in, 1);
  }
  return count;
}

static int take_end(reader* in) { return take_text(in, "\n") && in->at == in->size; }

static int run_led(reader* in) {
  const int on = take_text(in, "ON");
  if (!(on || take_text(in, "OFF")) || !take_end(in)) return 0;
  device.led = (uint8_t)on;
  return 1;
}

static int run_name(reader* in) {
  const uint8_t* name = in->line + in->at;
  const size_t size = take_range(in, 'a', 'z', NAME_LIMIT);
  if (!size || !take_end(in)) return 0;
  announce_name(name, size);
  return 1;
}

static int run_ramp(reader* in) {
  const uint8_t* digit = in->line + in->at;
  size_t digits = take_range(in, '0', '9', RAMP_DIGITS);
  unsigned step = 0;
  if (!digits || !take_end(in)) return 0;
  while (digits--) step = step * 10 + (*digit++ - '0');
  ramp_up(step);
  return 1;
}

static int run_sensor(reader* in) {
  const int open = take_text(in, "OPEN");
  const int close = !open && take_text(in, "CLOSE");
  if (!(open || close || take_text(in, "READ")) || !take_end(in)) return 0;
  if (open || close) {
    device.read_sensor = open ? read_thermometer : 0;
  } else {
    take_sample();
  }
  return 1;
}

static int run_line(reader* in) {
  if (take_text(in, "PING")) return take_end(in);
  if (take_text(in, "LED ")) return run_led(in);
  if (take_text(in, "NAME ")) return run_name(in);
  if (take_text(in, "RAMP ")) return run_ramp(in);
  return run_sensor(in);
}

command_status commands_run(const uint8_t* line, size_t size, size_t* good) {
  reader in;
  in.line = line;
  in.size = size;
  in.at = in.furthest = 0;
  const int done = run_line(&in);
  *good = in.furthest;
  if (done) return COMMAND_DONE;
  return in.furthest == size ? COMMAND_NEEDS_MORE : COMMAND_REJECTED;
}
