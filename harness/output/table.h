/* The table that `run` prints: a line for each combination of values, with means. */
#ifndef SB_HARNESS_TABLE_H
#define SB_HARNESS_TABLE_H

#include "harness/plan/plan.h"
#include "harness/trial/trial.h"

#include <stdio.h>

typedef struct sb_table sb_table;

sb_table *sb_table_new(const sb_comparison *comparison, sb_strings counters);
/* An observer for sb_study. */
void sb_table_observe(void *table, const sb_planned_trial *trial, const sb_trial_row *row);
void sb_table_print(const sb_table *table, FILE *out);

#endif
