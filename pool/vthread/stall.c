/* A scheduler has stalled if threads are ready and for a second no carrier has dispatched one. The
 * cause does not matter: the carriers may be pinned, blocked, deadlocked or computing. */
#include "pool/vthread/internal.h"

#include <stdio.h>

/* Only the first is printed, since a program may well keep its carriers for so long on purpose. */
static void report(sb_scheduler *scheduler, int64_t duration) {
    const sb_scheduler_options *options = &scheduler->options;
    unsigned carriers = sb_control_load(scheduler->pool).total;
    sb_scheduler_emit(scheduler->carriers, SB_EVENT_STALL, 0, duration);
    if (!options->on_event && !scheduler->stalls)
        fprintf(stderr,
                "stealbench: virtual threads are ready, but none could run for a second: threads "
                "that block, wait pinned or compute hold every carrier (%u, of a max_pool_size of "
                "%u)\n",
                carriers, options->max_pool_size);
    scheduler->stalls++;
}

/* A long gap between two ticks counts as a short one, because the process was stopped meanwhile. */
void sb_stall_check(sb_scheduler *scheduler, bool any_has_moved, int64_t elapsed) {
    int64_t *stalled_ns = &scheduler->watchdog.stalled_ns, before = *stalled_ns;
    bool is_still = !any_has_moved && sb_pool_has_work(scheduler->pool);
    *stalled_ns = is_still ? before + sb_earlier(elapsed, SB_LONGEST_NAP_NS) : 0;
    if (before < SB_STALL_NS && *stalled_ns >= SB_STALL_NS)
        report(scheduler, *stalled_ns);
}
