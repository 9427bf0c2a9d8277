/* The inside of a trial's process. */
#ifndef SB_HARNESS_TRIAL_CHILD_H
#define SB_HARNESS_TRIAL_CHILD_H

#include "harness/machine/affinity.h"
#include "harness/trial/trial.h"

/* Lies in shared memory, so what was written before a crash survives it. */
typedef struct {
    sb_trial_row row;
    sb_affinity ran_on;
    bool concluded; /* row.status is the child's own verdict */
} sb_trial_findings;

_Noreturn void sb_trial_child(const sb_trial_spec *spec, sb_trial_findings *findings);

#endif
