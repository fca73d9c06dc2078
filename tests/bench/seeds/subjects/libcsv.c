#include <csv.h>

#include "subject.h"

static void on_field(void* field, size_t size, void* digest) { add_bytes(digest, field, size); }
static void on_row(int end, void* digest) { add_number(digest, end); }

uint32_t subject(const uint8_t* data, size_t size) {
  struct csv_parser parser;
  uint32_t digest = 0;
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  add_number(&digest, (long)csv_parse(&parser, data, size, on_field, on_row, &digest));
  add_number(&digest, csv_fini(&parser, on_field, on_row, &digest));
  csv_free(&parser);
  return digest;
}
