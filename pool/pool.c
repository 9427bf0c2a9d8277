/* Making, inspecting and destroying a pool. */
#include "locks/parker.h"
#include "locks/spinner.h"
#include "pool/busy.h"
#include "pool/system/barrier.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

enum { DEFAULT_SPARES = 256, MAX_INBOXES = 64 };
/* Submitters that share an inbox share its service, so even a small pool has several. */
enum { MIN_OUTER_INBOXES = 8, MIN_INNER_INBOXES = 1 };
#define DEFAULT_KEEP_ALIVE_NS INT64_C(60000000000)

static int complete_options(sb_pool_options *options) {
    if (!options->parallelism) {
        options->parallelism = sb_usable_cpus();
        if (options->max_pool_size && options->parallelism > options->max_pool_size)
            options->parallelism = options->max_pool_size;
    }
    if (!options->max_pool_size)
        options->max_pool_size = options->parallelism < SB_POOL_MAX_SIZE - DEFAULT_SPARES
                                     ? options->parallelism + DEFAULT_SPARES
                                     : SB_POOL_MAX_SIZE;
    if (!options->min_runnable)
        options->min_runnable = 1;
    if (!options->keep_alive_ns)
        options->keep_alive_ns = DEFAULT_KEEP_ALIVE_NS;

    bool valid = options->min_runnable <= options->parallelism &&
                 options->parallelism <= options->max_pool_size &&
                 options->max_pool_size <= SB_POOL_MAX_SIZE && options->keep_alive_ns > 0 &&
                 (unsigned)options->order <= SB_ORDER_FIFO &&
                 (unsigned)options->caller <= SB_CALLER_WAITS &&
                 sb_wait_policy_valid(options->wait) &&
                 (!options->stack_size || options->stack_size >= (size_t)PTHREAD_STACK_MIN);
    return valid ? 0 : -EINVAL;
}

void sb_pool_release(sb_pool *pool) {
    sb_note_release(&pool->references);
    if (atomic_fetch_sub(&pool->references, 1) > 1)
        return;
    sb_note_acquire(&pool->references);
    SB_CHECK(!pool->waiters.first, "no thread waits for a pool that is freed");
    for (unsigned i = 0, count = atomic_load(&pool->worker_count); i < count; i++) {
        sb_deque_destroy(&pool->workers[i]->deque);
        if (!pool->carries_vthreads)
            sb_typed_destroy(&pool->workers[i]->typed);
        free(pool->workers[i]);
    }
    for (unsigned i = 0; i < pool->inbox_count; i++)
        sb_deque_destroy(&pool->inboxes[i].deque);
    pthread_mutex_destroy(&pool->lifecycle);
    pthread_cond_destroy(&pool->start_ended);
    free(pool->inboxes);
    free(pool->workers);
    free((void *)pool->busy);
    free(pool);
}

static unsigned inboxes_for(const sb_pool *pool, unsigned count) {
    while (count < pool->options.parallelism && count < MAX_INBOXES)
        count *= 2;
    return count;
}

static int make_inboxes(sb_pool *pool) {
    pool->outer_inboxes = inboxes_for(pool, MIN_OUTER_INBOXES);
    unsigned count =
        pool->outer_inboxes + (pool->carries_vthreads ? 0 : inboxes_for(pool, MIN_INNER_INBOXES));
    pool->inboxes = aligned_alloc(alignof(sb_inbox), count * sizeof(sb_inbox));
    if (!pool->inboxes)
        return -ENOMEM;
    for (; pool->inbox_count < count; pool->inbox_count++) {
        sb_inbox *inbox = &pool->inboxes[pool->inbox_count];
        atomic_init(&inbox->locked, false);
        if (sb_deque_init(&inbox->deque, false) != 0)
            return -ENOMEM;
    }
    return 0;
}

