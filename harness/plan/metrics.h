/* The metrics that a comparison can use: those of workloads/metric.h, counted events, and each
 * column for one operation. */
#ifndef SB_HARNESS_METRICS_H
#define SB_HARNESS_METRICS_H

#include "harness/plan/plan.h"
#include "workloads/metric.h"

/* Numeric columns of the CSV file, in groups. Each list ends with NULL. */
extern const char *const sb_total_columns[], *const sb_usage_columns[],
                                                 *const sb_simulated_columns[];
extern const char *const sb_probed_columns[];

/* Adds the columns that the comparison's workloads fill, after those that every file has. */
void sb_add_workload_columns(sb_strings *names, const sb_comparison *comparison);

/* Every name that the comparison may use as a metric. `counters` are the events' columns. */
sb_strings sb_available_metrics(const sb_comparison *comparison, sb_strings counters);

/* The definition of one of those. */
sb_metric sb_metric_define(const char *name);

/* Sets `metric` to the one of `available` that was typed. */
bool sb_metric_parse(sb_strings available, const char *typed, const char **metric, sb_error *error);

/* A value of the metric. One of a time may carry its unit. */
bool sb_metric_parse_bound(const char *metric, const char *text, const sb_topology_facts *machine,
                           double *bound, sb_error *error);

bool sb_metric_is_simulated(const char *metric);

/* Those that must be precise: `metric` first, then those of expect and require lines. */
sb_strings sb_key_metrics(const sb_comparison *comparison);

/* Whether the comparison names a sim_ metric. */
bool sb_simulation_wanted(const sb_comparison *comparison);

#endif
