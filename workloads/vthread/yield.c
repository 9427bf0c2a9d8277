/* Threads that do nothing but yield: the cost of a switch through the scheduler's queues. */
#include "workloads/vthread/driver.h"

#include <sys/param.h>

static const sb_param param_tasks = SB_DRIVER_TASKS("yields, of all threads together", "100000");
static const sb_param param_yielders = {.name = "yielders",
                                        .help = "virtual threads that share the yields",
                                        .kind = SB_PARAM_INTEGER,
                                        .fallback = "64",
                                        .min = 1,
                                        .max = 1e9};

static void *yield_share(void *share) {
    int64_t made = 0;
    for (; made < (intptr_t)share; made++)
        sb_yield();
    return sb_number_pointer(made);
}

static int64_t share_yields(const sb_round *round) {
    for (int64_t i = 0; i < round->width; i++) {
        int error = sb_vthread_spawn(NULL, &round->threads[i], yield_share,
                                     sb_number_pointer((round->tasks + i) / round->width));
        if (error) {
            sb_round_join(round, i);
            return error;
        }
    }
    return sb_round_join(round, round->width);
}

static sb_outcome setup(sb_trial *trial) {
    int64_t tasks = sb_trial_integer(trial, "tasks");
    int64_t yielders = sb_trial_integer(trial, "yielders");
    return sb_driver_setup(
        trial,
        (sb_driver_plan){.play = share_yields, .width = MIN(yielders, tasks), .expected = tasks});
}

const sb_workload sb_workload_yield = {
    .name = "yield",
    .summary = "virtual threads that only yield: the cost of a switch",
    .op = "yield",
    .params = (const sb_param *const[]){&param_tasks, &param_yielders, SB_DRIVER_PARAMS, NULL},
    .slicing = sb_driver_slicing,
    .setup = setup,
    SB_REPEATED_DRIVER_HOOKS};
