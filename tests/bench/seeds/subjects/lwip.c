/* lwIP's MQTT client gets one TCP segment from its broker. The first functions stand in for TCP. */
#include <lwip/apps/mqtt.h>
#include <lwip/tcp.h>
#include <lwip/timeouts.h>

#include "subject.h"

static uint32_t digest;
static struct tcp_pcb connection;

struct tcp_pcb* tcp_new_ip_type(u8_t type) { return (void)type, &connection; }
void tcp_arg(struct tcp_pcb* pcb, void* arg) { pcb->callback_arg = arg; }
void tcp_recv(struct tcp_pcb* pcb, tcp_recv_fn recv) { pcb->recv = recv; }
void tcp_sent(struct tcp_pcb* pcb, tcp_sent_fn sent) { pcb->sent = sent; }
void tcp_err(struct tcp_pcb* pcb, tcp_err_fn err) { pcb->errf = err; }
void tcp_poll(struct tcp_pcb* pcb, tcp_poll_fn poll, u8_t interval) { (void)pcb, (void)poll, (void)interval; }
void tcp_recved(struct tcp_pcb* pcb, u16_t len) { (void)pcb, (void)len; }
void tcp_abort(struct tcp_pcb* pcb) { (void)pcb; }
err_t tcp_close(struct tcp_pcb* pcb) { return (void)pcb, ERR_OK; }
err_t tcp_output(struct tcp_pcb* pcb) { return (void)pcb, ERR_OK; }
void sys_timeout(u32_t msecs, sys_timeout_handler handler, void* arg) {
  (void)msecs, (void)handler, (void)arg;
}
void sys_untimeout(sys_timeout_handler handler, void* arg) { (void)handler, (void)arg; }

err_t tcp_bind(struct tcp_pcb* pcb, const ip_addr_t* ipaddr, u16_t port) {
  return (void)pcb, (void)ipaddr, (void)port, ERR_OK;
}

err_t tcp_connect(struct tcp_pcb* pcb, const ip_addr_t* ipaddr, u16_t port, tcp_connected_fn connected) {
  (void)ipaddr, (void)port;
  pcb->connected = connected;
  return ERR_OK;
}

err_t tcp_write(struct tcp_pcb* pcb, const void* dataptr, u16_t len, u8_t apiflags) {
  (void)pcb, (void)apiflags;
  add_bytes(&digest, dataptr, len);
  return ERR_OK;
}

static void on_result(void* sum, err_t result) { add_number(sum, result); }
static void on_data(void* sum, const u8_t* data, u16_t size, u8_t flags) {
  add_bytes(sum, data, size);
  add_number(sum, flags);
}
static void on_topic(void* sum, const char* topic, u32_t size) {
  add_text(sum, topic);
  add_number(sum, size);
}
static void on_connection(mqtt_client_t* client, void* sum, mqtt_connection_status_t status) {
  add_number(sum, status);
  if (status == MQTT_CONNECT_ACCEPTED) mqtt_subscribe(client, "sensors/#", 1, on_result, sum);
}

uint32_t subject(const uint8_t* data, size_t size) {
  static const struct mqtt_connect_client_info_t info = {.client_id = "device"};
  static const ip_addr_t broker;
  digest = 0;
  connection = (struct tcp_pcb){.snd_buf = TCP_SND_BUF};
  mqtt_client_t* client = mqtt_client_new();
  mqtt_client_connect(client, &broker, MQTT_PORT, on_connection, &digest, &info);
  mqtt_set_inpub_callback(client, on_topic, on_data, &digest);
  connection.connected(client, &connection, ERR_OK);
  connection.recv(client, &connection, pbuf_alloc_reference((void*)data, (u16_t)size, PBUF_REF), ERR_OK);
  mqtt_client_free(client);
  return digest;
}
