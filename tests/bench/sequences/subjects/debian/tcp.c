/* An echo server on lwIP's TCP, whose first sequence number is 0. A message is one segment after its ports;
 * the adapter adds those and the IP header, and checksums are not checked. A reset in reply is "incorrect".
 */
#include <lwip/ip4.h>
#include <lwip/priv/tcp_priv.h>
#include <string.h>

#include "arena.h"
#include "feeler/shim.h"

enum { IP_AND_PORTS = 24, HEADER_SIZE = 16, FLAGS_AT = 9, ECHO_PORT = 7 };

static struct netif interface;
static uint8_t reply[256];
static size_t reply_size;

static err_t send_packet(struct netif* from, struct pbuf* packet, const ip4_addr_t* to) {
  reply_size = pbuf_copy_partial(packet, reply, sizeof reply, IP_AND_PORTS);
  return ERR_OK;
}

static err_t start_interface(struct netif* started) {
  started->output = send_packet;
  started->mtu = 1500;
  started->flags = NETIF_FLAG_UP | NETIF_FLAG_LINK_UP;
  return ERR_OK;
}

static err_t echo(void* user, struct tcp_pcb* pcb, struct pbuf* data, err_t error) {
  if (!data) return tcp_close(pcb);
  if (tcp_write(pcb, data->payload, data->len, TCP_WRITE_FLAG_COPY) != ERR_OK) return ERR_MEM;
  tcp_recved(pcb, data->tot_len);
  pbuf_free(data);
  return ERR_OK;
}

static err_t accept_client(void* user, struct tcp_pcb* pcb, err_t error) {
  if (pcb) tcp_recv(pcb, echo);
  return error;
}

void feeler_reset(void) {
  const ip4_addr_t address = {PP_HTONL(0x0A000001)}, mask = {PP_HTONL(0xFF000000)};
  arena_reset();
  tcp_bound_pcbs = tcp_active_pcbs = tcp_tw_pcbs = tcp_listen_pcbs.pcbs = NULL;
  netif_add(&interface, &address, &mask, NULL, NULL, start_interface, ip4_input);
  struct tcp_pcb* pcb = tcp_new();
  tcp_bind(pcb, IP_ANY_TYPE, ECHO_PORT);
  tcp_accept(tcp_listen(pcb), accept_client);
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  const size_t total = IP_AND_PORTS + size;
  const uint8_t front[IP_AND_PORTS] = {0x45, 0, total >> 8, total,    0, 0, 0,  0, 64, IP_PROTO_TCP,
                                       0,    0, 10,         0,        0, 2, 10, 0, 0,  1,
                                       0x80, 0, 0,          ECHO_PORT};
  reply_size = 0;
  if (size < HEADER_SIZE) return feeler_incomplete();
  struct pbuf* packet = pbuf_alloc(PBUF_RAW, (u16_t)total, PBUF_RAM);
  if (!packet) return feeler_blocked();
  memcpy(packet->payload, front, sizeof front);
  memcpy((uint8_t*)packet->payload + sizeof front, data, size);
  ip4_input(packet, &interface);
  const uint8_t flags = reply_size > FLAGS_AT ? reply[FLAGS_AT] : 0;
  return feeler_with_detail(flags & TCP_RST ? feeler_incorrect() : feeler_complete(), flags);
}

size_t feeler_reply(uint8_t* bytes, size_t capacity) {
  const size_t size = reply_size < capacity ? reply_size : capacity;
  memcpy(bytes, reply, size);
  return size;
}
