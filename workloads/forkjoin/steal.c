/* The price of one steal. A parent forks an empty task, and spins until a thief has run it. */
#include "workloads/forkjoin/forkjoin.h"

#include <stealbench/unstable.h>

#include <stdatomic.h>

enum { STEALS = 1000 };

static const sb_param param_impl = SB_IMPL_PARAM("pool");

typedef struct {
    sb_task task;
    _Atomic(sb_worker *) ran_on; /* relaxed: the join orders everything else */
} marked_task;

static int mark(sb_worker *worker, sb_task *task) {
    atomic_store_explicit(&((marked_task *)task)->ran_on, worker, memory_order_relaxed);
    return 0;
}

static int64_t count_steals(sb_worker *worker, const sb_problem *problem) {
    int64_t steals = 0;
    for (int64_t i = 0; i < problem->size; i++) {
        marked_task child = {.ran_on = NULL};
        sb_task_init(&child.task, mark);
        sb_fork(worker, &child.task);
        while (!atomic_load_explicit(&child.ran_on, memory_order_relaxed))
            sb_cpu_relax();
        sb_join(worker, &child.task);
        steals += atomic_load_explicit(&child.ran_on, memory_order_relaxed) != worker;
    }
    return steals;
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {.pool = count_steals};
    if (sb_trial_integer(trial, "threads") < 2 || trial->cpu_count < 2)
        return sb_trial_note(trial, SB_SKIPPED, "a steal needs two threads, placed on two CPUs");
    return sb_forkjoin_setup(
        trial,
        (sb_problem){.kernels = &kernels, .size = STEALS, .expected = STEALS, .ops = STEALS});
}

const sb_workload sb_workload_steal = {
    .name = "steal",
    .summary = "fork an empty task and wait until another worker has run it",
    .op = "steal",
    .params = (const sb_param *const[]){&param_impl, SB_POOL_PARAMS, NULL},
    .setup = setup,
    SB_FORKJOIN_HOOKS};
