/* The slow path of a fork, taken when the deque's top reaches its limit. */
#include "pool/internal.h"
#include "pool/system/barrier.h"

#include <errno.h>

int64_t sb_fork_fence(int64_t *top, int64_t *limit) {
    int64_t seen = __atomic_load_n(limit, __ATOMIC_RELAXED);
    if (seen < SB_LIMIT_FENCED)
        __atomic_store_n(limit, SB_LIMIT_FENCED, __ATOMIC_SEQ_CST);
    if (seen <= SB_LIMIT_FENCED)
        __atomic_store_n(top, *top, __ATOMIC_SEQ_CST); /* as in sb_deque_fence */
    SB_RACE_POINT("fork.pushed");
    return seen;
}

/* While no thread can be started, forks stop asking for one. Submissions and workers that block
 * still do, and the worker that they get will ask the forks for signals again. */
static bool signal_may_succeed(sb_pool *pool) {
    sb_control control = sb_control_load(pool);
    return sb_control_wants_signal(pool, control) &&
           (control.idle || !atomic_load_explicit(&pool->start_retry_at, memory_order_relaxed));
}

static void unfence(sb_pool *pool, int64_t *limit, int64_t next_limit) {
    /* Either a worker that deactivates sees this limit and makes a request, or we see below that it
     * has deactivated. */
    __atomic_store_n(limit, next_limit, __ATOMIC_SEQ_CST);
    SB_RACE_POINT("fork.unfenced");
    if (signal_may_succeed(pool) || atomic_load(&pool->cancelling))
        __atomic_store_n(limit, SB_LIMIT_FENCED, __ATOMIC_SEQ_CST);
}

void sb_fork_announce(sb_worker *worker, int64_t *limit, int64_t seen, int64_t size,
                      int64_t next_limit) {
    sb_pool *pool = worker->pool;
    if (seen > SB_LIMIT_FENCED) {
        /* This fails only if a request came in, whose barrier then covers this push. */
        __atomic_compare_exchange_n(limit, &seen, next_limit, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        return;
    }
    if (signal_may_succeed(pool)) {
        worker->needless_fences = 0;
        if (size == 1)
            sb_pool_signal(pool);
    } else if (++worker->needless_fences % SB_FENCED_FORKS == 0 &&
               worker->needless_fences >= SB_FENCED_FORKS * sb_process_barrier_weight()) {
        worker->needless_fences = 0;
        if (atomic_load_explicit(&pool->start_retry_at, memory_order_relaxed))
            sb_pool_signal(pool);
        if (pool->has_barrier && !sb_process_barrier_has_failed())
            unfence(pool, limit, next_limit);
    }
}

/* The next push that could fill the ring or set a new peak. In FIFO order that is most pushes. */
static int64_t next_limit(const sb_worker *worker, int64_t size) {
    int64_t room = (int64_t)sb_stat_read(&worker->peak_queue) + 1;
    if (room > sb_deque_capacity(&worker->deque) || worker->pool->carries_vthreads)
        room = sb_deque_capacity(&worker->deque);
    return worker->deque.top - size + room;
}

/* Takes back the task that was just pushed, and ends it with `error`. If a thief was quicker, the
 * ring is empty and the fork has succeeded after all. */
static int retract(sb_worker *worker, int error) {
    sb_task *task = sb_deque_pop_newest(&worker->deque);
    if (!task)
        return 0;
    sb_task_discard(task, error);
    return error;
}

int sb_fork_slow_(sb_worker *worker) {
    sb_deque *deque = &worker->deque;
    if (sb_pool_is_cancelling(worker->pool))
        return retract(worker, -ECANCELED);

    int64_t limit = sb_fork_fence(&deque->top, &deque->limit);
    int64_t size = sb_deque_size(deque);
    SB_CHECK(size <= sb_deque_capacity(deque), "a push always finds a free slot");
    if (size == sb_deque_capacity(deque) && sb_deque_grow(deque) != 0)
        return retract(worker, -ENOMEM);
    if ((uint64_t)size > sb_stat_read(&worker->peak_queue))
        atomic_store_explicit(&worker->peak_queue, (uint64_t)size, memory_order_relaxed);
    sb_fork_announce(worker, &deque->limit, limit, size, next_limit(worker, size));
    return 0;
}
