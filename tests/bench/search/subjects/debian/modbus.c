/* A libmodbus server with 100 of each kind of register, from address 100. The input stands in for the
 * port. It speaks RTU, with a CRC, unless OVER_TCP is defined. */
#include <errno.h>
#include <modbus-private.h>
#include <string.h>
#include <time.h>

#include "feeler/shim.h"

enum { UNIT = 1, FIRST = 100, COUNT = 100, EXCEPTION = 0x80 };

static const uint8_t* unread;
static size_t unread_size;
static uint16_t answer;

/* The library waits before it answers a bad request. The build renames its nanosleep() to this. */
int skip_sleep(const struct timespec* time, struct timespec* left) { return 0; }

static int wait_for_bytes(modbus_t* server, fd_set* set, struct timeval* timeout, int size) {
  errno = ETIMEDOUT;
  return unread_size ? 1 : -1;
}

static ssize_t take_bytes(modbus_t* server, uint8_t* to, int wanted) {
  const size_t size = (size_t)wanted < unread_size ? (size_t)wanted : unread_size;
  memcpy(to, unread, size);
  unread += size;
  unread_size -= size;
  return (ssize_t)size;
}

static ssize_t note_reply(modbus_t* server, const uint8_t* reply, int size) {
  const uint8_t* function = reply + modbus_get_header_length(server);
  answer = function[0] & EXCEPTION ? EXCEPTION << 8 | function[1] : function[0];
  return size;
}

static int flush(modbus_t* server) { return 0; }

static modbus_t* new_server(void) {
  static modbus_backend_t port;
#ifdef OVER_TCP
  modbus_t* server = modbus_new_tcp(NULL, MODBUS_TCP_DEFAULT_PORT);
#else
  modbus_t* server = modbus_new_rtu("unopened", 115200, 'N', 8, 1);
#endif
  port = *server->backend;
  port.select = wait_for_bytes;
  port.recv = take_bytes;
  port.send = note_reply;
  port.flush = flush;
  server->backend = &port;
  modbus_set_socket(server, 0);
  modbus_set_slave(server, UNIT);
  return server;
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static modbus_t* server;
  static modbus_mapping_t* registers;
  uint8_t request[MODBUS_MAX_ADU_LENGTH];
  if (!server) {
    server = new_server();
    registers = modbus_mapping_new_start_address(FIRST, COUNT, FIRST, COUNT, FIRST, COUNT, FIRST, COUNT);
  }
  unread = data;
  unread_size = size;
  answer = 0;
  const int length = _modbus_receive_msg(server, request, MSG_INDICATION);
  if (length < 0 && errno == ETIMEDOUT) return feeler_incomplete();
  if (length <= 0) return feeler_with_detail(feeler_incorrect(), length < 0 ? (uint16_t)errno : 0);
  if (unread_size) return feeler_incorrect_at((size_t)length);
  modbus_reply(server, request, length, registers);
  return feeler_with_detail(answer >> 8 ? feeler_incorrect() : feeler_complete(), answer);
}
