#include "workloads/measure/ticks.h"

#include <stealbench/base.h>

enum { READINGS = 16, CALIBRATION_NS = 1000000 };

typedef struct {
    int64_t ticks, nanoseconds;
} instant;

/* The narrowest bracket is one that nothing interrupted. */
static instant read_both_clocks(void) {
    instant best = {0};
    int64_t narrowest = INT64_MAX;
    for (int reading = 0; reading < READINGS; reading++) {
        int64_t before = sb_ticks();
        int64_t now = sb_now();
        int64_t width = sb_ticks() - before;
        if (width >= 0 && width < narrowest) {
            narrowest = width;
            best = (instant){before + width / 2, now};
        }
    }
    return best;
}

double sb_ticks_calibrate(void) {
    instant start = read_both_clocks();
    while (sb_now() - start.nanoseconds < CALIBRATION_NS) {
    }
    instant end = read_both_clocks();
    return (double)(end.nanoseconds - start.nanoseconds) / (double)(end.ticks - start.ticks);
}
