/* The slow path of a fork, taken when the deque's top reaches its limit. */
#include "pool/internal.h"

#include <errno.h>

/* Enough forks to pay for the barrier that the next sleeper will need. */
enum { UNHEARD_FORKS_BEFORE_UNFENCING = 512 };

/* The next push that could fill the ring or set a new peak. */
static int64_t next_limit(const sb_worker *worker, int64_t size) {
    int64_t room = (int64_t)sb_tally_read(&worker->peak_queue) + 1;
    if (room > sb_deque_capacity(&worker->deque) || worker->pool->skips_peak_queue)
        room = sb_deque_capacity(&worker->deque);
    return worker->deque.top - size + room;
}

static void unfence(sb_worker *worker, int64_t size) {
    sb_pool *pool = worker->pool;
    /* Either someone stepping down sees this limit and makes a request, or we see that they did. */
    __atomic_store_n(&worker->deque.limit, next_limit(worker, size), __ATOMIC_SEQ_CST);
    SB_RACE_POINT("fork.unfenced");
    if (sb_control_wants_signal(pool, sb_control_load(pool)) || atomic_load(&pool->cancelling))
        __atomic_store_n(&worker->deque.limit, SB_LIMIT_FENCED, __ATOMIC_SEQ_CST);
}

static void after_fenced_push(sb_worker *worker, int64_t size) {
    sb_pool *pool = worker->pool;
    if (sb_control_wants_signal(pool, sb_control_load(pool))) {
        worker->unheard_forks = 0;
        if (size == 1)
            sb_pool_signal(pool);
    } else if (++worker->unheard_forks == UNHEARD_FORKS_BEFORE_UNFENCING) {
        worker->unheard_forks = 0;
        if (pool->has_barrier)
            unfence(worker, size);
    }
}

/* If a thief was quicker, the fork has succeeded after all, and the ring is empty. */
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

    int64_t limit = __atomic_load_n(&deque->limit, __ATOMIC_RELAXED);
    if (limit < SB_LIMIT_FENCED)
        __atomic_store_n(&deque->limit, SB_LIMIT_FENCED, __ATOMIC_SEQ_CST);
    if (limit <= SB_LIMIT_FENCED)
        sb_deque_fence(deque);
    SB_RACE_POINT("fork.pushed");

    int64_t size = sb_deque_size(deque);
    if (size == sb_deque_capacity(deque) && sb_deque_grow(deque) != 0)
        return retract(worker, -ENOMEM);
    if ((uint64_t)size > sb_tally_read(&worker->peak_queue))
        atomic_store_explicit(&worker->peak_queue, (uint64_t)size, memory_order_relaxed);

    if (limit <= SB_LIMIT_FENCED)
        after_fenced_push(worker, size);
    else /* This fails only if a request came in, whose barrier then covers this push. */
        __atomic_compare_exchange_n(&deque->limit, &limit, next_limit(worker, size), false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return 0;
}
