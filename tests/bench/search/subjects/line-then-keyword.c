/* An NMEA-like line, which is judged only at its newline: "$", any two characters, "GLL" or "VTG", and
 * digits with at least five commas. The bug needs nine digits in a row in a valid line. */
#include <stdlib.h>
#include <string.h>

#include "feeler/shim.h"

enum { LONGEST_LINE = 83, KEYWORD_AT = 3, FIELDS_AT = 6, FEWEST_COMMAS = 5, FATAL_DIGITS = 9 };
enum { TOO_SHORT, UNKNOWN_SENTENCE, BAD_FIELDS };

static feeler_verdict refuse(uint16_t reason) { return feeler_with_detail(feeler_incorrect(), reason); }

static int may_stand_at(const uint8_t* line, size_t at) {
  if (at == 0) return line[0] == '$';
  if (at >= LONGEST_LINE || line[at - 1] == '\n') return 0;
  return line[at] == '\n' || (line[at] >= ' ' && line[at] <= '~');
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  for (size_t at = 0; at < size; ++at) {
    if (!may_stand_at(data, at)) return feeler_incorrect_at(at);
  }
  if (size == 0 || data[size - 1] != '\n') return feeler_incomplete();
  if (size <= FIELDS_AT) return refuse(TOO_SHORT);
  if (memcmp(data + KEYWORD_AT, "GLL", 3) != 0 && memcmp(data + KEYWORD_AT, "VTG", 3) != 0)
    return refuse(UNKNOWN_SENTENCE);

  unsigned commas = 0, digits = 0, most_digits = 0;
  for (size_t at = FIELDS_AT; at < size - 1; ++at) {
    if (data[at] == ',') {
      ++commas;
      digits = 0;
      continue;
    }
    if (data[at] < '0' || data[at] > '9') return refuse(BAD_FIELDS);
    if (++digits > most_digits) most_digits = digits;
  }
  if (commas < FEWEST_COMMAS) return refuse(BAD_FIELDS);
  if (most_digits >= FATAL_DIGITS) abort();
  return feeler_complete();
}
