/* The columns of an experiment's CSV file, and a finished trial as a record of them. */
#ifndef SB_HARNESS_COLUMNS_H
#define SB_HARNESS_COLUMNS_H

#include "harness/base/csv.h"
#include "harness/study/schedule.h"
#include "harness/trial/trial.h"

typedef struct {
    sb_strings keys, counters, metrics;
    bool simulated;
} sb_columns;

sb_columns sb_columns_of(const sb_experiment *experiment, sb_strings counters);
void sb_columns_header(const sb_columns *columns, sb_csv *csv);
void sb_columns_record(const sb_columns *columns, const sb_turn *turn, const sb_trial_row *row,
                       sb_csv *csv);

/* The columns that a comparison may use as metrics. */
sb_strings sb_columns_numeric(const sb_comparison *comparison, sb_strings counters);

#endif
