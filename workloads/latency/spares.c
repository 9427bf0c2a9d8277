#include "workloads/latency/spares.h"

const sb_param sb_param_max_pool_size = {
    .name = "max_pool_size",
    .help = "the most carriers, blocked ones included; 0 for 256, or the parallelism if higher",
    .kind = SB_PARAM_INTEGER,
    .fallback = "0",
    .max = SB_MAX_THREADS};

const sb_param sb_param_min_runnable = {
    .name = "min_runnable",
    .help = "a spare starts rather than leave fewer carriers running; 0 for half the parallelism",
    .kind = SB_PARAM_INTEGER,
    .fallback = "0",
    .max = SB_MAX_THREADS};

const char *sb_spare_params_check(const sb_trial *trial, unsigned parallelism) {
    int64_t cap = sb_trial_integer(trial, "max_pool_size");
    if (cap != 0 && cap < parallelism)
        return "max_pool_size is less than the carriers that run at once";
    if (sb_trial_integer(trial, "min_runnable") > parallelism)
        return "min_runnable is more than the carriers that run at once";
    return NULL;
}

void sb_spare_params_apply(const sb_trial *trial, sb_scheduler_options *options) {
    options->max_pool_size = (unsigned)sb_trial_integer(trial, "max_pool_size");
    options->min_runnable = (unsigned)sb_trial_integer(trial, "min_runnable");
}
