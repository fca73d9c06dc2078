/* What the shim's core calls in assist.c. */
#ifndef FEELER_ASSIST_H
#define FEELER_ASSIST_H

#include "feeler/shim.h"

/* Empties the table of results that have been seen. */
void feeler_assist_forget(const feeler_shim* shim);
/* Takes the header off an assisted list. Returns 0 for one that makes no sense. */
int feeler_assist_begin(feeler_shim* shim, const uint8_t* frame);
/* Mutates and frames the copy. Returns its new size, or more than the longest input if it is bad. */
size_t feeler_assist_build(const feeler_shim* shim, const uint8_t* frame, size_t size);
/* The count to report: the one before it, if the request smooths counts and the two are close. */
uint32_t feeler_assist_smooth(const feeler_shim* shim, uint32_t cycles);
/* Adds the result to the frame if the request is a filtered one, and otherwise returns 0. */
int feeler_assist_filter(feeler_shim* shim, unsigned wanted, const feeler_verdict* verdict, uint32_t cycles,
                         size_t size);

#endif
