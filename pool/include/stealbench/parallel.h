/*
 * Parallel loops over the indexes from `begin` up to `end`. The range is halved until a piece holds
 * at most `threshold` indexes; 0 picks one that gives each worker several pieces. A `pool` of NULL
 * means the common pool.
 *
 * A body that returns anything but 0 keeps further pieces from starting. The call returns one such
 * result, once every piece that did start has ended.
 */
#ifndef STEALBENCH_PARALLEL_H
#define STEALBENCH_PARALLEL_H

#include <stealbench/pool.h>

#define SB_REDUCE_MAX_SIZE 4096

typedef int sb_range_fn(void *context, size_t begin, size_t end);

/* Adds a piece of the range to an accumulator; adds to `left` what lies to the right of it. */
typedef int sb_fold_fn(void *context, size_t begin, size_t end, void *accumulator);
typedef void sb_combine_fn(void *context, void *left, const void *right);

/* -EINVAL if `end` is below `begin`. */
SB_API int sb_parallel_for(sb_pool *pool, size_t begin, size_t end, size_t threshold,
                           sb_range_fn *body, void *context);

/* `result` holds the identity going in: `size` bytes, at most SB_REDUCE_MAX_SIZE, which are copied
 * for each piece. `combine` must be associative, but need not be commutative. For one threshold the
 * pieces are always combined alike, so floating-point sums repeat. An error leaves the identity. */
SB_API int sb_parallel_reduce(sb_pool *pool, size_t begin, size_t end, size_t threshold,
                              sb_fold_fn *fold, sb_combine_fn *combine, void *context, void *result,
                              size_t size);

#endif
