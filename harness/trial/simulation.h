/*
 * Cache misses without a PMU: a one-worker trial is repeated, for one iteration, in a copy of this
 * program under Callgrind. The simulation knows no coherence traffic and no prefetcher, so it says
 * nothing about several workers, and its counts have columns of their own.
 */
#ifndef SB_HARNESS_SIMULATION_H
#define SB_HARNESS_SIMULATION_H

#include "harness/trial/trial.h"

bool sb_simulation_suits(const sb_trial *trial);

/* Sets row->simulated, or notes why not. Takes what it spends from `allowance_ns`. Returns as
 * sb_trial_execute does. */
int sb_simulation_run(const sb_trial_spec *spec, int64_t *allowance_ns, sb_trial_row *row);

#endif
