/* Threads that only return their own numbers: the cost of a thread's whole life. */
#include "workloads/vthread/driver.h"

#include <sys/param.h>

static const sb_param param_tasks = SB_DRIVER_TASKS("threads to spawn and join", "100000");
static const sb_param param_batch = {.name = "batch",
                                     .help = "threads spawned before the first of them is joined",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "1000",
                                     .min = 1,
                                     .max = 1e9};

static void *return_number(void *number) {
    return number;
}

static int64_t spawn_and_join(const sb_round *round) {
    int64_t sum = 0;
    for (int64_t done = 0; done < round->tasks; done += round->width) {
        int64_t count = MIN(round->width, round->tasks - done);
        for (int64_t i = 0; i < count; i++) {
            int error = sb_vthread_spawn(NULL, &round->threads[i], return_number,
                                         sb_number_pointer(done + i + 1));
            if (error) {
                sb_round_join(round, i);
                return error;
            }
        }
        sum += sb_round_join(round, count);
    }
    return sum;
}

/* Each batch reuses the stacks of the one before. */
static sb_slicing slicing(const sb_trial *trial) {
    sb_slicing terms = sb_driver_slicing(trial);
    terms.cache_bound = true;
    return terms;
}

static sb_outcome setup(sb_trial *trial) {
    int64_t tasks = sb_trial_integer(trial, "tasks"), batch = sb_trial_integer(trial, "batch");
    return sb_driver_setup(trial, (sb_driver_plan){.play = spawn_and_join,
                                                   .width = MIN(batch, tasks),
                                                   .expected = tasks * (tasks + 1) / 2});
}

const sb_workload sb_workload_spawn = {
    .name = "spawn",
    .summary = "virtual threads that end at once: the cost of spawn and join",
    .op = "thread",
    .params = (const sb_param *const[]){&param_tasks, &param_batch, SB_DRIVER_PARAMS, NULL},
    .slicing = slicing,
    .setup = setup,
    SB_REPEATED_DRIVER_HOOKS};
