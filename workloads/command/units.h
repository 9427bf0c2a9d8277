/*
 * The units that programs print beside their numbers. Each function scales a number that stands
 * from `start` to `after` within the lines of `text`. It returns NULL, or what is wrong.
 */
#ifndef SB_WORKLOADS_COMMAND_UNITS_H
#define SB_WORKLOADS_COMMAND_UNITS_H

#include <stdbool.h>

/* To nanoseconds. Without a unit of its own, it has `unit_ns`. If that is 0, it has the unit of a
 * heading such as "latency (us)", or else milliseconds. */
const char *sb_scale_latency(const char *text, const char *start, const char *after, double unit_ns,
                             double *number);

/* By a prefix, as in 12.5k or 3 GB/s. A rate becomes one for each second. */
const char *sb_scale_amount(const char *text, const char *start, const char *after, bool is_rate,
                            double *number);

#endif
