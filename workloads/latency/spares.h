/* The keys that govern a scheduler's spare carriers. */
#ifndef SB_WORKLOADS_SPARES_H
#define SB_WORKLOADS_SPARES_H

#include "workloads/workload.h"

#include <stealbench/scheduler.h>

extern const sb_param sb_param_max_pool_size, sb_param_min_runnable;

#define SB_SPARE_PARAMS &sb_param_max_pool_size, &sb_param_min_runnable

/* For the workload's `check`. */
const char *sb_spare_params_check(const sb_trial *trial, unsigned parallelism);

void sb_spare_params_apply(const sb_trial *trial, sb_scheduler_options *options);

#endif
