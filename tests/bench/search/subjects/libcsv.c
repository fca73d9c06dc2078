/* libcsv in strict mode. */
#include <csv.h>

#include "feeler/shim.h"

static void take_field(void* field, size_t size, void* user) { (void)field, (void)size, (void)user; }
static void take_row(int end, void* user) { (void)end, (void)user; }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  struct csv_parser parser;
  feeler_verdict verdict = feeler_complete();
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const size_t good = csv_parse(&parser, data, size, take_field, take_row, NULL);
  if (good < size) {
    verdict = feeler_incorrect_at(good);
  } else if (csv_fini(&parser, take_field, take_row, NULL) != 0) {
    verdict = feeler_incomplete();
  }
  verdict = feeler_with_detail(verdict, (uint16_t)csv_error(&parser));
  csv_free(&parser);
  return verdict;
}
