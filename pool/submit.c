/*
 * Submissions go to one of several inboxes: deques whose owner is whoever holds their lock. A
 * thread keeps to one inbox, which keeps its submissions in order, and moves on when it finds it
 * locked.
 *
 * A submitter holds the lock until it is done with the pool. So once a shutdown has passed through
 * every lock, no submission is under way and none of them can touch a destroyed pool.
 */
#include "pool/internal.h"

#include <errno.h>
#include <sched.h>

static bool try_lock(sb_inbox *inbox) {
    /* Acquire pairs with unlock. */
    return !atomic_load_explicit(&inbox->locked, memory_order_relaxed) &&
           !atomic_exchange_explicit(&inbox->locked, true, memory_order_acquire);
}

static void unlock(sb_inbox *inbox) {
    atomic_store_explicit(&inbox->locked, false, memory_order_release);
}

/* Out of line, so that the address of `probe` is the current carrier's. */
__attribute__((noinline)) static sb_inbox *lock_some_inbox(sb_pool *pool) {
    static atomic_uint probes_given;
    static _Thread_local unsigned probe;
    if (probe == 0)
        probe = atomic_fetch_add_explicit(&probes_given, 1, memory_order_relaxed) + 1;
    for (;; sched_yield())
        for (unsigned tries = 0; tries < pool->inbox_count; tries++, probe++) {
            sb_inbox *inbox = &pool->inboxes[probe & (pool->inbox_count - 1)];
            if (try_lock(inbox))
                return inbox;
            SB_RACE_POINT("submit.contended");
        }
}

static int push_locked(sb_pool *pool, sb_deque *deque, sb_task *task) {
    if (sb_deque_size(deque) + 1 == sb_deque_capacity(deque) && sb_deque_grow(deque) != 0)
        return -ENOMEM;
    SB_RACE_POINT("submit.accepted");
    sb_deque_push_(deque, task);
    sb_deque_fence(deque);
    if (!atomic_load(&pool->has_submissions))
        atomic_store(&pool->has_submissions, true);
    int error = sb_pool_signal(pool);
    if (!error)
        return 0;
    /* No thread could start. If the pool has one already, it will reach the task in the end. */
    sb_control control = sb_control_load(pool);
    if (control.total > 0 || !sb_deque_pop_newest(deque))
        return 0;
    sb_pool_check_quiescence(pool); /* a waiter may have seen the task */
    return error;
}

int sb_pool_offer(sb_pool *pool, sb_task *task) {
    sb_inbox *inbox = lock_some_inbox(pool);
    bool is_open = atomic_load(&pool->phase) == SB_POOL_OPEN;
    int error = is_open ? push_locked(pool, &inbox->deque, task) : -ESHUTDOWN;
    unlock(inbox);
    return error;
}

void sb_pool_requeue(sb_pool *pool, sb_task *task) {
    sb_inbox *inbox = lock_some_inbox(pool);
    int error = push_locked(pool, &inbox->deque, task);
    unlock(inbox);
    if (error)
        sb_task_discard(task, error);
}

int sb_pool_submit(sb_pool *pool, sb_task *task) {
    int error = sb_pool_offer(pool, task);
    if (error)
        sb_task_discard(task, error);
    return error;
}

int sb_pool_invoke(sb_pool *pool, sb_task *task) {
    sb_worker *worker = sb_worker_self();
    if (worker && worker->pool == pool)
        return sb_invoke(worker, task);
    int error = sb_pool_submit(pool, task);
    return error ? error : sb_task_wait(task, SB_FOREVER);
}

void sb_pool_await_submitters(sb_pool *pool) {
    for (unsigned i = 0; i < pool->inbox_count; i++) {
        while (!try_lock(&pool->inboxes[i]))
            sched_yield();
        unlock(&pool->inboxes[i]);
    }
}
