#include <http_parser.h>

#include "subject.h"

static int on_data(http_parser* parser, const char* data, size_t size) {
  add_bytes(parser->data, data, size);
  return 0;
}

static int on_event(http_parser* parser) {
  add_number(parser->data, parser->method + parser->status_code + http_should_keep_alive(parser));
  return 0;
}

uint32_t subject(const uint8_t* data, size_t size) {
  static const http_parser_settings settings = {.on_url = on_data,
                                                .on_status = on_data,
                                                .on_header_field = on_data,
                                                .on_header_value = on_data,
                                                .on_body = on_data,
                                                .on_headers_complete = on_event,
                                                .on_message_complete = on_event};
  uint32_t digest = 0;
  http_parser parser = {.data = &digest};
  http_parser_init(&parser, HTTP_BOTH);
  add_number(&digest, (long)http_parser_execute(&parser, &settings, (const char*)data, size));
  add_number(&digest, parser.http_errno);
  return digest;
}
