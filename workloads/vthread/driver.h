/*
 * What `spawn`, `yield`, `pingpong`, `pipeline` and `parked` share. A driver, itself a virtual
 * thread or a goroutine, plays one round of `tasks` operations an iteration and checks each round's
 * answer. The thread that asks for a window only waits.
 */
#ifndef SB_WORKLOADS_DRIVER_H
#define SB_WORKLOADS_DRIVER_H

#include "workloads/peers/process.h"
#include "workloads/peers/registry.h"
#include "workloads/vthread/placed_scheduler.h"

#include <stealbench/vthread.h>

typedef struct {
    int64_t tasks;
    int64_t width;        /* how many threads are alive at once, beside the driver */
    sb_vthread **threads; /* room for their handles */
} sb_round;

/* Returns the answer, or the error of sb_vthread_spawn once the threads that did start are gone. */
typedef int64_t sb_round_fn(const sb_round *round);

typedef struct {
    sb_round_fn *play;
    int64_t width, expected;
    bool measures_memory;
} sb_driver_plan;

extern const sb_param sb_param_driver_impl;

#define SB_DRIVER_TASKS(text, count)                                                               \
    {                                                                                              \
        .name = "tasks", .help = (text), .kind = SB_PARAM_INTEGER, .fallback = (count), .min = 1,  \
        .max = 1e9                                                                                 \
    }
#define SB_DRIVER_PARAMS &sb_param_driver_impl, SB_SCHEDULER_PARAMS
#define SB_DRIVER_METRICS SB_SCHEDULER_METRICS, "mounts"
#define SB_DRIVER_HOOKS                                                                            \
    .ignores = sb_driver_ignores, .begin = sb_driver_begin, .run = sb_driver_run,                  \
    .end = sb_driver_end, .teardown = sb_driver_teardown
#define SB_REPEATED_DRIVER_HOOKS                                                                   \
    .metrics = (const char *const[]){SB_DRIVER_METRICS, NULL}, .overhead_ns = sb_peer_overhead_ns, \
    .verify = sb_driver_verify, SB_DRIVER_HOOKS

/* SB_SKIPPED if the threads would not fit in memory. */
sb_outcome sb_driver_setup(sb_trial *trial, sb_driver_plan plan);
sb_slicing sb_driver_slicing(const sb_trial *trial);
bool sb_driver_ignores(const sb_trial *trial, const char *key);
void sb_driver_begin(sb_trial *trial);
sb_outcome sb_driver_run(sb_trial *trial, uint64_t iterations);
sb_outcome sb_driver_end(sb_trial *trial);
sb_outcome sb_driver_verify(sb_trial *trial);
void sb_driver_teardown(sb_trial *trial);

/* With impl=vthread: plays `count` rounds of any kind, which must all give the expected answer. */
sb_outcome sb_driver_play(sb_trial *trial, sb_round_fn *play, uint64_t count);

/* A number as a thread's argument or result. */
static inline void *sb_number_pointer(int64_t number) {
    return (void *)(intptr_t)number; // NOLINT(performance-no-int-to-ptr)
}

/* Joins the first `count` threads, oldest first, and adds up the numbers that they return. */
static inline int64_t sb_round_join(const sb_round *round, int64_t count) {
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        void *number = NULL;
        sb_vthread_join(round->threads[i], &number);
        sum += (intptr_t)number;
    }
    return sum;
}

#endif
