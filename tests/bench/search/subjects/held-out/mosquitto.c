/* Mosquitto reads MQTT 5 properties. The input is the packet's first byte, then its list of properties. */
#include <config.h>
/* After its configuration. */
#include <mosquitto_internal.h>
#include <property_mosq.h>

#include "feeler/shim.h"

int log__printf(struct mosquitto* client, unsigned level, const char* format, ...) { return 0; }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size < 2) return feeler_incomplete();
  struct mosquitto__packet packet = {.payload = (uint8_t*)data + 1, .remaining_length = (uint32_t)size - 1};
  mosquitto_property* properties = NULL;
  const int error = property__read_all(data[0] & 0xF0, &packet, &properties);
  mosquitto_property_free_all(&properties);
  if (error) return feeler_with_detail(feeler_incorrect(), (uint16_t)error);
  return packet.pos < packet.remaining_length ? feeler_incorrect_at(1 + packet.pos) : feeler_complete();
}
