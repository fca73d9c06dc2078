/* The adapter for boards that link the command handler into their own image. */
#include "boards/targets/commands_verdict.h"

__attribute__((constructor)) static void start_commands(void) { commands_init(); }

feeler_verdict feeler_target(const uint8_t* data, size_t size) { return commands_verdict(data, size); }
