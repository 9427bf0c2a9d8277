/*
 * Means and their ratios, with 95% intervals. Every run counts, also a rare slow one.
 *
 * Each array has a value for each block, or NAN where the block has none.
 */
#ifndef SB_HARNESS_MEAN_H
#define SB_HARNESS_MEAN_H

#include <stddef.h>

typedef struct {
    double value, low, high; /* NAN without blocks */
    /* How far the interval reaches to each side, as a share of the value: `high` is
     * value * (1 + reach), and `low` is value / (1 + reach). Infinite with fewer than two blocks.
     */
    double reach;
    size_t blocks;
} sb_interval;

sb_interval sb_mean(const double *values, size_t blocks);

/* The mean of `arm` over the mean of `other`, on the blocks that have both. Noise that the two
 * share within a block cancels. */
sb_interval sb_ratio_of_means(const double *arm, const double *other, size_t blocks);

#endif
