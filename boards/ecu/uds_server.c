#include "boards/ecu/uds_server.h"

enum { DEFAULT_SESSION = 1, PROGRAMMING_SESSION = 2, EXTENDED_SESSION = 3 };
enum { SUPPRESS_BIT = 0x80, POSITIVE = 0x40, NEGATIVE = 0x7F };
enum {
  ACCEPTED = 0,
  NO_SERVICE = 0x11,
  NO_SUB_FUNCTION = 0x12,
  WRONG_LENGTH = 0x13,
  REPLY_TOO_LONG = 0x14,
  WRONG_CONDITIONS = 0x22,
  SEQUENCE_ERROR = 0x24,
  OUT_OF_RANGE = 0x31,
  SECURITY_DENIED = 0x33,
  INVALID_KEY = 0x35,
  TOO_MANY_ATTEMPTS = 0x36,
  NOT_ERASED = 0x70,
  TRANSFER_SUSPENDED = 0x71,
  WRONG_BLOCK = 0x73,
  PENDING = 0x78,
  SUB_FUNCTION_NOT_IN_SESSION = 0x7E,
  SERVICE_NOT_IN_SESSION = 0x7F
};
enum { ANY_SESSION, NOT_BY_DEFAULT, LOCKED, PROGRAMMING };
enum { MOST_WRONG_KEYS = 3, ERASE_ROUTINE = 0xFF00, DOWNLOAD = 0x34 };
enum { NONE = -1, MOST_IDENTIFIERS = 16, FAULT_MEMORIES = 2, STATUS_BITS = 0x2F, CALIBRATION_SIZE = 0x400 };

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Adds to the positive reply, and returns a response code. */
typedef uint8_t handler(uds_server* server, const uint8_t* request, size_t size);

static const struct {
  uint8_t code[3], status;
} trouble_codes[] = {{{0x01, 0x03, 0x00}, 0x09}, {{0xC1, 0x00, 0x87}, 0x28}};

static const struct {
  uint16_t id;
  uint8_t access;
  const char* text;
} identifiers[] = {
    {0x0104, ANY_SESSION, "\x0C\x80"},
    {0x2A51, NOT_BY_DEFAULT, "idle=780"},
    {0xF186, ANY_SESSION, ""},
    {0xF18C, ANY_SESSION, "SN0042"},
    {0xF190, ANY_SESSION, "FEELER0EXAMPLE017"},
    {0xF195, ANY_SESSION, "1.4.0"},
    {0xFD10, LOCKED, "secret"},
};

static void put(uds_server* server, unsigned byte) {
  if (server->reply_size < UDS_MAX_MESSAGE) server->reply[server->reply_size] = (uint8_t)byte;
  ++server->reply_size;
}

static void put_all(uds_server* server, const uint8_t* bytes, size_t size) {
  while (size--) put(server, *bytes++);
}

static void refuse(uds_server* server, uint8_t service, uint8_t code) {
  const uint8_t reply[] = {NEGATIVE, service, code};
  server->send(server->user, reply, sizeof reply);
}

static uint32_t number(const uint8_t* bytes, size_t size) {
  uint32_t value = 0;
  while (size--) value = value << 8 | *bytes++;
  return value;
}

static void put_number(uds_server* server, uint32_t value, unsigned size) {
  while (size--) put(server, value >> 8 * size);
}

static void lock(uds_server* server) {
  server->has_seed = server->unlocked = server->erased = server->transfer = 0;
}

/* NOLINTBEGIN(misc-unused-parameters): every handler has the same ones */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static uint8_t acknowledge(uds_server* server, const uint8_t* request, size_t size) { return ACCEPTED; }

static uint8_t modify(uds_server* server, const uint8_t* request, size_t size) {
  server->modified = 1;
  if (request[0] == 0x2E) put_all(server, request + 1, 2);
  if (request[0] == 0x31) put_all(server, request + 2, 2);
  return ACCEPTED;
}

static uint8_t change_session(uds_server* server, const uint8_t* request, size_t size) {
  static const uint8_t timing[] = {0x00, 0x32, 0x01, 0xF4}; /* P2 50 ms, P2* 5 s */
  const uint8_t session = request[1] & ~SUPPRESS_BIT;
  server->session = session == DEFAULT_SESSION ? 0 : session;
  lock(server);
  if (session == PROGRAMMING_SESSION) server->modified = 1;
  put_all(server, timing, sizeof timing);
  return ACCEPTED;
}

