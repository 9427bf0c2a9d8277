/* The inside of a trial's process. */
#ifndef SB_HARNESS_CHILD_H
#define SB_HARNESS_CHILD_H

#include "harness/trial/exchange.h"

/* Call it first in `main`. It returns unless the harness started this process as a trial.
 * `workloads` ends with NULL. */
void sb_trial_serve(int argc, char **argv, const sb_workload *const *workloads);

#endif
