/* YAJL's streaming JSON parser. An input is incomplete if it fails only on being told that it has ended. */
#include <yajl/yajl_parse.h>

#include "feeler/shim.h"

static int take_string(void* user, const unsigned char* text, size_t size) { return 1; }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static const yajl_callbacks callbacks = {.yajl_string = take_string, .yajl_map_key = take_string};
  yajl_handle parser = yajl_alloc(&callbacks, NULL, NULL);
  feeler_verdict verdict = feeler_complete();
  if (yajl_parse(parser, data, size) != yajl_status_ok) {
    const size_t taken = yajl_get_bytes_consumed(parser);
    verdict = feeler_incorrect_at(taken ? taken - 1 : 0);
  } else if (yajl_complete_parse(parser) != yajl_status_ok) {
    verdict = feeler_incomplete();
  }
  yajl_free(parser);
  return verdict;
}
