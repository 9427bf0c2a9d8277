/*
 * Why the slowest requests were slow. Each moment of a request's latency gets exactly one cause,
 * so the parts add up to the whole. docs/workloads.md gives the rules.
 */
#ifndef SB_WORKLOADS_TAIL_H
#define SB_WORKLOADS_TAIL_H

#include "workloads/measure/switches.h"

typedef enum {
    SB_CAUSE_LATE,         /* the generator had yet to issue it */
    SB_CAUSE_BEHIND_LONG,  /* queued behind a hog or a bully */
    SB_CAUSE_BEHIND_SHORT, /* queued behind other requests */
    SB_CAUSE_WAKING,       /* queued until a sleeping carrier had been woken and given a CPU */
    SB_CAUSE_DISPATCH,     /* queued while its carrier ran the scheduler's own code */
    SB_CAUSE_PREEMPTED,    /* the kernel had taken the CPU from its carrier */
    SB_CAUSE_RUNNING,
    SB_CAUSE_ASLEEP, /* in a sleep that it asked for */
    SB_CAUSES
} sb_cause;

/* The mean latency of the slowest requests, and then its parts in the order of sb_cause. */
#define SB_TAIL_METRICS                                                                            \
    "tail_ns", "tail_late_ns", "tail_behind_long_ns", "tail_behind_short_ns", "tail_waking_ns",    \
        "tail_dispatch_ns", "tail_preempted_ns", "tail_running_ns", "tail_asleep_ns"

/* One stay in a queue: from when a request could run until a carrier began to run it. */
typedef struct {
    int64_t ready, began; /* 0 if that never happened */
    pid_t carrier;
} sb_queueing;

typedef struct {
    int64_t due, finished; /* an unserved request counts as finished at the cutoff */
    sb_queueing first, after_sleep;
} sb_request;

/* What the carriers did. Each list is sorted. */
typedef struct {
    sb_intervals stints;  /* a carrier ran something: SB_CAUSE_BEHIND_LONG or _SHORT */
    sb_intervals full;    /* from sb_tail_find_full */
    sb_intervals off_cpu; /* from sb_switches_read */
    bool has_switches;
} sb_history;

/* Fills `history->full` with the times at which `parallelism` of the `holding` stints were under
 * way, so that the scheduler would wake no further carrier. They are listed under thread 0. */
void sb_tail_find_full(sb_history *history, const sb_intervals *holding, unsigned parallelism);

/* Adds the request's latency to `parts`. If `pieces` is not NULL, it also gets each stretch with
 * one cause, listed under `label` in place of a thread. */
void sb_tail_split(const sb_history *history, const sb_request *request, int64_t parts[SB_CAUSES],
                   sb_intervals *pieces, int label);

/* Sorts the requests, slowest first, and reports SB_TAIL_METRICS for the slowest 1%. `pieces` gets
 * those of the very slowest, labelled by rank from 0. Without switches it reports no causes,
 * because the time for which a carrier was preempted would be blamed on the others. */
void sb_tail_report(sb_trial *trial, const sb_history *history, sb_request *requests, size_t count,
                    sb_intervals *pieces);

/* The column that holds this part. */
const char *sb_cause_metric(sb_cause cause);

#endif
