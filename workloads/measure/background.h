/* Background load: CPU-bound processes beside a trial, placed as its threads are. They die with
 * the trial's process, however that ends. */
#ifndef SB_WORKLOADS_BACKGROUND_H
#define SB_WORKLOADS_BACKGROUND_H

#include "workloads/workload.h"

extern const sb_param sb_param_background;

/* For a workload's `fork_bystanders`. They sleep at first, so as not to slow its set-up. */
sb_outcome sb_background_fork(sb_trial *trial);

/* Makes them all runnable. */
void sb_background_start(void);

/* Ends them. SB_FAILED if one had ended already, and so the load was not what the row says. */
sb_outcome sb_background_stop(sb_trial *trial);

#endif