static uint8_t reset(uds_server* server, const uint8_t* request, size_t size) {
  server->wants_reset = 1;
  return ACCEPTED;
}

static uint8_t count_dtcs(uds_server* server, const uint8_t* request, size_t size) {
  unsigned count = 0;
  for (size_t i = 0; i < COUNT(trouble_codes); ++i) count += (trouble_codes[i].status & request[2]) != 0;
  const uint8_t reply[] = {STATUS_BITS, 1, 0, (uint8_t)count};
  put_all(server, reply, sizeof reply);
  return ACCEPTED;
}

static uint8_t list_dtcs(uds_server* server, const uint8_t* request, size_t size) {
  put(server, STATUS_BITS);
  for (size_t i = 0; i < COUNT(trouble_codes); ++i) {
    if (size > 2 && !(trouble_codes[i].status & request[2])) continue;
    put_all(server, trouble_codes[i].code, 3);
    put(server, trouble_codes[i].status);
  }
  return ACCEPTED;
}

static uint8_t read_dtc_record(uds_server* server, const uint8_t* request, size_t size) {
  for (size_t i = 0; i < COUNT(trouble_codes); ++i) {
    if (number(trouble_codes[i].code, 3) != number(request + 2, 3)) continue;
    if (request[5] != 1 && request[5] != 0xFF) break;
    put_all(server, trouble_codes[i].code, 3);
    put(server, trouble_codes[i].status);
    return ACCEPTED;
  }
  return OUT_OF_RANGE;
}

static uint8_t list_user_dtcs(uds_server* server, const uint8_t* request, size_t size) {
  /* The planted bug: the selection is signed, and only its upper bound is checked. */
  const int8_t selection = (int8_t)request[3];
  if (selection >= FAULT_MEMORIES) return OUT_OF_RANGE;
  const uint32_t memory = UDS_FAULT_MEMORY + (uint32_t)(selection * (int32_t)UDS_FAULT_MEMORY_SIZE);
  put(server, request[3]);
  put(server, STATUS_BITS | (server->peek(server->user, memory) & request[2]));
  return ACCEPTED;
}

static uint8_t read_identifiers(uds_server* server, const uint8_t* request, size_t size) {
  if (size % 2 == 0 || size > 1 + 2 * MOST_IDENTIFIERS) return WRONG_LENGTH;
  for (size_t at = 1; at < size; at += 2) {
    for (size_t i = 0; i < COUNT(identifiers); ++i) {
      if (identifiers[i].id != number(request + at, 2)) continue;
      if (identifiers[i].access != ANY_SESSION && !server->session) continue;
      if (identifiers[i].access == LOCKED && !server->unlocked) return SECURITY_DENIED;
      put_all(server, request + at, 2);
      for (const char* c = identifiers[i].text; *c; ++c) put(server, (uint8_t)*c);
      if (identifiers[i].id == 0xF186) put(server, server->session ? server->session : DEFAULT_SESSION);
    }
  }
  return server->reply_size > 1 ? ACCEPTED : OUT_OF_RANGE;
}

static uint8_t read_calibration(uds_server* server, const uint8_t* request, size_t size) {
  if (request[1] != 0x12 && request[1] != 0x24) return OUT_OF_RANGE;
  const size_t address_size = request[1] & 15, length_size = request[1] >> 4;
  if (size != 2 + address_size + length_size) return WRONG_LENGTH;
  const uint32_t address = number(request + 2, address_size);
  const uint32_t length = number(request + 2 + address_size, length_size);
  if (length == 0 || length > 64 || address > CALIBRATION_SIZE - length) return OUT_OF_RANGE;
  refuse(server, request[0], PENDING);
  for (uint32_t i = 0; i < length; ++i) put(server, (address + i) * 7);
  return ACCEPTED;
}

static uint8_t give_seed(uds_server* server, const uint8_t* request, size_t size) {
  if (server->wrong_keys >= MOST_WRONG_KEYS) return TOO_MANY_ATTEMPTS;
  server->seed = (server->seed * 1664525U + server->last_request_ms * 2654435761U) | 1U;
  server->has_seed = !server->unlocked;
  put_number(server, server->unlocked ? 0 : server->seed, 4);
  return ACCEPTED;
}

static uint8_t check_key(uds_server* server, const uint8_t* request, size_t size) {
  if (!server->has_seed) return SEQUENCE_ERROR;
  server->has_seed = 0;
  server->unlocked = number(request + 2, 4) == (server->seed ^ UDS_KEY_MASK);
  server->wrong_keys += !server->unlocked;
  return server->unlocked ? ACCEPTED : INVALID_KEY;
}

