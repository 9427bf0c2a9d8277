/* The columns of an experiment's CSV file, and a finished trial as a record of them. */
#ifndef SB_HARNESS_COLUMNS_H
#define SB_HARNESS_COLUMNS_H

#include "harness/base/csv.h"
#include "harness/output/run.h"

typedef struct {
    sb_strings keys, counters, metrics;
    bool simulated;
} sb_columns;

/* The columns that are neither keys nor metrics. */
sb_strings sb_descriptive_columns(void);

sb_columns sb_columns_of(const sb_experiment *experiment, sb_strings counters);
void sb_columns_header(const sb_columns *columns, sb_csv *csv);
void sb_columns_record(const sb_columns *columns, const sb_planned_trial *planned,
                       const sb_trial_row *row, sb_csv *csv);

/* The value of any metric: its formula over `column_value`, or NAN. */
double sb_metric_value(const char *metric,
                       double (*column_value)(const void *source, const char *column),
                       const void *source);

/* The same for a row. */
double sb_row_metric(const sb_trial_row *row, const sb_workload *workload, sb_strings counters,
                     const char *metric);

#endif
