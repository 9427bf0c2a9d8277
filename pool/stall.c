/* A pool has stalled if tasks are queued while all its threads are blocked, no other can start, and
 * nothing has changed for a second. */
#include "pool/internal.h"

#include <stdio.h>

/* Only the first is printed, since a program may well wait so for something outside the pool. */
static void report(const sb_pool *pool, sb_control control) {
    if (pool->stall.count == 1)
        fprintf(
            stderr,
            "stealbench: a pool is stuck: tasks are queued, all its %u threads are blocked, and "
            "%s\n",
            (unsigned)control.total,
            control.total == pool->options.max_pool_size ? "that is its max_pool_size"
                                                         : "the system starts no more");
}

void sb_pool_check_stall(sb_pool *pool) {
    sb_control control = sb_control_load(pool);
    if (control.active > 0 || !sb_pool_has_work(pool))
        return;
    if (sb_control_wants_signal(pool, control) && sb_pool_signal(pool) == 0)
        return; /* a replacement had failed to start, and this attempt did better */
    int64_t now = sb_now();
    pthread_mutex_lock(&pool->lifecycle);
    if (pool->stall.control != control.word) {
        pool->stall.control = control.word;
        pool->stall.since = now;
    } else if (now - pool->stall.since >= SB_STALL_NS) {
        pool->stall.since = SB_FOREVER;
        pool->stall.count++;
        report(pool, control);
    }
    pthread_mutex_unlock(&pool->lifecycle);
}
