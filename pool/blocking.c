/* Compensation keeps the pool running while a worker is blocked. `blocked` rises before the active
 * count falls, and falls after that count rises, so the pool never looks quiescent in between. */
#include "pool/hooks.h"
#include "pool/internal.h"

#include <errno.h>

static bool try_deactivate(sb_pool *pool, sb_control seen) {
    SB_CHECK(seen.active > 0, "a worker that blocks was counted as active");
    sb_control next = seen;
    next.active--;
    if (!sb_control_replace(pool, seen, next))
        return false;
    sb_pool_after_deactivation(pool, next);
    return true;
}

/* Passes the caller's place in the active count to an idle worker or a spare. If none is needed or
 * allowed, it just lowers the count. */
static int compensate(sb_pool *pool) {
    const sb_pool_options *options = &pool->options;
    for (;;) {
        sb_control seen = sb_control_load(pool);
        bool enough_run = seen.active > options->min_runnable && seen.total >= options->parallelism;
        SB_RACE_POINT("blocking.compensate");
        if (seen.idle && seen.active <= options->parallelism) {
            if (sb_pool_substitute_idle(pool, seen))
                return 0;
        } else if (!enough_run && seen.total < options->max_pool_size) {
            SB_RACE_POINT("blocking.spare");
            int status = sb_pool_start_spare(pool);
            if (status <= 0)
                return status;
        } else if (!enough_run && options->fail_at_cap) {
            return -EAGAIN;
        } else if (try_deactivate(pool, seen)) {
            return 0;
        }
    }
}

int sb_worker_begin_blocking(sb_worker *worker) {
    if (worker->blocking_depth++ > 0)
        return 0;
    atomic_fetch_add(&worker->pool->blocked, 1);
    int error = compensate(worker->pool);
    if (error) {
        atomic_fetch_sub(&worker->pool->blocked, 1);
        worker->blocking_depth = 0;
    }
    return error;
}

int sb_blocking_begin(void) {
    sb_worker *worker = sb_worker_self();
    if (!worker)
        return sb_hooks_begin_blocking();
    /* The reserved worker has no place in the active count to pass on, but its forks may lack a
     * thread. */
    bool needs_thread = worker == worker->pool->reserved && !sb_control_load(worker->pool).total &&
                        sb_pool_has_work(worker->pool);
    int error = needs_thread ? sb_pool_signal(worker->pool) : 0;
    return error ? error : sb_worker_begin_blocking(worker);
}

void sb_blocking_end(void) {
    sb_worker *worker = sb_worker_self();
    if (!worker)
        sb_hooks_end_blocking();
    else if (worker->blocking_depth > (worker == worker->pool->reserved))
        sb_worker_end_wait(worker);
}

void sb_worker_begin_wait(sb_worker *worker) {
    if (worker->blocking_depth++ > 0)
        return;
    atomic_fetch_add(&worker->pool->blocked, 1);
    sb_pool_after_deactivation(worker->pool, sb_control_add(worker->pool, -1, 0));
}

void sb_worker_end_wait(sb_worker *worker) {
    SB_CHECK(worker->blocking_depth > 0, "every end of a wait has a beginning");
    if (--worker->blocking_depth > 0)
        return;
    sb_control_add(worker->pool, 1, 0);
    atomic_fetch_sub(&worker->pool->blocked, 1);
}
