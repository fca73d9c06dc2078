/* The numbers of the wire protocol, shared by the shim and the host. docs/protocol.md explains them. */
#ifndef FEELER_WIRE_H
#define FEELER_WIRE_H

enum { FEELER_WIRE_VERSION = 1 };

/* Framing. */
enum { FEELER_END = 0xC0, FEELER_ESC = 0xDB, FEELER_ESC_END = 0xDC, FEELER_ESC_ESC = 0xDD };

/* A frame's first byte. */
enum {
  FEELER_HELLO = 0x01,
  FEELER_OPEN = 0x02,
  FEELER_RUN = 0x40, /* plus FEELER_RUN_* */
  FEELER_FROM_SHIM = 0x80,
  FEELER_GREETING = 0x81,
  FEELER_REFUSAL = 0x82,
  FEELER_RESULTS = 0x83
};

enum {
  FEELER_RUN_OFFSETS = 0x01,
  FEELER_RUN_DETAILS = 0x02,
  FEELER_RUN_CYCLES = 0x04,
  FEELER_RUN_TAIL = 0x08,
  FEELER_RUN_RAW = 0x10,  /* skip fix_up */
  FEELER_RUN_FETCH = 0x20 /* send the fixed bytes back, and do not run them */
};

/* How a request lists its candidates. It shares a number with the count of added bytes. */
enum { FEELER_LIST_BYTES, FEELER_LIST_RANGES, FEELER_LIST_STRINGS, FEELER_LIST_ASSISTED };

/* The first byte of an assisted list's header. */
enum {
  FEELER_ASSIST_LIST = 0x03, /* the kind of the list that follows the header */
  FEELER_ASSIST_FILTER = 0x04,
  FEELER_ASSIST_MUTATE = 0x08,
  FEELER_ASSIST_LENGTH = 0x10,
  FEELER_ASSIST_CHECKSUM = 0x20,
  FEELER_ASSIST_FILL = 0x40,
  FEELER_ASSIST_SMOOTH = 0x80
};
/* The byte after those flags. */
enum { FEELER_ASSIST_PRECISION = 0x1F, FEELER_ASSIST_QUIET = 0x80 };

/* The layout byte of a length or a checksum in that header, and the methods of a checksum. */
enum {
  FEELER_FIELD_SIZE = 0x03, /* its bytes, minus one */
  FEELER_FIELD_BIG_ENDIAN = 0x04,
  FEELER_FIELD_HEX = 0x08,
  FEELER_FIELD_METHOD_SHIFT = 4
};
enum { FEELER_CRC, FEELER_REFLECTED_CRC, FEELER_SUM, FEELER_XOR, FEELER_FLETCHER };

/* A result byte: the verdict's kind, a flag, and the length of the run minus one. */
enum { FEELER_RESULT_KIND_SHIFT = 6, FEELER_RESULT_EXTRAS = 0x20, FEELER_RESULT_RUN = 0x1F };

/* Filtered results: a byte below the tag holds the verdicts of a group, as digits in base 3. */
enum { FEELER_GROUP_SIZE = 5, FEELER_NEWS_TAG = 243 };

/* The greeting's flags. */
enum {
  FEELER_BOOTED = 0x01,
  FEELER_CAN_RESET = 0x02,
  FEELER_CAN_FIX_UP = 0x04,
  FEELER_CAN_COUNT_CYCLES = 0x08,
  FEELER_HAS_RECORD = 0x10,
  FEELER_OVERRAN = 0x20, /* the target wrote past its input; there was no real boot */
  FEELER_STATEFUL = 0x40,
  FEELER_CAN_ASSIST = 0x80
};

/* To a stateful shim, a held input that starts with the mark is a case: these operations, up to one of the
 * last three, and then the last message. */
#define FEELER_CASE_MARK "\xF5\xCA\x5E\x01"
enum {
  FEELER_CASE_MARK_SIZE = 4,
  FEELER_CASE_LONG_STEP = 0xF0, /* a lower number is the size of a short step */
  FEELER_CASE_TAKE = 0xF1,
  FEELER_CASE_PUT = 0xF2,
  FEELER_CASE_CONTINUE = 0xF3,
  FEELER_CASE_DESCRIBE = 0xFD,
  FEELER_CASE_LAST_WITH_REPLY = 0xFE,
  FEELER_CASE_LAST = 0xFF
};
#define FEELER_CASE_FROM_END 0x8000U /* in the position of a PUT */

/* The first byte of the answer to FEELER_CASE_DESCRIBE. */
enum { FEELER_CAN_REPLY = 0x01, FEELER_CAN_RESTORE = 0x02 };

/* The third byte of a record's place. */
enum { FEELER_PLACE_NONE, FEELER_PLACE_RUNNING, FEELER_PLACE_RETURNED };

#endif
