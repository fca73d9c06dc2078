/* The distribution's jsmn, in strict mode. */
#define JSMN_STRICT
#include <jsmn.h>
