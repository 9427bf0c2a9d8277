/*
 * A rally: two threads pass one cache line back and forth. The server makes its count odd, and the
 * other thread makes it even again. Neither pauses, because a PAUSE can take longer than the move.
 * The accesses are relaxed, since the count publishes nothing.
 */
#ifndef SB_WORKLOADS_RALLY_H
#define SB_WORKLOADS_RALLY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* These come before the timed trips, and wait for the other thread to arrive. */
enum { SB_RALLY_UNTIMED_TRIPS = 2 };

/* Lines this far apart are not prefetched together, and have different homes in a sliced cache. */
typedef struct {
    _Alignas(128) _Atomic uint64_t count;
} sb_rally_line;

/* Both threads make the same calls in the same order, on a line whose count is even. They return
 * false once sb_now() has passed `deadline`, and the line is then of no further use. */

/* Sets `one_way_ns` to the mean over `trips` round trips. */
bool sb_rally_serve(sb_rally_line *line, unsigned trips, int64_t deadline, double *one_way_ns);
bool sb_rally_return(sb_rally_line *line, unsigned trips, int64_t deadline);

#endif
