/* http-parser, reading requests. An input is complete if it ends where a message does. */
#include <http_parser.h>

#include "feeler/shim.h"

static int take_begin(http_parser* parser) { return *(int*)parser->data = 0; }
static int take_complete(http_parser* parser) { return !(*(int*)parser->data = 1); }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static const http_parser_settings settings = {.on_message_begin = take_begin,
                                                .on_message_complete = take_complete};
  http_parser parser;
  int complete = 0;
  http_parser_init(&parser, HTTP_REQUEST);
  parser.data = &complete;
  const size_t good = http_parser_execute(&parser, &settings, (const char*)data, size);
  const feeler_verdict verdict = parser.http_errno != HPE_OK || good < size ? feeler_incorrect_at(good)
                                 : complete                                 ? feeler_complete()
                                                                            : feeler_incomplete();
  return feeler_with_detail(verdict, (uint16_t)parser.http_errno);
}
