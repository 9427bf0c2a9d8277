#include "workloads/machine/rally.h"

#include <stealbench/base.h>

enum { TRIES_PER_CLOCK_READ = 1 << 12 };

/* A load and then a store would fetch the line twice, first to share it and then to own it. */
static bool play(sb_rally_line *line, uint64_t count, unsigned strokes, int64_t deadline) {
    for (unsigned tries = 1; strokes > 0; tries++) {
        uint64_t expected = count;
        if (atomic_compare_exchange_weak_explicit(&line->count, &expected, count + 1,
                                                  memory_order_relaxed, memory_order_relaxed)) {
            count += 2;
            strokes--;
            tries = 0;
        } else if (tries % TRIES_PER_CLOCK_READ == 0 && sb_now() > deadline) {
            return false;
        }
    }
    return true;
}

/* The clock runs from one of the server's strokes to another, which is whole round trips. */
bool sb_rally_serve(sb_rally_line *line, unsigned trips, int64_t deadline, double *one_way_ns) {
    uint64_t count = atomic_load_explicit(&line->count, memory_order_relaxed);
    if (!play(line, count, SB_RALLY_UNTIMED_TRIPS, deadline))
        return false;
    int64_t start = sb_now();
    bool finished = play(line, count + UINT64_C(2) * SB_RALLY_UNTIMED_TRIPS, trips, deadline);
    *one_way_ns = (double)(sb_now() - start) / (2.0 * trips);
    return finished;
}

/* The server may have made its first stroke already. */
bool sb_rally_return(sb_rally_line *line, unsigned trips, int64_t deadline) {
    uint64_t count = atomic_load_explicit(&line->count, memory_order_relaxed) | 1;
    return play(line, count, SB_RALLY_UNTIMED_TRIPS + trips, deadline);
}
