/*
 * What the fork/join workloads share. A workload describes its problem and gives one kernel for
 * each impl; this runs the chosen one, an iteration at a time, and checks every answer. The thread
 * that asks for an iteration only waits, so exactly `threads` threads do the work.
 */
#ifndef SB_WORKLOADS_FORKJOIN_H
#define SB_WORKLOADS_FORKJOIN_H

#include "workloads/forkjoin/placed_pool.h"
#include "workloads/peers/registry.h"

#include <stealbench/typed.h>

typedef struct sb_problem sb_problem;
struct sb_shared_queue;

typedef struct {
    int64_t (*serial)(const sb_problem *problem);
    int64_t (*pool)(sb_worker *worker, const sb_problem *problem);
    int64_t (*typed)(sb_worker *worker, sb_slot *slot, const sb_problem *problem);
    /* In place of `pool` where problem->uses_completers. */
    int64_t (*completers)(sb_pool *pool, const sb_problem *problem);
    int64_t (*shared_queue)(struct sb_shared_queue *queue, const sb_problem *problem);
    /* Optional: a check of the data after the window, too slow for every iteration. */
    bool (*data_is_right)(const sb_problem *problem);
} sb_kernels;

struct sb_problem {
    const sb_kernels *kernels;
    int64_t size;
    uint64_t work_steps; /* of measure/work.h a task, where tasks simulate work */
    int64_t expected;    /* worked out by other means than the kernels */
    uint64_t ops;        /* an iteration */
    bool uses_completers;
    void *data;
};

/* One impl. `self` is whatever its open stored. Only `solve` or `run` is required. */
typedef struct {
    const char *impl; /* NULL for a peer's */
    /* Leaves nothing to close unless it returns SB_OK. The problem outlives the runtime. */
    sb_outcome (*open)(void **self, sb_trial *trial, const sb_problem *problem);
    /* The edges of a slice. */
    void (*begin)(void *self);
    void (*end)(void *self);
    /* One iteration; returns its answer. */
    int64_t (*solve)(void *self, const sb_problem *problem);
    /* In place of `solve`: all the iterations, or up to the first whose answer is wrong. */
    sb_outcome (*run)(void *self, sb_trial *trial, uint64_t iterations, int64_t *last_answer);
    /* Sets the trial's metrics, after the window. */
    void (*report)(void *self, sb_trial *trial);
    void (*close)(void *self);
} sb_runtime;

/* Call it from the workload's setup. The others go straight into the sb_workload. */
sb_outcome sb_forkjoin_setup(sb_trial *trial, sb_problem problem);
bool sb_forkjoin_ignores(const sb_trial *trial, const char *key);
void sb_forkjoin_begin(sb_trial *trial);
sb_outcome sb_forkjoin_run(sb_trial *trial, uint64_t iterations);
sb_outcome sb_forkjoin_end(sb_trial *trial);
sb_outcome sb_forkjoin_verify(sb_trial *trial);
void sb_forkjoin_teardown(sb_trial *trial);

#define SB_FORKJOIN_HOOKS                                                                          \
    .metrics = (const char *const[]){SB_POOL_METRICS, NULL}, .begin = sb_forkjoin_begin,           \
    .run = sb_forkjoin_run, .end = sb_forkjoin_end, .verify = sb_forkjoin_verify,                  \
    .teardown = sb_forkjoin_teardown

#define SB_IMPL_PARAM(...)                                                                         \
    { .name = "impl", .help = "the runtime", .fallback = "pool", SB_CHOICES(__VA_ARGS__), }

/* For SB_IMPL_PARAM, in a workload that every runtime has. */
#define SB_ALL_IMPLS "pool", "typed", "serial", "shared-queue", SB_FORK_JOIN_PEERS

#define SB_STYLE_PARAM(default_style)                                                              \
    {                                                                                              \
        .name = "style", .fallback = (default_style),                                              \
        .help = "impl=pool: parents join their children, which leaves `order` little to decide, "  \
                "or children complete their parents",                                              \
        SB_CHOICES("join", "completer"),                                                           \
    }

#endif
