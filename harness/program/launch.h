/* Starts the user's program once, with the keys of the workload `command` but outside a trial. */
#ifndef SB_HARNESS_LAUNCH_H
#define SB_HARNESS_LAUNCH_H

#include "harness/plan/plan.h"
#include "harness/trial/trial.h"
#include "workloads/command/interposer.h"

/* The spec of the one trial that `assignments`, each "key=value", describe. */
bool sb_program_spec(sb_strings assignments, const sb_plan_context *context, sb_trial_spec *spec,
                     sb_error *error);

/* The key of "key=value", in lower case. */
const char *sb_assignment_key(const char *assignment);

/* Refuses a key that is not among `allowed`, which spaces separate. */
bool sb_program_allow_keys(sb_strings assignments, const char *command, const char *allowed,
                           sb_error *error);

/* Gives this process the CPUs, the environment and the standard input that the program is to have.
 * A child inherits them. */
bool sb_program_prepare(const sb_trial_spec *spec, const sb_interposer_choice *interposer,
                        sb_error *error);

/* Becomes the program, or else exits as a shell would: with 127 if it is missing, or with 126. */
_Noreturn void sb_program_become(const sb_trial_spec *spec);

#endif
