/* The life of a worker's thread. It looks in its own deque, then searches the other queues, then
 * goes idle, and in the end retires. A retiring thread joins the one that retired before it, and
 * sb_pool_destroy joins the last. */
#include "locks/spinner.h"
#include "pool/busy.h"

#include <stdlib.h>

static sb_task *keep_scanning(sb_worker *worker) {
    sb_pool *pool = worker->pool;
    unsigned scans = SB_SEARCH_LOOKS / (pool->inbox_count + atomic_load(&pool->worker_count));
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
    if (task || active <= SB_MOST_SEARCHERS)
        return task ? task : keep_scanning(worker);
    if (atomic_fetch_add_explicit(&pool->searchers, 1, memory_order_relaxed) < SB_MOST_SEARCHERS)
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
static void serve(sb_worker *worker) {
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

/* The last worker stays if a task has just arrived: starting another might fail. */
static bool try_retire(sb_worker *worker) {
    sb_pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lifecycle);
    sb_control control = sb_control_add(pool, -1, -1);
    SB_RACE_POINT("pool.retiring");
    if (control.total == 0 && sb_pool_has_work(pool)) {
        SB_RACE_POINT("pool.retirement_undone");
        sb_control_add(pool, 1, 1);
        pthread_mutex_unlock(&pool->lifecycle);
        return false;
    }
    worker->has_thread = false;
    atomic_store_explicit(&worker->parker, NULL, memory_order_relaxed);
    pthread_t predecessor = pool->last_retired;
    bool has_predecessor = pool->has_retired;
    pool->last_retired = pthread_self();
    pool->has_retired = true;
    pthread_mutex_unlock(&pool->lifecycle);

    sb_pool_after_deactivation(pool, control);
    if (has_predecessor)
        pthread_join(predecessor, NULL);
    return true;
}

void *sb_worker_main(void *argument) {
    sb_worker *worker = argument;
    const sb_pool_options *options = &worker->pool->options;
    sb_environment_enter(&worker->pool->environment,
                         worker->pool->carries_vthreads ? "sb-carrier" : "sb-worker", true);
    sb_parker *parker = sb_parker_self();
    /* Wait until our starter has counted us. */
    pthread_mutex_lock(&worker->pool->lifecycle);
    while (worker->is_starting)
        pthread_cond_wait(&worker->pool->start_ended, &worker->pool->lifecycle);
    atomic_store_explicit(&worker->parker, parker, memory_order_relaxed);
    pthread_mutex_unlock(&worker->pool->lifecycle);
    do {
        if (options->on_start)
            options->on_start(options->hook_context, worker->index);
        sb_worker_install(worker);
        sb_worker_choose_near_victims(worker);
        sb_worker_mark(worker, true);
        serve(worker);
        sb_worker_stand_down(worker);
        sb_worker_install(NULL);
        if (options->on_stop)
            options->on_stop(options->hook_context, worker->index);
    } while (!try_retire(worker));
    return NULL;
}
