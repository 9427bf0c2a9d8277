/* Divide and conquer over a range of an array, in each style. The answer is the sum of the leaves'.
 */
#ifndef SB_WORKLOADS_DIVIDE_H
#define SB_WORKLOADS_DIVIDE_H

#include "workloads/forkjoin/shared_queue.h"

/* problem->data of such a workload; problem->size is the length of the range. */
typedef struct {
    /* Optional: runs before each iteration's first split. */
    void (*prepare)(uint64_t *values, size_t count);
    /* Given more values than the threshold, returns a point strictly inside them. */
    size_t (*split)(uint64_t *values, size_t count);
    int64_t (*leaf)(uint64_t *values, size_t count);
    size_t threshold;
    bool joins_oldest_first, is_fifo;
    uint64_t values[];
} sb_division;

extern const sb_param sb_param_divide_impl, sb_param_divide_style, sb_param_threshold,
    sb_param_join_order;

#define SB_DIVIDE_PARAMS                                                                           \
    &sb_param_divide_impl, &sb_param_threshold, &sb_param_divide_style, &sb_param_join_order,      \
        SB_POOL_PARAMS

/* Reads the keys above into a problem of `count` zeros, with room for `copies` times as many. */
sb_problem sb_divide_zeros(const sb_trial *trial, const sb_kernels *kernels, size_t count,
                           size_t copies);

/* The same with `n` random values below 2^32. */
sb_problem sb_divide_problem(const sb_trial *trial, const sb_kernels *kernels, size_t copies);

sb_slicing sb_divide_slicing(const sb_trial *trial);

int64_t sb_divide_serial(const sb_problem *problem);
int64_t sb_divide_pool(sb_worker *worker, const sb_problem *problem);
int64_t sb_divide_completers(sb_pool *pool, const sb_problem *problem);
int64_t sb_divide_shared_queue(sb_shared_queue *queue, const sb_problem *problem);

#define SB_DIVIDE_KERNELS                                                                          \
    .serial = sb_divide_serial, .pool = sb_divide_pool, .completers = sb_divide_completers,        \
    .shared_queue = sb_divide_shared_queue

#endif
