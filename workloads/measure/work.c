#include "workloads/measure/work.h"

#include <stealbench/base.h>

enum { ROUNDS = 64, STEPS = 200000 };

double sb_work_calibrate(void) {
    /* The fastest round is the one that nothing interrupted. */
    int64_t fastest = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = sb_now();
        sb_work_keep(sb_work((uint64_t)start, STEPS));
        int64_t elapsed = sb_now() - start;
        if (elapsed > 0 && elapsed < fastest)
            fastest = elapsed;
    }
    return (double)STEPS / (double)fastest;
}
