#include "workloads/measure/ticks.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { READINGS = 16, CALIBRATION_NS = 1000000 };

bool sb_ticks_use_counter;

/* The kernel takes a counter off this list when it finds it unstable. */
bool sb_kernel_trusts_counter(const char *root) {
    char path[PATH_MAX], name[64];
    snprintf(path, sizeof path, "%s/sys/devices/system/clocksource/clocksource0/%s", root,
             "available_clocksource");
    FILE *file = fopen(path, "re");
    bool is_listed = false;
    while (file && !is_listed && fscanf(file, "%63s", name) == 1)
        is_listed = strcmp(name, "tsc") == 0 || strcmp(name, "arch_sys_counter") == 0;
    if (file)
        fclose(file);
    return is_listed;
}

__attribute__((constructor)) static void choose_clock(void) {
    sb_ticks_use_counter = sb_kernel_trusts_counter("");
}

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
