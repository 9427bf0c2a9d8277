/* What a worker does between tasks. It looks in its own deque, then searches the other queues, and
 * then goes idle. */
#include "locks/spinner.h"
#include "pool/internal.h"

#include <errno.h>
#include <stdlib.h>

/* A worker looks at about this many inboxes and workers before it goes idle. A fork that it finds
 * during that search needs no signal. */
enum { SEARCH_LOOKS = 512 };

/* While so many workers are searching, a further one scans once and does not go on. */
enum { MOST_SEARCHERS = 8 };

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

/* Each such task lies on the stack of the one that awaits it, so it is left to another thread once
 * half of the stack is used. */
static sb_inbox *inbox_to_help(sb_worker *worker, const sb_task *task) {
    return (uintptr_t)__builtin_frame_address(0) > worker->stack_middle
               ? sb_pool_find_submitted(worker->pool, task)
               : NULL;
}

bool sb_worker_may_run_submitted(sb_worker *worker, sb_task *task) {
    return inbox_to_help(worker, task) != NULL;
}

void sb_worker_run_submitted(sb_worker *worker, sb_task *task) {
    sb_inbox *inbox = inbox_to_help(worker, task);
    if (inbox && sb_pool_withdraw(worker->pool, inbox, task))
        sb_worker_run(worker, task);
}

static sb_task *keep_scanning(sb_worker *worker) {
    sb_pool *pool = worker->pool;
    unsigned scans = SEARCH_LOOKS / (pool->inbox_count + atomic_load(&pool->worker_count));
    sb_spinner spinner = sb_spinner_start(pool->options.wait, SB_FOREVER);
    sb_task *task = NULL;
    while (!task && scans-- > 0 && sb_spinner_step(&spinner))
        task = sb_worker_scan(worker);
    return task;
}

/* The count of searchers is only a throttle, so it is relaxed. */
static sb_task *search(sb_worker *worker) {
    sb_pool *pool = worker->pool;
    /* If blocked workers have come back and too many are active, this one goes idle. */
    unsigned active = sb_control_load(pool).active;
    if (active > pool->options.parallelism)
        return NULL;
    sb_task *task = sb_worker_scan(worker);
    if (task || active <= MOST_SEARCHERS)
        return task ? task : keep_scanning(worker);
    if (atomic_fetch_add_explicit(&pool->searchers, 1, memory_order_relaxed) < MOST_SEARCHERS)
        task = keep_scanning(worker);
    atomic_fetch_sub_explicit(&pool->searchers, 1, memory_order_relaxed);
    return task;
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
    worker->stack_middle = (uintptr_t)__builtin_frame_address(0) - worker->stack_size / 2;
    for (int64_t retire_at = 0;;) {
        sb_task *task = next_task(worker);
        if (task) {
            sb_worker_run(worker, task);
            if (sb_pool_is_orphan(pool))
                exit(0); /* the task has forked, and the only thread of the child has ended */
            retire_at = 0;
            continue;
        }
        if (atomic_load(&pool->phase) == SB_POOL_DRAINED)
            return;
        if (retire_at == 0)
            retire_at = sb_after(pool->options.keep_alive_ns);
        else if (sb_now() >= retire_at)
            return;
        sb_worker_install(NULL); /* this sleep is no task's, and a caller may borrow the worker */
        sb_worker_idle(worker, pool->options.wait, retire_at);
        sb_worker_install(worker);
        worker->has_worked = false;
    }
}
