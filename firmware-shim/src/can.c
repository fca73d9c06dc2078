/* Joins the shim to ISO-TP. Freestanding C99. The shim's own CRC catches what the bus loses. */
#include "feeler/can.h"

#ifdef FEELER_SHIM_ENABLE

#include "feeler/wire.h"

void feeler_can_init(feeler_can* port, feeler_shim* shim, const feeler_isotp_config* config) {
  port->shim = shim;
  port->fill = port->in_frame = 0;
  feeler_isotp_init(&port->isotp, config);
}

void feeler_can_feed(feeler_can* port, const uint8_t* data, size_t size) {
  feeler_isotp_feed(&port->isotp, data, size);
  if (port->isotp.piece_size) feeler_shim_feed(port->shim, port->isotp.piece, port->isotp.piece_size);
}

int feeler_can_poll(feeler_can* port) {
  /* Only messages of several frames need the time. */
  const int sent = feeler_isotp_poll(&port->isotp, 0);
  return feeler_shim_poll(port->shim) || sent;
}

void feeler_can_write(void* user, const uint8_t* bytes, size_t size) {
  feeler_can* port = (feeler_can*)user;
  for (; size; --size, ++bytes) {
    port->out[port->fill++] = *bytes;
    if (*bytes == FEELER_END) port->in_frame = !port->in_frame;
    /* A finished frame leaves at once, since the next candidate may crash. */
    if (port->in_frame && port->fill < feeler_isotp_single_size(&port->isotp)) continue;
    feeler_isotp_send(&port->isotp, port->out, port->fill, 0);
    port->fill = 0;
  }
}

#endif
