/* Running a task that a worker has taken from a queue. */
#include "pool/internal.h"

#include <errno.h>

void sb_worker_run(sb_worker *worker, sb_task *task) {
    if (sb_pool_is_cancelling(worker->pool)) {
        sb_task_discard(task, -ECANCELED);
    } else if (sb_task_is(task, SB_TASK_JOB)) {
        sb_invoke_slow_(worker, task);
    } else {
        /* For a joiner who wants to help. The releases pair with acquires in join.c. */
        int64_t outer_floor = atomic_load_explicit(&worker->typed_floor, memory_order_relaxed);
        atomic_store_explicit(&worker->typed_floor, sb_typed_top(&worker->typed),
                              memory_order_release);
        __atomic_store_n(&task->position, worker->deque.top, __ATOMIC_RELAXED);
        __atomic_store_n(&task->thief, sb_with_index(worker->pool->id, worker), __ATOMIC_RELEASE);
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
