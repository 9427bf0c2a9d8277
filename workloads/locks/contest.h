/*
 * A contest: `threads` placed threads compete for something over one common window of `duration`.
 *
 * They wait at a gate until sb_contest_run, and each watches the clock for the window's end itself.
 * sb_contest_run returns at that moment. The waits still open then drain outside the window, and
 * count with the length that they had reached. A thread that cannot afford the clock watches a flag
 * instead, which sb_contest_run sets as it returns.
 */
#ifndef SB_WORKLOADS_CONTEST_H
#define SB_WORKLOADS_CONTEST_H

#include "workloads/measure/histogram.h"
#include "workloads/measure/ticks.h"

#include <stdatomic.h>

enum { SB_LINE_PAIR = 128 }; /* bytes that a CPU prefetches together */

/* For the `metrics` of a workload that calls sb_contest_report. */
#define SB_CONTEST_METRICS SB_HISTOGRAM_METRICS, "jain", "parks"

#define SB_PARKS_NOT_COUNTED "this impl does not count parks"

extern const sb_param sb_param_cs, sb_param_think;

typedef struct sb_contest sb_contest;

typedef struct {
    void *shared; /* the plan's */
    unsigned index;
    int64_t window_start, window_end; /* in ticks */
    double ns_per_tick;
    atomic_bool late;
    uint64_t ops;
    sb_histogram waits;
} sb_contender;

typedef struct {
    void *shared;
    /* Optional. Runs on each thread in turn, alone, before the gate. */
    void (*warm_up)(sb_contender *self);
    /* Optional. Takes the contested thing, so `contend` begins by holding it. One thread does so
     * before the window and the rest queue behind it. Without this, whichever threads get a CPU
     * first have a time slice free of contention. */
    void (*line_up)(sb_contender *self);
    /* Runs on every thread, and starts nothing new once sb_ticks() has reached window_end. */
    void (*contend)(sb_contender *self);
    /* Waiters may never give up their CPU. After the window they are then made to take naps,
     * since with more threads than CPUs a queue of them drains at one thread a scheduler round. */
    bool busy_waits;
    bool foreign; /* sleeps without our parker, so parks cannot be counted */
    bool untimed; /* records no waits */
} sb_contest_plan;

/* Records a wait, given in ticks. One that ended inside the window is also an operation. */
static inline void sb_contender_record(sb_contender *self, int64_t asked, int64_t granted) {
    bool in_time = granted < self->window_end;
    int64_t ticks = (in_time ? granted : self->window_end) - asked;
    sb_histogram_record(&self->waits, (int64_t)((double)ticks * self->ns_per_tick));
    self->ops += in_time;
}

/* Whether the window has ended. Relaxed: the flag publishes nothing. */
static inline bool sb_contender_is_late(const sb_contender *self) {
    return atomic_load_explicit(&self->late, memory_order_relaxed);
}

/* The loop of a `contend` that has a `line_up`: use, release, think, acquire. */
void sb_contender_repeat(sb_contender *self, void (*acquire)(sb_contender *self),
                         void (*use_and_release)(sb_contender *self, bool in_time),
                         uint64_t think_steps);

/* Returns once every thread stands at the gate; NULL, with a note, on failure. */
sb_contest *sb_contest_create(sb_trial *trial, const sb_contest_plan *plan);

/* Opens the gate and sleeps through the window. */
void sb_contest_run(sb_contest *contest);

/* Waits until every thread has ended. */
void sb_contest_join(sb_contest *contest);

/* Joins, sets `ops`, reports SB_CONTEST_METRICS, and writes the waits and each thread's share. */
sb_outcome sb_contest_report(sb_contest *contest);

/* The same but for `parks`, from each thread's operations. `waits` is NULL if none was timed. */
sb_outcome sb_contest_report_counts(sb_trial *trial, const uint64_t *counts,
                                    const sb_histogram *waits);

/* Joins too. NULL is ignored. */
void sb_contest_destroy(sb_contest *contest);

/* Makes the trial's state: zeroed, and aligned to SB_LINE_PAIR, of which `size` is a multiple.
 * NULL, with a note, on failure. */
void *sb_contest_state(sb_trial *trial, size_t size);

/* The end of `setup`, the `run` and the `teardown` of a workload with such a state, whose first
 * member is its sb_contest pointer. The state becomes the plan's `shared`. */
sb_outcome sb_contest_setup(sb_trial *trial, sb_contest_plan plan);
sb_outcome sb_contest_window(sb_trial *trial, uint64_t iterations);
void sb_contest_teardown(sb_trial *trial);

#endif
