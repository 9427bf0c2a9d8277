/* From an experiment as it was typed to its plan. */
#ifndef SB_HARNESS_EXPERIMENT_H
#define SB_HARNESS_EXPERIMENT_H

#include "harness/plan/plan.h"

/* Also checks what the source says for the other profiles. */
bool sb_experiment_plan(const char *name, sb_source *source, const sb_plan_context *context,
                        sb_experiment *experiment, sb_error *error);

/* `arguments` are a workload's name and then key=values. */
bool sb_experiment_of_arguments(sb_strings arguments, const sb_plan_context *context,
                                sb_experiment *experiment, sb_error *error);

#endif
