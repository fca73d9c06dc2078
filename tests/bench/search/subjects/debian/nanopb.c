/* nanopb decodes a device's configuration. The field lists have the form that its generator writes. */
#include <pb_decode.h>
#include <string.h>

#include "feeler/shim.h"

typedef struct {
  uint32_t pin;
  bool has_gain;
  float gain;
  pb_size_t limits_count;
  int32_t limits[4];
} Channel;

typedef struct {
  char host[16];
  uint32_t address;
  bool has_secure, secure;
} Network;

typedef PB_BYTES_ARRAY_T(8) Key;

typedef struct {
  uint32_t version;
  bool has_name;
  char name[12];
  pb_size_t channels_count;
  Channel channels[3];
  bool has_key;
  Key key;
  bool has_epoch;
  int64_t epoch;
  bool has_scale;
  double scale;
  bool has_mac;
  pb_byte_t mac[6];
  pb_size_t which_uplink;
  union {
    Network network;
    uint16_t baud;
  } uplink;
} Config;

#define Channel_FIELDLIST(X, a)          \
  X(a, STATIC, REQUIRED, UINT32, pin, 1) \
  X(a, STATIC, OPTIONAL, FLOAT, gain, 2) \
  X(a, STATIC, REPEATED, SINT32, limits, 3)
#define Channel_CALLBACK NULL
#define Channel_DEFAULT NULL

#define Network_FIELDLIST(X, a)               \
  X(a, STATIC, REQUIRED, STRING, host, 1)     \
  X(a, STATIC, SINGULAR, FIXED32, address, 2) \
  X(a, STATIC, OPTIONAL, BOOL, secure, 3)
#define Network_CALLBACK NULL
#define Network_DEFAULT NULL

#define Config_FIELDLIST(X, a)                                        \
  X(a, STATIC, REQUIRED, UINT32, version, 1)                          \
  X(a, STATIC, OPTIONAL, STRING, name, 2)                             \
  X(a, STATIC, REPEATED, MESSAGE, channels, 3)                        \
  X(a, STATIC, OPTIONAL, BYTES, key, 4)                               \
  X(a, STATIC, OPTIONAL, INT64, epoch, 5)                             \
  X(a, STATIC, OPTIONAL, DOUBLE, scale, 6)                            \
  X(a, STATIC, OPTIONAL, FIXED_LENGTH_BYTES, mac, 7)                  \
  X(a, STATIC, ONEOF, MESSAGE, (uplink, network, uplink.network), 20) \
  X(a, STATIC, ONEOF, UINT32, (uplink, baud, uplink.baud), 21)
#define Config_CALLBACK NULL
#define Config_DEFAULT NULL
#define Config_channels_MSGTYPE Channel
#define Config_uplink_network_MSGTYPE Network

extern const pb_msgdesc_t Channel_msg, Network_msg, Config_msg;
PB_BIND(Channel, Channel, AUTO)
PB_BIND(Network, Network, AUTO)
PB_BIND(Config, Config, 2)

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  Config config;
  pb_istream_t stream = pb_istream_from_buffer(data, size);
  if (pb_decode(&stream, &Config_msg, &config)) return feeler_complete();
  const char* error = PB_GET_ERROR(&stream);
  const int open = strcmp(error, "end-of-stream") == 0 || strcmp(error, "parent stream too short") == 0 ||
                   strcmp(error, "missing required field") == 0;
  return feeler_with_reply(open ? feeler_incomplete() : feeler_incorrect(), error, strlen(error));
}
