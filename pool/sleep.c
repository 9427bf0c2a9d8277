/*
 * A task that sleeps in its parker, on any lock or for any other reason, is compensated without
 * having to say so.
 *
 * It is not compensated at once. While a busy lock changes hands, the last owner may be asleep
 * before the next is awake. A pool that took each such moment for blocking would start spares up to
 * its cap, and they would only queue for the same lock. So a worker counts as blocked once one of
 * its sleeps has ended without a wake-up, and the first sleep is cut short to find that out.
 *
 * A task whose lock has a policy that never sleeps is sent to sleep after a long spin, if other
 * tasks are queued. One of those may be what it waits for. The worker counts the spinning, so that
 * many short waits with a deadline add up.
 */
#include "locks/parker.h"
#include "pool/internal.h"

#include <errno.h>

/* Returns whether the thread was woken. */
static bool nap(sb_parker *self, unsigned state, int64_t deadline, int64_t longest_ns) {
    sb_parker_sleep(self, state, sb_earlier(deadline, sb_after(longest_ns)));
    return atomic_load_explicit(&self->state, memory_order_relaxed) != state;
}

static bool sleep_as_blocked(sb_worker *worker, sb_parker *self, unsigned state, int64_t deadline) {
    int saved = errno; /* starting a thread may change it */
    sb_worker_begin_wait(worker);
    bool was_woken;
    do
        if (!(was_woken = nap(self, state, deadline, SB_LONGEST_NAP_NS)))
            sb_pool_check_stall(worker->pool);
    while (!was_woken && sb_now() < deadline);
    sb_worker_end_wait(worker);
    errno = saved;
    return was_woken;
}

bool sb_worker_must_park(void) {
    sb_worker *worker = sb_worker_self();
    return worker && !worker->blocking_depth &&
           (worker->slept_in_vain || ++worker->spin_checks % SB_CHECKS_PER_LONG_SPIN == 0) &&
           sb_pool_has_work(worker->pool);
}

void sb_worker_sleep(sb_parker *self, unsigned state, int64_t deadline) {
    sb_worker *worker = sb_worker_self();
    if (!worker)
        sb_parker_sleep(self, state, deadline);
    else if (worker->blocking_depth)
        sleep_as_blocked(worker, self, state, deadline);
    else if (worker->slept_in_vain)
        worker->slept_in_vain = !sleep_as_blocked(worker, self, state, deadline);
    else
        worker->slept_in_vain = !nap(self, state, deadline, SB_SLEEP_GRACE_NS);
}
