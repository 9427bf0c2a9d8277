/*
 * Quiescence and termination. A pool is quiescent when no task is queued, running or blocked, and
 * terminated when it has been shut down and all its threads have left.
 *
 * The thread that lowers the active count to 0 calls sb_pool_check_quiescence. A thread that begins
 * to wait, or that closes the pool, records that first and then checks for itself. So at least one
 * of the two sees the other.
 */
#include "locks/parker.h"
#include "locks/waiter_list.h"
#include "pool/internal.h"

#include <errno.h>

static bool is_terminated(sb_pool *pool) {
    if (atomic_load(&pool->phase) != SB_POOL_DRAINED)
        return false;
    sb_control control = sb_control_load(pool);
    return control.total == 0 && pool->starting == 0;
}

static int await_state(sb_pool *pool, bool (*reached)(sb_pool *), int64_t deadline) {
    sb_worker *worker = sb_worker_self();
    if (worker && worker->pool == pool)
        return -EDEADLK;
    if (sb_pool_is_orphan(pool))
        return -ESHUTDOWN;
    sb_pool_waiter self = {.parker = sb_parker_self()};
    pthread_mutex_lock(&pool->lifecycle);
    SB_WAITERS_APPEND(&pool->waiters, &self);
    atomic_store(&pool->has_waiters, true);
    bool done, in_time = true;
    while (!(done = reached(pool)) && in_time) {
        pthread_mutex_unlock(&pool->lifecycle);
        int64_t nap_end = sb_earlier(deadline, sb_after(SB_LONGEST_NAP_NS));
        if (sb_park_for(&(sb_wait_reason){.what = "a pool", .object = pool}, false, nap_end) != 0) {
            in_time = nap_end < deadline;
            sb_pool_check_stall(pool);
        }
        pthread_mutex_lock(&pool->lifecycle);
    }
    SB_WAITERS_REMOVE(&pool->waiters, &self);
    atomic_store(&pool->has_waiters, pool->waiters.first != NULL);
    pthread_mutex_unlock(&pool->lifecycle);
    sb_note_acquire(&pool->control);
    return done ? 0 : -ETIMEDOUT;
}

int sb_pool_await_quiescence(sb_pool *pool, int64_t deadline) {
    return await_state(pool, sb_pool_is_quiescent, deadline);
}

int sb_pool_await_termination(sb_pool *pool, int64_t deadline) {
    return await_state(pool, is_terminated, deadline);
}

static void advance_phase(sb_pool *pool, sb_pool_phase phase) {
    pthread_mutex_lock(&pool->lifecycle);
    if (atomic_load(&pool->phase) < phase)
        atomic_store(&pool->phase, phase);
    pthread_mutex_unlock(&pool->lifecycle);
}

int sb_pool_shutdown(sb_pool *pool) {
    if (pool->is_common)
        return -EPERM;
    if (sb_pool_is_orphan(pool))
        return 0;
    advance_phase(pool, SB_POOL_CLOSING);
    SB_RACE_POINT("shutdown.closing");
    sb_pool_await_submitters(pool);
    advance_phase(pool, SB_POOL_CLOSED);
    sb_pool_check_quiescence(pool);
    return 0;
}

int sb_pool_shutdown_now(sb_pool *pool) {
    if (pool->is_common)
        return -EPERM;
    if (sb_pool_is_orphan(pool))
        return 0;
    advance_phase(pool, SB_POOL_CLOSING);
    atomic_store(&pool->cancelling, true);
    sb_pool_request_signals(pool); /* forks check the flag on their slow path only */
    pthread_mutex_lock(&pool->lifecycle);
    for (unsigned i = 0, count = atomic_load(&pool->worker_count); i < count; i++) {
        sb_parker *parker = atomic_load_explicit(&pool->workers[i]->parker, memory_order_acquire);
        sb_parker *borrower = atomic_load(&pool->workers[i]->borrower);
        if (parker)
            sb_interrupt(parker);
        if (borrower)
            sb_interrupt(borrower);
    }
    pthread_mutex_unlock(&pool->lifecycle);
    return sb_pool_shutdown(pool);
}
