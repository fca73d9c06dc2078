/* lwIP's PPP client, with PAP and CHAP, just after it has sent its first Configure-Request. A message is one
 * packet, from its protocol number on. The reply is the last packet that the client sends for it. */
#include <netif/ppp/ppp_opts.h>
/* After its options. */
#include <netif/ppp/ppp_impl.h>
#include <string.h>

#include "arena.h"
#include "feeler/shim.h"

enum { ADDRESS_AND_CONTROL = 2, HEADER_SIZE = 6 };

static struct netif interface;
static ppp_pcb* client;
static uint8_t reply[256];
static size_t reply_size;

static void start_link(ppp_pcb* pcb, void* user) { ppp_start(pcb); }
static void end_link(ppp_pcb* pcb, void* user) { ppp_link_end(pcb); }
static void note_status(ppp_pcb* pcb, int error, void* user) {}
static err_t send_data(ppp_pcb* pcb, void* user, struct pbuf* packet, u_short protocol) { return ERR_OK; }

static err_t send_control(ppp_pcb* pcb, void* user, struct pbuf* packet) {
  reply_size = pbuf_copy_partial(packet, reply, sizeof reply, ADDRESS_AND_CONTROL);
  pbuf_free(packet);
  return ERR_OK;
}

void feeler_reset(void) {
  static const struct link_callbacks link = {
      .connect = start_link, .disconnect = end_link, .write = send_control, .netif_output = send_data};
  arena_reset();
  client = ppp_new(&interface, &link, NULL, note_status, NULL);
  ppp_set_auth(client, PPPAUTHTYPE_ANY, "device", "password");
  ppp_connect(client, 0);
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  reply_size = 0;
  if (size < HEADER_SIZE || size < 2U + (data[4] << 8 | data[5])) return feeler_incomplete();
  const int is_early = (data[0] << 8 | data[1]) != PPP_LCP && client->lcp_fsm.state != PPP_FSM_OPENED;
  struct pbuf* packet = pbuf_alloc(PBUF_RAW, (u16_t)size, PBUF_RAM);
  if (!packet) return feeler_blocked();
  pbuf_take(packet, data, (u16_t)size);
  ppp_input(client, packet);
  if (is_early) return feeler_blocked();
  /* The reply's protocol and code. */
  return feeler_with_reply(feeler_complete(), reply, reply_size < 3 ? reply_size : 3);
}

size_t feeler_reply(uint8_t* bytes, size_t capacity) {
  const size_t size = reply_size < capacity ? reply_size : capacity;
  memcpy(bytes, reply, size);
  return size;
}
