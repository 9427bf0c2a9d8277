/*
 * Starting threads. A starter reserves a worker under the lifecycle mutex, and creates
 * the thread outside it, so that several can start at once. A thread is counted only once it
 * exists, so nobody relies on a worker whose creation then fails.
 */
#include "pool/internal.h"

#include <errno.h>
#include <stdlib.h>

enum { START_RETRY_NS = 2000000 };

static sb_worker *vacant_worker(sb_pool *pool) {
    unsigned count = atomic_load(&pool->worker_count);
    for (unsigned i = 0; i < count; i++)
        if (!pool->workers[i]->has_thread)
            return pool->workers[i];

    sb_worker *worker = aligned_alloc(alignof(sb_worker), sizeof *worker);
    if (!worker)
        return NULL;
    *worker =
        (sb_worker){.pool = pool, .index = count, .random = 0x9e3779b97f4a7c15U * (count + 1)};
    if (sb_deque_init(&worker->deque, pool->has_barrier) != 0 ||
        (!pool->carries_vthreads && sb_typed_init(&worker->typed, pool->has_barrier) != 0)) {
        sb_deque_destroy(&worker->deque);
        free(worker);
        return NULL;
    }
    pool->workers[count] = worker;
    atomic_store(&pool->worker_count, count + 1);
    return worker;
}

static int create_thread(sb_worker *worker) {
    const sb_pool *pool = worker->pool;
    pthread_attr_t usual;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(&usual, &worker->stack_size);
    pthread_attr_destroy(&usual);
    if (pool->options.stack_size)
        worker->stack_size = pool->options.stack_size;
    pthread_t thread;
    return sb_environment_start_thread(&pool->environment, &thread, pool->options.stack_size,
                                       pool->thread_main, worker);
}

/* Entered and left with the lifecycle mutex held, which it drops in between. */
static int start_thread(sb_pool *pool, int active) {
    sb_worker *worker = vacant_worker(pool);
    int error = -ENOMEM;
    if (worker) {
        SB_CHECK(!worker->has_thread, "a worker has one thread at a time");
        worker->has_thread = worker->is_starting = true;
        pool->starting++;
        pthread_mutex_unlock(&pool->lifecycle);
        SB_RACE_POINT("pool.starting");
        error = create_thread(worker);
        pthread_mutex_lock(&pool->lifecycle);
        pool->starting--;
        worker->is_starting = false;
        worker->has_thread = !error;
        pthread_cond_broadcast(&pool->start_ended);
    }
    atomic_store_explicit(&pool->start_retry_at, error ? sb_after(START_RETRY_NS) : 0,
                          memory_order_relaxed);
    if (error)
        return error;
    unsigned total = sb_control_add(pool, active, 1).total;
    if (total > pool->peak_threads)
        pool->peak_threads = total;
    pool->threads_started++;
    return 0;
}

/* A submitter that was cancelled here would leave the mutex and its inbox locked. */
static void await_a_start(sb_pool *pool) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    SB_RACE_POINT("pool.awaits_start");
    pthread_cond_wait(&pool->start_ended, &pool->lifecycle);
    pthread_setcancelstate(state, NULL);
}

static bool awaits_first_thread(sb_pool *pool) {
    sb_control control = sb_control_load(pool);
    return pool->starting && control.total == 0;
}

/* Starts a thread if `is_wanted` holds even with those that are starting counted in. If it holds
 * only without them, this waits to see whether they succeed. A worker's signal need not wait,
 * for the reason given at failed_lately. */
static int start_if(sb_pool *pool, bool (*is_wanted)(const sb_pool *, sb_control), int active) {
    pthread_mutex_lock(&pool->lifecycle);
    sb_control control = sb_control_load(pool), hoped = control;
    hoped.active += pool->starting;
    hoped.total += pool->starting;
    int status = 1;
    if (atomic_load(&pool->phase) == SB_POOL_DRAINED)
        status = -ESHUTDOWN;
    else if (is_wanted(pool, hoped))
        status = start_thread(pool, active);
    else if (pool->starting && active && control.active > 0 && sb_worker_self())
        status = 0;
    else if (pool->starting && is_wanted(pool, control))
        await_a_start(pool);
    /* After a failure, a submitter takes its task back if the pool has no thread. Another starter
     * may have been given the last one that the system allows, so let that be counted first. */
    while (status < 0 && awaits_first_thread(pool))
        await_a_start(pool);
    pthread_mutex_unlock(&pool->lifecycle);
    return status;
}

/* A failed attempt costs as much as a thousand forks, so it is not repeated at once. It may be
 * skipped only while a worker is active, because that worker will signal when it deactivates.
 * A worker that goes idle makes the pool forget the failure (control.c). */
static bool failed_lately(sb_pool *pool) {
    int64_t retry_at = atomic_load_explicit(&pool->start_retry_at, memory_order_relaxed);
    sb_control control = sb_control_load(pool);
    return retry_at && control.active > 0 && sb_now() < retry_at;
}

static bool wants_worker(const sb_pool *pool, sb_control control) {
    return !control.idle && sb_control_wants_signal(pool, control);
}

int sb_pool_start_worker(sb_pool *pool) {
    if (sb_pool_is_orphan(pool) || failed_lately(pool))
        return -EAGAIN;
    return start_if(pool, wants_worker, 1);
}

static bool wants_spare(const sb_pool *pool, sb_control control) {
    return !control.idle && control.total < pool->options.max_pool_size;
}

/* The spare takes over the caller's place in the active count. */
int sb_pool_start_spare(sb_pool *pool) {
    return start_if(pool, wants_spare, 0);
}

/* It counts as blocked for ever, so that its waits leave the active count alone. */
int sb_pool_reserve_worker(sb_pool *pool) {
    pool->reserved = vacant_worker(pool);
    if (!pool->reserved)
        return -ENOMEM;
    pool->reserved->has_thread = true;
    pool->reserved->blocking_depth = 1;
    return 0;
}
