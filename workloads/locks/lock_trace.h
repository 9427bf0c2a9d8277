/*
 * Why the longest waits for a lock were long, with `trace=on`. Each moment of such a wait is put
 * down to what was happening to the lock (docs/workloads.md):
 *
 *     holder preempted   The thread that held it could have run, but had no CPU.
 *     next holder        Nobody held it, and the thread that took it next was asleep or preempted.
 *     others             Anything else: other threads used it, or were passing it on.
 */
#ifndef SB_WORKLOADS_LOCK_TRACE_H
#define SB_WORKLOADS_LOCK_TRACE_H

#include "workloads/locks/contest.h"

/* The mean of the longest waits, and then its parts. */
#define SB_LOCK_TRACE_METRICS                                                                      \
    "tail_ns", "tail_holder_preempted_ns", "tail_next_holder_ns", "tail_others_ns"

typedef struct sb_lock_trace sb_lock_trace;

/* Call it before the threads start. */
sb_lock_trace *sb_lock_trace_create(sb_trial *trial);

/* The contest's `contend`, for an sb_lock_arena that has a trace. It is a loop of its own, so that
 * untraced trials pay nothing for it. */
void sb_lock_trace_contend(sb_contender *self);

/* Once the contest has drained: reports SB_LOCK_TRACE_METRICS. */
void sb_lock_trace_report(sb_lock_trace *trace, sb_trial *trial);

/* NULL is ignored. */
void sb_lock_trace_destroy(sb_lock_trace *trace);

#endif
