/*
 * A contest: `threads` placed threads compete for something, such as a lock, for a common time.
 *
 * The threads live as long as the trial, and sleep at a gate between slices. A slice has 3 steps:
 *
 *     begin   One thread, the leader, takes the contested thing, and the others queue behind it.
 *     run     The gate opens for trial->slice_ns. Each thread watches the clock for the end itself.
 *             One that cannot afford the clock watches a flag, which `run` sets as it returns.
 *     end     The queue drains. A wait that was still open counts with the length it had reached.
 *
 * Only `run` is timed. Operations, waits and parks add up over the slices.
 */
#ifndef SB_WORKLOADS_CONTEST_H
#define SB_WORKLOADS_CONTEST_H

#include "workloads/measure/histogram.h"
#include "workloads/measure/ticks.h"

#include <stdatomic.h>

enum { SB_NO_WAIT_CUT_OFF = -1 };

/* For the `metrics` of a workload that calls sb_contest_report. */
#define SB_CONTEST_METRICS SB_HISTOGRAM_METRICS, "jain", "parks"

#define SB_PARKS_NOT_COUNTED "this impl does not count parks"

extern const sb_param sb_param_cs, sb_param_think;

typedef struct sb_contest sb_contest;

typedef struct {
    void *shared; /* the plan's */
    unsigned index;
    int64_t window_start, window_end; /* of this slice, in ticks */
    double ns_per_tick;
    atomic_bool late;
    _Atomic int64_t last_served; /* in ticks; tells its place in a queue lock's queue */
    uint64_t ops;
    uint64_t periods_served; /* the milliseconds of the slices in which it had an operation */
    int64_t next_period;     /* when the one after the latest of those begins, in ticks */
    int64_t cut_off_ns;      /* the wait that this slice's end cut off, or SB_NO_WAIT_CUT_OFF */
    sb_histogram waits;
} sb_contender;

typedef struct {
    void *shared;
    /* Optional. Runs once on each thread in turn, alone, before the first slice. */
    void (*warm_up)(sb_contender *self);
    /* Optional. Runs before each slice, while every thread sleeps. */
    void (*reset)(void *shared);
    /* Optional. Takes the contested thing, so `contend` begins by holding it. Without this,
     * whichever threads get a CPU first would run for a while free of contention. */
    void (*line_up)(sb_contender *self);
    /* Runs on every thread, and starts nothing new once sb_ticks() has reached window_end. */
    void (*contend)(sb_contender *self);
    /* Waiters may never give up their CPU. With more threads than CPUs, a queue of them would drain
     * at one thread a scheduler round, so after a slice a timer makes them sleep now and then. */
    bool busy_waits;
    bool foreign; /* sleeps without our parker, so parks cannot be counted */
    bool untimed; /* records no waits */
} sb_contest_plan;

/* Counts the millisecond in which `granted` falls. */
void sb_contender_note_period(sb_contender *self, int64_t granted);

/* Records a wait, given in ticks. One that ended inside the slice is also an operation. */
static inline void sb_contender_record(sb_contender *self, int64_t asked, int64_t granted) {
    bool in_time = granted < self->window_end;
    int64_t ticks = (in_time ? granted : self->window_end) - asked;
    int64_t wait_ns = (int64_t)((double)ticks * self->ns_per_tick);
    sb_histogram_record(&self->waits, wait_ns);
    self->ops += in_time;
    atomic_store_explicit(&self->last_served, granted, memory_order_relaxed);
    if (!in_time)
        self->cut_off_ns = wait_ns;
    else if (granted >= self->next_period)
        sb_contender_note_period(self, granted);
}

/* Whether the slice has ended. Relaxed: the flag publishes nothing. */
static inline bool sb_contender_is_late(const sb_contender *self) {
    return atomic_load_explicit(&self->late, memory_order_relaxed);
}

/* The loop of a `contend` that has a `line_up`: use, release, think, acquire. */
void sb_contender_repeat(sb_contender *self, void (*acquire)(sb_contender *self),
                         void (*use_and_release)(sb_contender *self, bool in_time),
                         uint64_t think_steps);

/* Returns once every thread has warmed up; NULL, with a note, on failure. */
sb_contest *sb_contest_create(sb_trial *trial, const sb_contest_plan *plan);

/* The three steps of a slice. */
void sb_contest_begin(sb_contest *contest);
void sb_contest_run(sb_contest *contest);
void sb_contest_end(sb_contest *contest);

/* Sets `ops`, reports SB_CONTEST_METRICS, and writes the waits and each thread's share. */
sb_outcome sb_contest_report(sb_contest *contest);

/* The same but for `parks`, from each thread's operations. `waits` is NULL if none was timed, and
 * `cut_off` holds those of them that the end of a slice cut off. */
sb_outcome sb_contest_report_counts(sb_trial *trial, const uint64_t *counts,
                                    const sb_histogram *waits, const sb_histogram *cut_off);

/* Short-term fairness: how many different threads had an operation in a millisecond, on average.
 * NAN if waits were not timed, or no slice was that long. */
double sb_contest_holders(const sb_contest *contest);

/* Ends a slice that is still open, and joins the threads. NULL is ignored. */
void sb_contest_destroy(sb_contest *contest);

/* A slice must hold many rounds of the keys `cs` and `think`, where the workload has them. */
sb_slicing sb_contest_slicing(const sb_trial *trial);

/* Roughly what starting the threads, lining them up and draining them take. Spinners that
 * outnumber the CPUs take longer, but a plan must not depend on the machine that makes it. */
int64_t sb_contest_overhead_ns(const sb_trial *trial);

/* Makes the trial's state: as sb_trial_allocate, but with every page touched. */
void *sb_contest_state(sb_trial *trial, size_t size);

/* The end of `setup`, and the hooks, of a workload with such a state, whose first member is its
 * sb_contest pointer. The state becomes the plan's `shared`. */
sb_outcome sb_contest_setup(sb_trial *trial, sb_contest_plan plan);
void sb_contest_begin_hook(sb_trial *trial);
sb_outcome sb_contest_run_hook(sb_trial *trial, uint64_t iterations);
sb_outcome sb_contest_end_hook(sb_trial *trial);
void sb_contest_teardown(sb_trial *trial);

#define SB_CONTEST_HOOKS                                                                           \
    .once = true, .slicing = sb_contest_slicing, .begin = sb_contest_begin_hook,                   \
    .run = sb_contest_run_hook, .end = sb_contest_end_hook, .teardown = sb_contest_teardown

#endif
