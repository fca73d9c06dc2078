/* libcoap parses one datagram and walks its options, as a server does before it finds the resource. */
#include <coap3/coap_internal.h>

#include "feeler/shim.h"

enum { HEADER_SIZE = 4, LONGEST = 256 };

static volatile unsigned sink;

coap_log_t coap_get_log_level(void) { return LOG_EMERG; }
void coap_log_impl(coap_log_t level, const char* format, ...) {}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size < HEADER_SIZE) return feeler_incomplete();
  coap_pdu_t* pdu = coap_pdu_init(0, 0, 0, LONGEST);
  const int parsed = coap_pdu_parse(COAP_PROTO_UDP, data, size, pdu);
  coap_opt_iterator_t options;
  if (parsed && coap_option_iterator_init(pdu, &options, COAP_OPT_ALL)) {
    for (const coap_opt_t* option; (option = coap_option_next(&options));)
      sink = coap_decode_var_bytes(coap_opt_value(option), coap_opt_length(option));
  }
  coap_delete_pdu(pdu);
  return parsed ? feeler_complete() : feeler_incorrect();
}