int sb_pool_make(sb_pool **result, const sb_pool_options *options,
                 const sb_environment *environment, bool carries_vthreads) {
    static _Atomic uint64_t pools_made;
    *result = NULL;
    sb_pool_options settings = options ? *options : (sb_pool_options){0};
    int error = complete_options(&settings);
    if (error)
        return error;
    sb_pool *pool = aligned_alloc(alignof(sb_pool), sizeof *pool);
    if (!pool)
        return -ENOMEM;
    *pool = (sb_pool){
        .options = settings,
        .thread_main = sb_worker_main,
        .references = 1,
        .id = atomic_fetch_add(&pools_made, 1) + 1,
        .carries_vthreads = carries_vthreads,
        .has_barrier = !settings.always_fence && sb_process_barrier_enable(),
        .workers = calloc(settings.max_pool_size + 1 /* a reserved one */, sizeof(sb_worker *)),
        .busy = calloc(settings.max_pool_size / SB_MARKS_PER_WORD + 1, sizeof *pool->busy),
        .lifecycle = PTHREAD_MUTEX_INITIALIZER,
        .start_ended = PTHREAD_COND_INITIALIZER,
        .environment = *environment};
    if (!pool->workers || !pool->busy || make_inboxes(pool) != 0) {
        sb_pool_release(pool);
        return -ENOMEM;
    }
    sb_parker_sleep_hook = sb_worker_sleep;
    sb_spinner_must_park_hook = sb_worker_must_park;
    *result = pool;
    return 0;
}

int sb_pool_create(sb_pool **result, const sb_pool_options *options) {
    sb_environment environment;
    sb_environment_of_caller(&environment);
    return sb_pool_make(result, options, &environment, false);
}

int sb_pool_destroy(sb_pool *pool) {
    if (!pool)
        return 0;
    sb_worker *worker = sb_worker_self();
    if (worker && worker->pool == pool)
        return -EDEADLK;
    int error = sb_pool_shutdown(pool);
    if (error || sb_pool_is_orphan(pool))
        return error;
    sb_pool_await_termination(pool, SB_FOREVER);
    sb_pool_await_borrowers(pool);
    if (pool->has_retired)
        pthread_join(pool->last_retired, NULL);
    sb_pool_release(pool);
    return 0;
}

void sb_pool_get_stats(sb_pool *pool, sb_pool_stats *stats) {
    if (sb_pool_is_orphan(pool)) {
        *stats = (sb_pool_stats){.parallelism = pool->options.parallelism};
        return;
    }
    pthread_mutex_lock(&pool->lifecycle);
    sb_control control = sb_control_load(pool);
    *stats = (sb_pool_stats){.parallelism = pool->options.parallelism,
                             .threads = control.total,
                             .running = control.active,
                             .blocked = atomic_load(&pool->blocked),
                             .peak_threads = pool->peak_threads,
                             .threads_started = pool->threads_started,
                             .stalls = pool->stall.count,
                             .idle_probes = pool->idle_probes,
                             .barriers = sb_process_barrier_count()};
    pthread_mutex_unlock(&pool->lifecycle);
    for (unsigned i = 0; i < pool->inbox_count; i++)
        stats->queued += (uint64_t)sb_deque_size(&pool->inboxes[i].deque);
    for (unsigned i = 0, count = atomic_load(&pool->worker_count); i < count; i++) {
        const sb_worker *worker = pool->workers[i];
        stats->queued += (uint64_t)(sb_deque_size(&worker->deque) + sb_typed_size(&worker->typed));
        stats->steals += sb_stat_read(&worker->steals);
        stats->steal_conflicts += sb_stat_read(&worker->steal_conflicts);
        stats->probes += sb_stat_read(&worker->probes);
        stats->wake_ups += sb_stat_read(&worker->wake_ups);
        stats->parks += sb_stat_read(&worker->parks);
        if (sb_stat_read(&worker->peak_queue) > stats->peak_queue)
            stats->peak_queue = sb_stat_read(&worker->peak_queue);
    }
}
