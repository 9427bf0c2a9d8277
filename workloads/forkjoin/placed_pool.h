/* A pool set up from a trial's keys, with its workers placed and its statistics reported. */
#ifndef SB_WORKLOADS_PLACED_POOL_H
#define SB_WORKLOADS_PLACED_POOL_H

#include "workloads/params.h"

#include <stealbench/pool.h>

extern const sb_param sb_param_order, sb_param_scan, sb_param_deque;

#define SB_POOL_PARAMS                                                                             \
    &sb_param_threads, &sb_param_order, &sb_param_wait, &sb_param_placement, &sb_param_scan,       \
        &sb_param_deque
#define SB_POOL_METRICS "steals", "parks", "peak_threads", "peak_queue", "steal_conflicts"

typedef struct {
    sb_pool *pool;
    bool in_slice;
    sb_pool_stats at_begin;
    uint64_t steals, steal_conflicts, parks; /* over the slices that have ended */
} sb_placed_pool;

/* The options that SB_POOL_PARAMS ask for; a workload may set more before it opens the pool. */
sb_pool_options sb_placed_pool_options(sb_trial *trial);

/* Returns once every worker has started and is in its place. */
sb_outcome sb_placed_pool_open(sb_placed_pool *placed, sb_trial *trial, sb_pool_options options);

/* The edges of a slice. The report ends a slice that is still open, so a workload with a single
 * window needs no `end`. */
void sb_placed_pool_begin(sb_placed_pool *placed);
void sb_placed_pool_end(sb_placed_pool *placed);
void sb_placed_pool_report(sb_placed_pool *placed, sb_trial *trial);

void sb_placed_pool_close(sb_placed_pool *placed);

#endif
