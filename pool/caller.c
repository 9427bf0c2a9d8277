/*
 * A caller from outside that works in the pool while it waits for a loop of its own. That saves two
 * wake-ups, which take longer than many loops do.
 *
 * The caller borrows an idle worker: its deques, its index and its place in the active count. The
 * worker's own thread sleeps on meanwhile, so no more than `parallelism` threads run. The common
 * pool has one thread fewer than there are CPUs, and reserves a worker for a caller on the last
 * CPU. That reserved worker has no thread, and is never counted as active.
 */
#include "locks/parker.h"
#include "pool/internal.h"

#include <sched.h>

enum { LEAST_STACK = 512 << 10 };

/* What is left of the caller's stack, or 0 if the caller is on another than its thread's own, as a
 * virtual thread is. Out of line, so that `stack` is that of the current OS thread. */
__attribute__((noinline)) static size_t stack_left(void) {
    static _Thread_local struct {
        void *bottom;
        size_t size;
    } stack __attribute__((tls_model("initial-exec")));
    pthread_attr_t attributes;
    if (!stack.size) {
        stack.size = 1; /* a failure is not retried */
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &stack.bottom, &stack.size);
            pthread_attr_destroy(&attributes);
        }
    }
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.bottom;
    return left < stack.size ? left : 0;
}

static bool lets_callers_work(const sb_pool *pool) {
    const sb_pool_options *options = &pool->options;
    if (!sb_environment_rounds_as_caller(&pool->environment)) /* or sums would not repeat */
        return false;
    if (options->caller != SB_CALLER_DEFAULT)
        return options->caller == SB_CALLER_TAKES_PART;
    return !options->on_start && !options->on_stop && !options->stack_size &&
           sb_wait_policy_parks(options->wait);
}

static sb_worker *take_reserved(sb_pool *pool) {
    if (!pool->reserved || atomic_exchange(&pool->reserved_is_taken, true))
        return NULL;
    sb_note_acquire(pool->reserved);
    /* If no thread could start, the reserved worker's forks have stopped asking for one. */
    int64_t retry_at = atomic_load_explicit(&pool->start_retry_at, memory_order_relaxed);
    if (retry_at && sb_now() >= retry_at)
        sb_pool_signal(pool);
    return pool->reserved;
}

/* Jobs that the caller has forked may still be in its deque. */
static void return_reserved(sb_pool *pool) {
    sb_note_release(pool->reserved);
    sb_note_release(&pool->control);
    atomic_store(&pool->reserved_is_taken, false);
    if (sb_deque_size(&pool->reserved->deque))
        sb_pool_signal(pool);
    sb_pool_check_quiescence(pool);
}

static void run_as(sb_worker *worker, sb_task *task, size_t stack) {
    uintptr_t own_middle = worker->stack_middle;
    worker->stack_middle = (uintptr_t)__builtin_frame_address(0) - stack / 2;
    worker->has_worked = true;
    sb_worker_install(worker);
    sb_invoke_slow_(worker, task);
    sb_worker_install(NULL);
    worker->stack_middle = own_middle;
}

/* sb_pool_shutdown_now interrupts a caller as it would a worker, and does so under the mutex. That
 * interrupt is meant for the task, and must not outlast it. */
static void forget_borrower(sb_worker *worker, bool came_interrupted) {
    atomic_store(&worker->borrower, NULL);
    if (!atomic_load(&worker->pool->cancelling))
        return;
    pthread_mutex_lock(&worker->pool->lifecycle);
    if (!came_interrupted)
        sb_interrupted();
    pthread_mutex_unlock(&worker->pool->lifecycle);
}

/* The phase is read after the worker is borrowed and the caller named. So either we see that the
 * pool is closing, or the shutdown sees us. */
static bool run_as_borrower(sb_pool *pool, sb_task *task, size_t stack) {
    atomic_fetch_add(&pool->borrowers, 1);
    sb_worker *worker = sb_pool_borrow_idle(pool);
    sb_parker *self = sb_parker_self();
    bool came_interrupted = sb_parker_is_interrupted(self);
    if (worker)
        atomic_store(&worker->borrower, self);
    SB_RACE_POINT("caller.borrowed");
    bool runs = worker && atomic_load(&pool->phase) == SB_POOL_OPEN;
    if (runs)
        run_as(worker, task, stack);
    if (worker && !sb_pool_is_orphan(pool)) {
        forget_borrower(worker, came_interrupted);
        sb_pool_return_borrowed(worker, !runs);
    }
    SB_RACE_POINT("caller.returned");
    sb_note_release(&pool->borrowers);
    atomic_fetch_sub(&pool->borrowers, 1);
    return runs;
}

bool sb_pool_run_in_caller(sb_pool *pool, sb_task *task) {
    size_t stack = lets_callers_work(pool) && !sb_worker_self() ? stack_left() : 0;
    if (stack < LEAST_STACK || !sb_pool_claim_for_process(pool))
        return false;
    if (!atomic_load_explicit(&pool->has_had_borrowers, memory_order_relaxed))
        atomic_store_explicit(&pool->has_had_borrowers, true, memory_order_relaxed);
    sb_worker *reserved = take_reserved(pool);
    if (!reserved)
        return run_as_borrower(pool, task, stack);
    run_as(reserved, task, stack);
    if (!sb_pool_is_orphan(pool))
        return_reserved(pool);
    return true;
}

void sb_pool_await_borrowers(sb_pool *pool) {
    while (atomic_load(&pool->borrowers))
        sched_yield();
    sb_note_acquire(&pool->borrowers);
}

int sb_pool_invoke(sb_pool *pool, sb_task *task) {
    sb_worker *worker = sb_worker_self();
    if (worker && worker->pool == pool)
        return sb_invoke_slow_(worker, task);
    bool welcomes_caller = pool->is_common || pool->options.caller == SB_CALLER_TAKES_PART;
    int error =
        welcomes_caller && sb_pool_run_in_caller(pool, task) ? 0 : sb_pool_submit(pool, task);
    return error ? error : sb_task_wait(task, SB_FOREVER);
}
