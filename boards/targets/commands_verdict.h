/* The command handler's status as a verdict. */
#ifndef COMMANDS_VERDICT_H
#define COMMANDS_VERDICT_H

#include "boards/targets/commands.h"
#include "feeler/shim.h"

static inline feeler_verdict commands_verdict(const uint8_t* data, size_t size) {
  size_t good;
  const command_status status = commands_run(data, size, &good);
  if (status == COMMAND_REJECTED) return feeler_incorrect_at(good);
  return status == COMMAND_DONE ? feeler_complete() : feeler_incomplete();
}

#endif
