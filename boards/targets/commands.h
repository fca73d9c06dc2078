/* A small command handler with three planted bugs, for the demos and tests to find. It knows nothing
 * of the shim. README.md, beside it, describes the commands and the bugs. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { COMMAND_DONE, COMMAND_NEEDS_MORE, COMMAND_REJECTED } command_status;

/* Call it once after each reset. */
void commands_init(void);

/* Runs one line, which ends in "\n". `*good` becomes the number of bytes that made sense. */
command_status commands_run(const uint8_t* line, size_t size, size_t* good);

#ifdef __cplusplus
}
#endif

#endif
