/*
 * An open-loop load: requests arrive as a Poisson process, whatever became of the earlier ones.
 * A latency runs from when the request was due, so a late generator cannot hide a delay. Its two
 * parts are also reported apart: until the generator issued the request, and from then on. The same
 * seed gives every arm the same arrivals.
 */
#ifndef SB_WORKLOADS_OPEN_LOOP_H
#define SB_WORKLOADS_OPEN_LOOP_H

#include "workloads/measure/histogram.h"
#include "workloads/measure/timeline.h"

#include <stealbench/base.h>

/* The keys `rate` and `service`. The workload also needs `duration` and `trace`. */
extern const sb_param sb_param_rate, sb_param_service;

#define SB_OPEN_LOOP_METRICS SB_HISTOGRAM_METRICS, "unserved", "p99_late_ns", "p99_from_issue_ns"

enum { SB_OPEN_LOOP_GRACE_NS = 1000000000 }; /* from the end of `duration` to the cutoff */

typedef struct {
    int64_t due;      /* after the loop's start */
    int64_t finished; /* 0 until then */
} sb_arrival;

typedef struct {
    int64_t start, duration;
    int64_t cutoff; /* a request that has not finished by then is unserved; set with `start` */
    size_t count;
    int64_t *issued;    /* when each request was; all 0 if another process issued them */
    sb_request *traced; /* one for each arrival with `trace=on`, else NULL */
    sb_histogram latencies, unserved;
    sb_arrival arrivals[];
} sb_open_loop;

/* The callbacks run on the generator's thread, and must not wait. */
typedef struct {
    void (*issue)(void *context, size_t index);
    void (*tick)(void *context, size_t index); /* optional: at the start, and then every period */
    int64_t period;
    void *context;
} sb_open_loop_plan;

/* For the workload's `check`. */
const char *sb_open_loop_check(const sb_trial *trial);

/* Draws the arrivals. */
sb_open_loop *sb_open_loop_create(const sb_trial *trial);

/* Issues every request and returns after `duration`. Then wait for them until `cutoff`. */
void sb_open_loop_run(sb_open_loop *loop, const sb_open_loop_plan *plan);

/* For a loop that another process has run. */
void sb_open_loop_start_at(sb_open_loop *loop, int64_t start);

/* From whichever thread serves the request: as it first runs, and as it runs again after a sleep
 * that was to end at `deadline`. Call them only if the loop is traced. */
void sb_open_loop_trace_start(sb_open_loop *loop, size_t index);
void sb_open_loop_trace_resume(sb_open_loop *loop, size_t index, int64_t deadline);

/* From whichever thread served the request. */
static inline void sb_open_loop_finish(sb_open_loop *loop, size_t index) {
    loop->arrivals[index].finished = sb_now();
}

/* Once no request can finish any more: sets `ops` and `result` to the number served, and reports
 * SB_OPEN_LOOP_METRICS. An unserved request is a sample too, of its wait until the cutoff. */
sb_outcome sb_open_loop_report(sb_open_loop *loop, sb_trial *trial);

/* At the same point: tells the timeline who waited, has it report SB_TAIL_METRICS if the loop is
 * traced, and writes it. */
sb_outcome sb_open_loop_explain(sb_open_loop *loop, sb_trial *trial, sb_timeline *timeline,
                                sb_timeline_load load);

/* Blocks the OS thread. */
void sb_sleep_thread_until(int64_t deadline);

#endif
