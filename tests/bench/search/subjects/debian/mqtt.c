/* lwIP's MQTT client, once it is connected and has subscribed. The input is one TCP segment from the
 * broker. The parser is static, so its source is included. */
#include "apps/mqtt/mqtt.c"
#include "feeler/shim.h"

err_t tcp_write(struct tcp_pcb* pcb, const void* data, u16_t size, u8_t flags) { return ERR_OK; }
err_t tcp_output(struct tcp_pcb* pcb) { return ERR_OK; }

static void take_topic(void* user, const char* topic, u32_t size) {}
static void take_data(void* user, const u8_t* data, u16_t size, u8_t flags) {}
static void take_result(void* user, err_t result) {}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static struct tcp_pcb connection = {.snd_buf = TCP_SND_BUF};
  static mqtt_client_t client;
  struct pbuf segment = {.payload = (void*)data, .tot_len = (u16_t)size, .len = (u16_t)size};
  memset(&client, 0, sizeof client);
  mqtt_init_requests(client.req_list, LWIP_ARRAYSIZE(client.req_list));
  client.conn = &connection;
  client.conn_state = MQTT_CONNECTED;
  mqtt_set_inpub_callback(&client, take_topic, take_data, NULL);
  mqtt_subscribe(&client, "sensors/#", 1, take_result, NULL);

  if (mqtt_parse_incoming(&client, &segment) != MQTT_CONNECT_ACCEPTED) return feeler_incorrect();
  return size > 0 && client.msg_idx == 0 ? feeler_complete() : feeler_incomplete();
}
