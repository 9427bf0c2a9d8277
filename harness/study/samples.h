/* The values that a sequential comparison's trials gave for its judged metrics. */
#ifndef SB_HARNESS_SAMPLES_H
#define SB_HARNESS_SAMPLES_H

#include "harness/study/schedule.h"

/* Where a trial's values go, in the order of the lane's `judged`. They start as NAN. NULL if the
 * comparison is not sequential. */
double *sb_samples_of(sb_cell *cell, unsigned rep, size_t arm);

/* Writes an arm's value in each of the cell's `blocks`, NAN where it has none. `values` has room
 * for the last look. Returns the number of blocks. */
size_t sb_samples_series(const sb_cell *cell, size_t arm, const char *metric, double *values);

#endif
