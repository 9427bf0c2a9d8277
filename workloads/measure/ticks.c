#include "workloads/measure/ticks.h"

#include <stealbench/base.h>

enum { READINGS = 16, CALIBRATION_NS = 1000000 };

/* The narrowest bracket is one that nothing interrupted. */
sb_instant sb_instant_now(void) {
    sb_instant best = {0};
    int64_t narrowest = INT64_MAX;
    for (int reading = 0; reading < READINGS; reading++) {
        int64_t before = sb_ticks();
        int64_t now = sb_now();
        int64_t width = sb_ticks() - before;
        if (width >= 0 && width < narrowest) {
            narrowest = width;
            best = (sb_instant){before + width / 2, now};
        }
    }
    return best;
}

double sb_ns_per_tick_between(sb_instant start, sb_instant end) {
    return (double)(end.nanoseconds - start.nanoseconds) / (double)(end.ticks - start.ticks);
}

double sb_ticks_calibrate(void) {
    sb_instant start = sb_instant_now();
    while (sb_now() - start.nanoseconds < CALIBRATION_NS) {
    }
    return sb_ns_per_tick_between(start, sb_instant_now());
}
