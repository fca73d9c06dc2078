/* What our own subjects tell the benchmark's scoring. The search never sees it. */
#ifndef BENCH_NOTES_H
#define BENCH_NOTES_H

#include <stdint.h>

/* Of the latest input: a bit for each keyword in it. */
extern uint32_t subject_keywords;
/* Of the latest input: the planted bug that it hit, from 1, or 0. Negative for a hang. */
extern int subject_bug;

#endif
