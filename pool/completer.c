#include "pool/internal.h"
#include "pool/system/noexcept.h"

#include <stealbench/completer.h>

static void compute(sb_worker *worker, sb_job *job) {
    sb_completer *self = (sb_completer *)job;
    self->compute(worker, self);
}

static void discard(sb_job *job, int error) {
    sb_completer_fail((sb_completer *)job, error);
    sb_completer_try_complete(sb_worker_self(), (sb_completer *)job);
}

void sb_completer_init(sb_completer *self, sb_completer *parent, sb_compute_fn *compute_fn,
                       sb_completion_fn *on_completion) {
    *self = (sb_completer){.parent = parent,
                           .root = parent ? parent->root : self,
                           .compute = compute_fn,
                           .on_completion = on_completion};
    sb_job_init(&self->job, compute, discard);
    self->job.task.state |= SB_TASK_COMPLETER;
}

void sb_completer_add_pending(sb_completer *self, int count) {
    __atomic_fetch_add(&self->pending, count, __ATOMIC_RELAXED);
}

void sb_completer_fail(sb_completer *self, int error) {
    int32_t none = 0; /* relaxed: the error travels with the pending count */
    __atomic_compare_exchange_n(&self->error, &none, error, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

int sb_completer_error(const sb_completer *self) {
    return __atomic_load_n(&self->error, __ATOMIC_RELAXED);
}

/* Each decrement is a release that pairs with the acquire of the last to arrive, who therefore sees
 * the work of all the others. */
static bool arrives_last(sb_completer *self) {
    sb_note_release(&self->pending);
    if (__atomic_load_n(&self->pending, __ATOMIC_ACQUIRE) != 0 &&
        __atomic_fetch_sub(&self->pending, 1, __ATOMIC_ACQ_REL) != 0)
        return false;
    sb_note_acquire(&self->pending);
    return true;
}

void sb_completer_try_complete(sb_worker *worker, sb_completer *self) {
    for (sb_completer *child = self; arrives_last(self); child = self, self = self->parent) {
        SB_RACE_POINT("completer.last");
        if (self->on_completion)
            SB_CALL_NOEXCEPT(self->on_completion, worker, self, child, 0);
        int error = sb_completer_error(self);
        if (!self->parent) {
            sb_task_complete(&self->job.task, error);
            return;
        }
        if (error)
            sb_completer_fail(self->parent, error);
    }
}

/* A worker that waited while its own deque held part of the tree would need a spare to run that. */
static void run_local_part(sb_worker *worker, sb_completer *root, int64_t deadline) {
    if (sb_deque_remove(&worker->deque, &root->job.task))
        sb_worker_run(worker, &root->job.task);
    else if (deadline == SB_FOREVER)
        sb_worker_run_submitted(worker, &root->job.task);
    if (sb_deque_size(&worker->deque))
        sb_pool_signal(worker->pool); /* for the tasks that the removal hid */
    while (deadline == SB_FOREVER || sb_now() < deadline) {
        sb_task *task = sb_deque_pop_newest(&worker->deque);
        if (!task)
            return;
        if (!sb_task_is(task, SB_TASK_COMPLETER) || ((sb_completer *)task)->root != root) {
            sb_worker_fork(worker, task);
            return;
        }
        sb_worker_run(worker, task);
    }
}

int sb_completer_wait(sb_completer *root, int64_t deadline) {
    sb_worker *worker = sb_worker_self();
    if (worker)
        run_local_part(worker, root, deadline);
    return sb_task_wait(&root->job.task, deadline);
}

int sb_completer_invoke(sb_pool *pool, sb_completer *root) {
    sb_worker *worker = sb_worker_self();
    if (worker && worker->pool == pool)
        sb_worker_run(worker, &root->job.task);
    else
        sb_pool_submit(pool, &root->job.task);
    return sb_completer_wait(root, SB_FOREVER);
}
