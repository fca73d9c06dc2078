/* A grammar of nine states, each of which takes two bytes. The second leads back, or further on, so
 * sentences can have any length. Of the 256 prefixes of eight bytes, one crashes, and no verdict sets
 * the way to it apart from the others. Sweeping every shorter prefix takes 65,280 executions. */
#include <stdlib.h>
#include <string.h>

#include "feeler/shim.h"

enum { STATES = 9, DEPTH = 8 };

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static const char takes[STATES][3] = {"ak", "Bq", "3z", "dM", "7e", "fW", "Gt", "hy", ";N"};
  static const uint8_t second_leads_to[STATES] = {3, 1, 0, 6, 2, 8, 4, 5, 7};
  unsigned state = 0;
  for (size_t at = 0; at < size; ++at) {
    const char* exit = memchr(takes[state], data[at], 2);
    if (!exit) return feeler_incorrect_at(at);
    state = exit == takes[state] ? (state + 1) % STATES : second_leads_to[state];
  }
  if (size == DEPTH && memcmp(data, "aqB3Mt7W", DEPTH) == 0) abort();
  return state == STATES - 1 ? feeler_complete() : feeler_incomplete();
}
