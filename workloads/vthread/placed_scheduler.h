/*
 * A scheduler of virtual threads set up from a trial's keys, with its statistics reported. Its
 * carriers, spares and own thread may each use any CPU of the placement, as the threads of a JVM or
 * a Go process do.
 */
#ifndef SB_WORKLOADS_PLACED_SCHEDULER_H
#define SB_WORKLOADS_PLACED_SCHEDULER_H

#include "workloads/workload.h"

#include <stealbench/scheduler.h>

/* Its value is an sb_scheduler_policy. */
extern const sb_param sb_param_policy;

#define SB_SCHEDULER_PARAMS &sb_param_threads, &sb_param_policy, &sb_param_placement
#define SB_SCHEDULER_METRICS "steals", "parks", "peak_threads"

/* Must stay where it is while it is open. */
typedef struct {
    sb_scheduler *scheduler;
    bool in_slice;
    sb_scheduler_stats at_begin;
    uint64_t steals, parks, mounts; /* over the slices that have ended */
    sb_trial *trial;
    sb_scheduler_options asked; /* for the caller's hooks */
} sb_placed_scheduler;

/* The options that SB_SCHEDULER_PARAMS ask for. A workload may set more, hooks included. */
sb_scheduler_options sb_placed_scheduler_options(const sb_trial *trial);

/* Call it in `setup`, whose CPUs the scheduler's own thread inherits. Carriers start on demand, so
 * warm up before a window. */
sb_outcome sb_placed_scheduler_open(sb_placed_scheduler *placed, sb_trial *trial,
                                    sb_scheduler_options options);

/* The edges of a slice. The report ends a slice that is still open, so a workload with a single
 * window needs no `end`. */
void sb_placed_scheduler_begin(sb_placed_scheduler *placed);
void sb_placed_scheduler_end(sb_placed_scheduler *placed);
void sb_placed_scheduler_report(sb_placed_scheduler *placed, sb_trial *trial);

/* Waits until all its threads have ended. */
void sb_placed_scheduler_close(sb_placed_scheduler *placed);

#endif