static uint8_t start_routine(uds_server* server, const uint8_t* request, size_t size) {
  if (number(request + 2, 2) == ERASE_ROUTINE) {
    if (server->session != PROGRAMMING_SESSION) return OUT_OF_RANGE;
    if (!server->unlocked) return SECURITY_DENIED;
    refuse(server, request[0], PENDING);
    ++server->erases;
    server->erased = 1;
    server->transfer = 0;
  }
  return modify(server, request, size);
}

static uint8_t start_transfer(uds_server* server, const uint8_t* request, size_t size) {
  const size_t address_size = request[2] & 15, length_size = request[2] >> 4;
  if (address_size - 1 > 3 || length_size - 1 > 3) return OUT_OF_RANGE;
  if (size != 3 + address_size + length_size) return WRONG_LENGTH;
  if (server->transfer) return WRONG_CONDITIONS;
  if (!server->unlocked) return SECURITY_DENIED;
  const uint32_t offset = number(request + 3, address_size) - UDS_FLASH_START;
  const uint32_t length = number(request + 3 + address_size, length_size);
  if (request[1] != 0 || offset >= UDS_FLASH_SIZE || length - 1 >= UDS_FLASH_SIZE - offset)
    return OUT_OF_RANGE;
  if (request[0] == DOWNLOAD && !server->erased) return NOT_ERASED;
  server->transfer = request[0];
  server->transfer_left = length;
  server->next_block = 1;
  put(server, 0x20);
  put_number(server, 2 + UDS_FLASH_PAGE, 2);
  return ACCEPTED;
}

static uint8_t transfer_block(uds_server* server, const uint8_t* request, size_t size) {
  if (!server->transfer) return SEQUENCE_ERROR;
  const int downloads = server->transfer == DOWNLOAD;
  const size_t page = server->transfer_left < UDS_FLASH_PAGE ? server->transfer_left : UDS_FLASH_PAGE;
  const size_t length = downloads ? size - 2 : page;
  /* A planted bug: the announced maximum counts the two bytes before the data, and this check does not. */
  if (downloads ? length == 0 || length > 2 + UDS_FLASH_PAGE : size != 2) return WRONG_LENGTH;
  if (request[1] != server->next_block) return WRONG_BLOCK;
  if (length == 0 || length > server->transfer_left) return TRANSFER_SUSPENDED;
  /* The page buffer is filled downwards, and lies at the start of RAM. */
  server->peek(server->user, UDS_RAM_START + UDS_FLASH_PAGE - (uint32_t)length);
  server->transfer_left -= (uint32_t)length;
  put(server, server->next_block++);
  for (size_t i = 0; !downloads && i < length; ++i) put(server, 0xFF);
  return ACCEPTED;
}

static uint8_t end_transfer(uds_server* server, const uint8_t* request, size_t size) {
  if (!server->transfer || server->transfer_left) return SEQUENCE_ERROR;
  server->transfer = server->erased = 0;
  return ACCEPTED;
}

/* NOLINTEND(misc-unused-parameters) */

static const struct {
  uint8_t id, access, least_size;
} services[] = {
    {0x10, ANY_SESSION, 2},    {0x11, ANY_SESSION, 2},    {0x14, ANY_SESSION, 4},
    {0x19, ANY_SESSION, 2},    {0x22, ANY_SESSION, 3},    {0x23, NOT_BY_DEFAULT, 4},
    {0x27, NOT_BY_DEFAULT, 2}, {0x2E, NOT_BY_DEFAULT, 4}, {0x31, NOT_BY_DEFAULT, 4},
    {0x34, PROGRAMMING, 5},    {0x35, PROGRAMMING, 5},    {0x36, PROGRAMMING, 2},
    {0x37, PROGRAMMING, 1},    {0x3E, ANY_SESSION, 2},
};

typedef struct {
  uint8_t service;
  int16_t sub_function;
  uint8_t access;
  int16_t size;
  handler* run;
} operation;

