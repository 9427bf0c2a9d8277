/* Finds the program's data, and experiments by name or by path. */
#ifndef SB_HARNESS_CATALOG_H
#define SB_HARNESS_CATALOG_H

#include "harness/plan/plan.h"

/* Where a folder of the source tree, such as "scripts", is now: under its last name in
 * ../share/stealbench from the executable if that exists, or else in the source tree. */
const char *sb_data_path(const char *source_folder);

/* Refuses what is no workload's name, and says so if it is an experiment's. */
bool sb_catalog_check_workload(const char *typed, sb_error *error);

/* The folder of the contests with other runtimes, and the name that stands for all of them. */
#define SB_RACE "race"

/* Each of `names` is a built-in experiment, SB_RACE or a file. With none: every built-in experiment
 * outside the race, by position. */
bool sb_catalog_load(sb_strings names, const sb_plan_context *context, sb_experiments *experiments,
                     sb_error *error);

#endif
