/* The inside of a trial's window: it times each slice, and adds up what the slices used. */
#ifndef SB_HARNESS_WINDOW_H
#define SB_HARNESS_WINDOW_H

#include "harness/trial/trial.h"
#include "harness/trial/usage_meter.h"

/* All zeroes but for the first two members is an empty one. */
typedef struct {
    sb_trial *trial;
    sb_counters *counters;
    sb_usage_meter own, peer;
    uint64_t slices;
    double clock_sum_ghz;
    unsigned clock_readings;
    int64_t wall_ns;
    int64_t latest_ns; /* of the latest `run`, counted or not */
} sb_window;

sb_outcome sb_window_run_uncounted(sb_window *window, uint64_t iterations);
sb_outcome sb_window_run_slice(sb_window *window, uint64_t iterations);

/* After the workload's `verify`. Notes what could not be measured. */
void sb_window_fill_row(const sb_window *window, sb_trial_row *row);

#endif
