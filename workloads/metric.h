/*
 * The one definition of each metric. The harness checks experiment files against it and copies it
 * into study.json, where the report finds it.
 *
 * A metric is a column of the CSV file, or a quotient of two columns.
 */
#ifndef SB_WORKLOADS_METRIC_H
#define SB_WORKLOADS_METRIC_H

#include <stdbool.h>

typedef enum {
    SB_LOWER_IS_BETTER,
    SB_HIGHER_IS_BETTER,
    SB_NEITHER_IS_BETTER /* it describes the trial, as a number of samples does */
} sb_direction;

typedef struct {
    const char *name;
    const char *label; /* for people; "{op}" stands for the workload's operation */
    const char *unit;  /* "ns", "per_s", "KiB", "bytes", or "" for a plain number */
    sb_direction better;
    /* A quotient is scale * numerator / denominator. A column has NULL here. */
    const char *numerator, *denominator;
    double scale;
    bool needs_whole_window; /* short slices would change it, as they would a longest wait */
} sb_metric;

/* Ends with a NULL name. */
extern const sb_metric sb_metrics[];

/* NULL if there is none of that name. */
const sb_metric *sb_metric_find(const char *name);

#endif
