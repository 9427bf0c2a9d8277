/* What a worker does between tasks. It looks in its own deque, then searches the other queues, and
 * then goes idle. */
#include "locks/spinner.h"
#include "pool/internal.h"

#include <errno.h>

/* A worker looks at about this many inboxes and workers before it goes idle. A fork that it finds
 * during that search needs no signal. */
enum { SEARCH_LOOKS = 512 };

sb_pool *sb_worker_pool(const sb_worker *worker) {
    return worker->pool;
}

unsigned sb_worker_index(const sb_worker *worker) {
    return worker->index;
}

void sb_worker_run(sb_worker *worker, sb_task *task) {
    if (sb_pool_is_cancelling(worker->pool)) {
        sb_task_discard(task, -ECANCELED);
    } else if (__atomic_load_n(&task->state, __ATOMIC_RELAXED) & SB_TASK_JOB) {
        sb_invoke_slow_(worker, task);
    } else {
        /* For a joiner who wants to help. The releases pair with acquires in join.c. */
        int64_t outer_floor = atomic_load_explicit(&worker->typed_floor, memory_order_relaxed);
        atomic_store_explicit(&worker->typed_floor, sb_typed_top(&worker->typed),
                              memory_order_release);
        __atomic_store_n(&task->position, worker->deque.top, __ATOMIC_RELAXED);
        __atomic_store_n(&task->thief, sb_worker_tag(worker), __ATOMIC_RELEASE);
        sb_invoke_slow_(worker, task);
        atomic_store_explicit(&worker->typed_floor, outer_floor, memory_order_release);
        atomic_store_explicit(&worker->tasks_ended, sb_stat_read(&worker->tasks_ended) + 1,
                              memory_order_release);
    }
}

/* Counts a take, and returns whether the pool wants another worker to be signalled. */
static bool count_take(sb_worker *thief, bool is_steal) {
    sb_stat_add(&thief->steals, is_steal);
    thief->has_worked = true;
    SB_RACE_POINT("worker.stole");
    return sb_control_wants_signal(thief->pool, sb_control_load(thief->pool));
}

/* A thief that leaves work behind signals another worker. Usually it looks only at its victim. One
 * that has just been woken looks at every queue, because it may have taken another task than the
 * one that its signal was sent for. */
void sb_worker_note_take(sb_worker *thief, sb_deque *victim) {
    sb_pool *pool = thief->pool;
    bool was_signalled = !thief->has_worked;
    bool is_inbox =
        (uintptr_t)victim - (uintptr_t)pool->inboxes < pool->inbox_count * sizeof(sb_inbox);
    thief->source = victim;
    if (count_take(thief, !is_inbox) &&
        (was_signalled ? sb_pool_has_work(pool) : sb_deque_size(victim) > 0))
        sb_pool_signal(pool);
}

void sb_worker_note_typed_take(sb_worker *thief, const sb_typed_deque *victim) {
    bool was_signalled = !thief->has_worked;
    if (count_take(thief, true) &&
        (was_signalled ? sb_pool_has_work(thief->pool) : sb_typed_size(victim) > 0))
        sb_pool_signal(thief->pool);
}

static sb_steal_result steal_ordinary(sb_worker *thief, sb_deque *victim, sb_task **task) {
    sb_steal_result result = sb_deque_steal(victim, task);
    if (result == SB_STEAL_TAKEN)
        sb_worker_note_take(thief, victim);
    return result;
}

static sb_steal_result steal_typed(sb_worker *thief, sb_typed_deque *victim, sb_task **task) {
    sb_steal_result result = sb_typed_steal(victim, task);
    if (result == SB_STEAL_TAKEN)
        sb_worker_note_typed_take(thief, victim);
    return result;
}

/* The inboxes have the first `inboxes` numbers, and the workers' deques follow. */
static sb_steal_result steal_from(sb_worker *thief, unsigned queue, unsigned inboxes,
                                  sb_task **task) {
    sb_pool *pool = thief->pool;
    if (queue < inboxes)
        return steal_ordinary(thief, &pool->inboxes[queue].deque, task);
    sb_worker *victim = pool->workers[(queue - inboxes) / SB_DEQUES];
    return (queue - inboxes) % SB_DEQUES ? steal_typed(thief, &victim->typed, task)
                                         : steal_ordinary(thief, &victim->deque, task);
}

static unsigned scan_start(sb_worker *worker, unsigned queues) {
    if (worker->pool->options.fixed_scan_start)
        return 0;
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((worker->random >> 32) * queues >> 32);
}

sb_task *sb_worker_scan(sb_worker *worker) {
    sb_pool *pool = worker->pool;
    unsigned inboxes = pool->inbox_count;
    unsigned queues = inboxes + sb_pool_deque_count(pool);
    for (bool contended = true; contended;) {
        contended = false;
        for (unsigned left = queues, at = scan_start(worker, queues); left > 0; left--) {
            sb_task *task;
            sb_steal_result result = steal_from(worker, at, inboxes, &task);
            if (result == SB_STEAL_TAKEN)
                return task;
            at = at + 1 == queues ? 0 : at + 1;
            if (result == SB_STEAL_RETRY) {
                sb_stat_add(&worker->steal_conflicts, 1);
                contended = true;
            }
        }
    }
    return NULL;
}

static sb_task *search(sb_worker *worker) {
    sb_pool *pool = worker->pool;
    /* If blocked workers have come back and too many are active, this one goes idle. */
    if (sb_control_load(pool).active > pool->options.parallelism)
        return NULL;
    unsigned scans = SEARCH_LOOKS / (pool->inbox_count + atomic_load(&pool->worker_count));
    sb_spinner spinner = sb_spinner_start(pool->options.wait, SB_FOREVER);
    for (;; scans--) {
        sb_task *task = sb_worker_scan(worker);
        if (task || scans == 0 || !sb_spinner_step(&spinner))
            return task;
    }
}

static sb_task *next_task(sb_worker *worker) {
    sb_task *task = worker->pool->options.order == SB_ORDER_FIFO
                        ? sb_deque_pop_oldest(&worker->deque)
                        : sb_deque_pop_newest(&worker->deque);
    return task ? task : search(worker);
}

/* Runs tasks until it is time for the thread to end. The worker is then still active, and its deque
 * is empty. */
void sb_worker_serve(sb_worker *worker) {
    sb_pool *pool = worker->pool;
    worker->has_worked = false;
    for (int64_t retire_at = 0;;) {
        sb_task *task = next_task(worker);
        if (task) {
            sb_worker_run(worker, task);
            retire_at = 0;
            continue;
        }
        if (atomic_load(&pool->phase) == SB_POOL_DRAINED)
            return;
        if (retire_at == 0)
            retire_at = sb_after(pool->options.keep_alive_ns);
        else if (sb_now() >= retire_at)
            return;
        sb_worker_idle(worker, pool->options.wait, retire_at);
        worker->has_worked = false;
    }
}