static const operation operations[] = {
    {0x10, 0x01, ANY_SESSION, 2, change_session},
    {0x10, 0x02, NOT_BY_DEFAULT, 2, change_session},
    {0x10, 0x03, ANY_SESSION, 2, change_session},
    {0x11, 0x01, ANY_SESSION, 2, reset},
    {0x14, NONE, ANY_SESSION, 4, modify},
    {0x19, 0x01, ANY_SESSION, 3, count_dtcs},
    {0x19, 0x02, ANY_SESSION, 3, list_dtcs},
    {0x19, 0x04, ANY_SESSION, 6, read_dtc_record},
    {0x19, 0x06, NOT_BY_DEFAULT, 6, read_dtc_record},
    {0x19, 0x0A, ANY_SESSION, 2, list_dtcs},
    {0x19, 0x17, NOT_BY_DEFAULT, 4, list_user_dtcs},
    {0x22, NONE, ANY_SESSION, NONE, read_identifiers},
    {0x23, NONE, ANY_SESSION, NONE, read_calibration},
    {0x27, 0x01, ANY_SESSION, 2, give_seed},
    {0x27, 0x02, ANY_SESSION, 6, check_key},
    {0x2E, NONE, ANY_SESSION, NONE, modify},
    {0x31, 0x01, ANY_SESSION, NONE, start_routine},
    {0x34, NONE, ANY_SESSION, NONE, start_transfer},
    {0x35, NONE, ANY_SESSION, NONE, start_transfer},
    {0x36, NONE, ANY_SESSION, NONE, transfer_block},
    {0x37, NONE, ANY_SESSION, 1, end_transfer},
    {0x3E, 0x00, ANY_SESSION, 2, acknowledge},
};

static uint8_t check_service(const uds_server* server, uint8_t id, size_t size) {
  for (size_t i = 0; i < COUNT(services); ++i) {
    if (services[i].id != id) continue;
    if (services[i].access != ANY_SESSION && !server->session) return SERVICE_NOT_IN_SESSION;
    if (services[i].access == PROGRAMMING && server->session != PROGRAMMING_SESSION)
      return SERVICE_NOT_IN_SESSION;
    return size < services[i].least_size ? WRONG_LENGTH : ACCEPTED;
  }
  return NO_SERVICE;
}

static uint8_t run(uds_server* server, const uint8_t* request, size_t size, int* suppressed) {
  const uint8_t code = check_service(server, request[0], size);
  if (code != ACCEPTED) return code;
  for (const operation* op = operations; op < operations + COUNT(operations); ++op) {
    const int has_sub_function = op->sub_function != NONE;
    if (op->service != request[0]) continue;
    if (has_sub_function && op->sub_function != (request[1] & ~SUPPRESS_BIT)) continue;
    if (op->access != ANY_SESSION && !server->session) return SUB_FUNCTION_NOT_IN_SESSION;
    if (op->size != NONE && size != (size_t)op->size) return WRONG_LENGTH;
    *suppressed = has_sub_function && request[1] & SUPPRESS_BIT;
    server->reply_size = 0;
    put(server, request[0] + POSITIVE);
    if (has_sub_function) put(server, (unsigned)op->sub_function);
    return op->run(server, request, size);
  }
  return NO_SUB_FUNCTION;
}

void uds_handle(uds_server* server, const uint8_t* request, size_t size, uint32_t now_ms) {
  if (now_ms - server->last_request_ms > UDS_SESSION_TIMEOUT_MS) {
    server->session = 0;
    lock(server);
  }
  server->last_request_ms = now_ms;

  int suppressed = 0;
  uint8_t code = run(server, request, size, &suppressed);
  if (code == ACCEPTED && server->reply_size > UDS_MAX_MESSAGE) code = REPLY_TOO_LONG;
  if (code != ACCEPTED) {
    refuse(server, request[0], code);
  } else if (!suppressed) {
    server->send(server->user, server->reply, server->reply_size);
  }
}

void uds_count_frame(uds_server* server, const uint8_t* data, size_t size) {
  enum { SINGLE_FRAME, FIRST_FRAME, CONSECUTIVE_FRAME, FIRST_PAYLOAD = 6, CONSECUTIVE_PAYLOAD = 7 };
  if (size < 2) return;
  if (data[0] >> 4 == SINGLE_FRAME) server->message_left = 0;
  if (data[0] >> 4 == FIRST_FRAME) {
    const uint32_t length = number(data, 2) & 0xFFF;
    /* A planted bug: a first frame may announce less than it carries itself. */
    server->message_left = length == 0 || length > UDS_MAX_MESSAGE ? 0 : length - FIRST_PAYLOAD;
  }
  if (data[0] >> 4 == CONSECUTIVE_FRAME && server->message_left) {
    server->peek(server->user, UDS_RAM_START + server->message_left);
    server->message_left -=
        server->message_left < CONSECUTIVE_PAYLOAD ? server->message_left : CONSECUTIVE_PAYLOAD;
  }
}
