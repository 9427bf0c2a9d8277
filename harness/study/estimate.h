/*
 * The statistics by which a study decides when to stop. The report computes its verdicts with the
 * same ones, in scripts/stealbench_report/analysis/{estimator,significance}.py, so the two must
 * change together. docs/report.md explains them.
 */
#ifndef SB_HARNESS_ESTIMATE_H
#define SB_HARNESS_ESTIMATE_H

#include "harness/plan/profile.h"

#include <stdbool.h>
#include <stddef.h>

enum { SB_FEWEST_BLOCKS = 3 };

typedef struct {
    double mean, error; /* the second is a standard error */
    double degrees;     /* of freedom */
    size_t blocks;
} sb_estimate;

/* The arrays have a value for each block, or NAN. */

/* log(arm / other), paired on the blocks that both have. */
sb_estimate sb_estimate_log_ratio(const double *arm, const double *other, size_t blocks);

/* One arm's own value. It is a logarithm, and `*logarithmic` is set, if all values are positive. */
sb_estimate sb_estimate_value(const double *arm, size_t blocks, bool *logarithmic);

/* Of two independent estimates. */
sb_estimate sb_estimate_difference(sb_estimate first, sb_estimate second);

/* The least level at which an interval either excludes `threshold` or lies within `margin` of it,
 * at one look. */
double sb_estimate_p_value(sb_estimate estimate, double threshold, double margin);

/* The level that the Benjamini-Hochberg procedure gives all tests. It sorts `p_values`. */
double sb_shared_level(double *p_values, size_t count, double false_discovery_rate);

#endif
