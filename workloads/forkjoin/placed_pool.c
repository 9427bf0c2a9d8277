#include "workloads/forkjoin/placed_pool.h"

#include <stealbench/latch.h>

#include <stdlib.h>
#include <string.h>

const sb_param sb_param_order = {.name = "order",
                                 .help = "which of its own tasks a worker takes first",
                                 .fallback = "lifo",
                                 SB_CHOICES("lifo", "fifo")};

const sb_param sb_param_scan = {
    .name = "scan",
    .help = "where a thief starts to look: anywhere, at the first worker, or at its neighbours",
    .fallback = "random",
    SB_CHOICES("random", "fixed", "near")};

const sb_param sb_param_deque = {
    .name = "deque",
    .help = "whether fork and join skip their fences while no thief comes by",
    .fallback = "biased",
    SB_CHOICES("biased", "fenced")};

static void place_worker(void *context, unsigned index) {
    sb_trial *trial = context;
    trial->place_thread(trial, index);
}

/* A placement lists CPUs in the order of the topology, so those that share a cache are adjacent. */
static unsigned distance_in_placement(void *context, unsigned thief, unsigned victim) {
    (void)context;
    return thief > victim ? thief - victim : victim - thief;
}

sb_pool_options sb_placed_pool_options(sb_trial *trial) {
    return (sb_pool_options){.parallelism = (unsigned)sb_trial_integer(trial, "threads"),
                             .order = (sb_order)sb_trial_integer(trial, "order"),
                             .wait = (sb_wait_policy)sb_trial_integer(trial, "wait"),
                             .fixed_scan_start = sb_trial_is(trial, "scan", "fixed"),
                             .always_fence = sb_trial_is(trial, "deque", "fenced"),
                             .on_start = place_worker,
                             .hook_context = trial,
                             .distance =
                                 sb_trial_is(trial, "scan", "near") ? distance_in_placement : NULL};
}

typedef struct {
    sb_task task;
    sb_latch *missing;
} barrier_task;

static int wait_at_barrier(sb_worker *worker, sb_task *task) {
    (void)worker;
    sb_latch *missing = ((barrier_task *)task)->missing;
    sb_latch_count_down(missing);
    sb_latch_wait(missing);
    return 0;
}

/* Workers start on demand, which must not happen inside a window: occupy them all at once. */
static bool start_workers(sb_pool *pool, unsigned count) {
    barrier_task *tasks = calloc(count, sizeof *tasks);
    if (!tasks)
        return false;
    sb_latch missing; /* its waiters sleep, to leave the CPUs to the threads that start */
    sb_latch_init(&missing, count, SB_WAIT_PARK);
    bool started = true;
    for (unsigned i = 0; i < count; i++) {
        sb_task_init(&tasks[i].task, wait_at_barrier);
        tasks[i].missing = &missing;
        sb_pool_submit(pool, &tasks[i].task);
    }
    sb_pool_stats stats;
    sb_pool_get_stats(pool, &stats);
    if (stats.threads < count) {
        started = false;
        for (unsigned i = 0; i < count; i++)
            sb_latch_count_down(&missing);
    }
    for (unsigned i = 0; i < count; i++)
        sb_task_wait(&tasks[i].task, SB_FOREVER);
    free(tasks);
    return started;
}

sb_outcome sb_placed_pool_open(sb_placed_pool *placed, sb_trial *trial, sb_pool_options options) {
    *placed = (sb_placed_pool){0};
    int error = sb_pool_create(&placed->pool, &options);
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot make the pool: %s", strerror(-error));
    if (start_workers(placed->pool, options.parallelism))
        return SB_OK;
    sb_placed_pool_close(placed);
    return sb_trial_note(trial, SB_FAILED, "cannot start %u workers", options.parallelism);
}

void sb_placed_pool_begin(sb_placed_pool *placed) {
    if (!placed->in_slice)
        sb_pool_get_stats(placed->pool, &placed->at_begin);
    placed->in_slice = true;
}

void sb_placed_pool_end(sb_placed_pool *placed) {
    if (!placed->in_slice)
        return;
    sb_pool_stats now;
    sb_pool_get_stats(placed->pool, &now);
    placed->steals += now.steals - placed->at_begin.steals;
    placed->steal_conflicts += now.steal_conflicts - placed->at_begin.steal_conflicts;
    placed->parks += now.parks - placed->at_begin.parks;
    placed->in_slice = false;
}

void sb_placed_pool_report(sb_placed_pool *placed, sb_trial *trial) {
    sb_placed_pool_end(placed);
    sb_trial_report(trial, "steals", (double)placed->steals);
    sb_trial_report(trial, "steal_conflicts", (double)placed->steal_conflicts);
    sb_trial_report(trial, "parks", (double)placed->parks);
    sb_pool_stats now;
    sb_pool_get_stats(placed->pool, &now);
    sb_trial_report(trial, "peak_threads", now.peak_threads);
    sb_trial_report(trial, "peak_queue", (double)now.peak_queue);
}

void sb_placed_pool_close(sb_placed_pool *placed) {
    sb_pool_destroy(placed->pool);
    placed->pool = NULL;
}
