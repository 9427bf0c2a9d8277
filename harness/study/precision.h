/*
 * When a cell has been repeated enough. The rule looks at the width of intervals and never at where
 * they lie: stopping once a difference shows would find differences between equal arms.
 */
#ifndef SB_HARNESS_PRECISION_H
#define SB_HARNESS_PRECISION_H

#include "harness/study/schedule.h"

/* Where a trial's values go, in the order of the lane's `key_metrics`. They start as NAN. NULL if
 * the comparison has a fixed number of blocks. */
double *sb_samples_of(sb_cell *cell, unsigned rep, size_t arm);

/* True while more blocks could narrow an interval that is wider than the comparison's margin: that
 * of an arm's ratio to the baseline, or of a single arm's own value. */
bool sb_cell_is_imprecise(const sb_cell *cell);

#endif
