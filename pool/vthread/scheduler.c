/* Making, inspecting and destroying a scheduler. */
#include "pool/hooks.h"
#include "pool/vthread/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_MAX_POOL_SIZE = 256,
    DEFAULT_STACK_SIZE = 64 << 10,
    FIRST_NAP_NS = 50000,
    LONGEST_NAP_NS = 20000000
};
#define DEFAULT_KEEP_ALIVE_NS INT64_C(30000000000)

/* The JDK's cap leaves no spares on a big machine, but the watchdog needs one for each carrier. */
static unsigned default_max_pool_size(const sb_scheduler_options *options) {
    int64_t wanted = (int64_t)options->parallelism * (options->policy == SB_POLICY_JDK ? 1 : 2);
    return wanted < DEFAULT_MAX_POOL_SIZE ? DEFAULT_MAX_POOL_SIZE
                                          : (unsigned)sb_earlier(wanted, SB_POOL_MAX_SIZE);
}

/* The pool checks the rest. */
static int complete_options(sb_scheduler_options *options) {
    if (!options->parallelism) {
        options->parallelism = sb_usable_cpus();
        if (options->max_pool_size && options->parallelism > options->max_pool_size)
            options->parallelism = options->max_pool_size;
    }
    if (!options->max_pool_size)
        options->max_pool_size = default_max_pool_size(options);
    if (!options->min_runnable)
        options->min_runnable = options->parallelism > 1 ? options->parallelism / 2 : 1;
    if (!options->keep_alive_ns)
        options->keep_alive_ns = DEFAULT_KEEP_ALIVE_NS;
    if (!options->stuck_after_ns)
        options->stuck_after_ns = SB_DEFAULT_STUCK_AFTER_NS;
    if (!options->stack_size)
        options->stack_size = DEFAULT_STACK_SIZE;

    if ((unsigned)options->policy > SB_POLICY_JDK ||
        options->stuck_after_ns < SB_MIN_STUCK_AFTER_NS ||
        options->stack_size < SB_MIN_STACK_SIZE || options->stack_size > SB_MAX_STACK_SIZE)
        return -EINVAL;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    options->stack_size = (options->stack_size + page - 1) / page * page;
    return options->nudge_signal ? sb_nudges_claim_signal(options->nudge_signal) : 0;
}

static void start_carrier(void *context, unsigned index) {
    sb_scheduler *scheduler = context;
    sb_carrier *carrier = &scheduler->carriers[index];
    sb_carrier_adopt_thread(carrier);
    if (scheduler->options.on_start)
        scheduler->options.on_start(scheduler->options.hook_context, index);
    sb_watchdog_enrol(carrier);
    sb_overflow_arm();
}

static void stop_carrier(void *context, unsigned index) {
    sb_scheduler *scheduler = context;
    sb_carrier *carrier = &scheduler->carriers[index];
    sb_parker *own = sb_parker_current();
    if (own) /* it will be recycled */
        own->spinning_is_useless = false;
    sb_watchdog_dismiss(carrier);
    sb_store_drain(scheduler->store, &carrier->cache);
    if (scheduler->options.on_stop)
        scheduler->options.on_stop(scheduler->options.hook_context, index);
}

static int make_pool(sb_scheduler *scheduler, const sb_environment *environment) {
    const sb_scheduler_options *options = &scheduler->options;
    sb_pool_options pool_options = {.parallelism = options->parallelism,
                                    .max_pool_size = options->max_pool_size,
                                    .min_runnable = options->min_runnable,
                                    .order = SB_ORDER_FIFO,
                                    .wait = options->wait,
                                    .keep_alive_ns = options->keep_alive_ns,
                                    .on_start = start_carrier,
                                    .on_stop = stop_carrier,
                                    .hook_context = scheduler};
    return sb_pool_make(&scheduler->pool, &pool_options, environment, true);
}

static void prepare_block(sb_vthread *block) {
    block->parker = (sb_parker){.ops = &sb_vthread_parker_ops, .spinning_is_useless = true};
    sb_job_init(&block->job, sb_carrier_run, sb_timer_thread_adopt);
}

/* All at once, so that a carrier's start cannot fail for want of them. */
static int make_carriers(sb_scheduler *scheduler) {
    unsigned count = scheduler->options.max_pool_size;
    scheduler->store = sb_store_join(scheduler->options.stack_size, prepare_block);
    scheduler->carriers = aligned_alloc(alignof(sb_carrier), count * sizeof(sb_carrier));
    if (!scheduler->store || !scheduler->carriers)
        return -ENOMEM;
    for (unsigned i = 0; i < count; i++) {
        sb_vthread *lender;
        int error = sb_store_take(scheduler->store, NULL, &lender);
        if (error)
            return error;
        scheduler->carriers[i] = (sb_carrier){.scheduler = scheduler, .spare = lender->stack};
        lender->value = &scheduler->carriers[i];
        lender->next = scheduler->lenders;
        scheduler->lenders = lender;
    }
    return 0;
}

static void free_scheduler(sb_scheduler *scheduler) {
    sb_pool_destroy(scheduler->pool);
    for (sb_vthread *lender = scheduler->lenders, *next; lender; lender = next) {
        next = lender->next;
        lender->stack = ((sb_carrier *)lender->value)->spare;
        sb_store_give(scheduler->store, NULL, lender);
    }
    if (scheduler->store)
        sb_store_leave(scheduler->store);
    free(scheduler->timer_thread.heaps);
    free(scheduler->carriers);
    free(scheduler);
}

static const sb_vthread_hooks hooks = {.begin_blocking = sb_vthread_begin_blocking,
                                       .end_blocking = sb_vthread_end_blocking};

static int create(sb_scheduler **result, const sb_scheduler_options *options,
                  const sb_environment *environment) {
    *result = NULL;
    sb_scheduler_options settings = options ? *options : (sb_scheduler_options){0};
    int error = complete_options(&settings);
    if (error)
        return error;
    sb_scheduler *scheduler = aligned_alloc(alignof(sb_scheduler), sizeof *scheduler);
    if (!scheduler)
        return -ENOMEM;
    *scheduler = (sb_scheduler){.options = settings};
    sb_hooks_install(&hooks);
    sb_watchdog_init(scheduler, environment);
    if ((error = make_pool(scheduler, environment)) || (error = make_carriers(scheduler)) ||
        (error = sb_timer_thread_start(scheduler, sb_watchdog_tick))) {
        free_scheduler(scheduler);
        return error;
    }
    scheduler->pool->generation = sb_process_generation; /* it has a thread already */
    *result = scheduler;
    return 0;
}

int sb_scheduler_create(sb_scheduler **result, const sb_scheduler_options *options) {
    sb_environment environment;
    sb_environment_of_caller(&environment);
    return create(result, options, &environment);
}

static pthread_mutex_t shared_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(sb_scheduler *) shared;

/* A child of fork() has none of the scheduler's threads, so it makes one of its own. */
static void forget_in_child(void) {
    shared_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    shared = NULL;
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static int get_shared(sb_scheduler **result) {
    if ((*result = shared)) {
        sb_note_acquire(&shared);
        return 0;
    }
    sb_environment environment;
    sb_environment_of_process(&environment);
    pthread_mutex_lock(&shared_mutex);
    int error = (*result = shared) ? 0 : create(result, NULL, &environment);
    sb_note_release(&shared);
    shared = *result;
    pthread_mutex_unlock(&shared_mutex);
    return error;
}

int sb_scheduler_of_caller(sb_scheduler **result) {
    sb_carrier *carrier = sb_carrier_self();
    if (!carrier)
        return get_shared(result);
    *result = carrier->scheduler;
    return 0;
}

/* It polls, so that a thread's end need not look for a waiter. */
int sb_scheduler_destroy(sb_scheduler *scheduler) {
    if (!scheduler || sb_pool_is_orphan(scheduler->pool))
        return 0;
    sb_carrier *carrier = sb_carrier_self();
    if (carrier && carrier->scheduler == scheduler)
        return -EDEADLK;
    sb_scheduler_stats stats;
    for (int64_t nap = FIRST_NAP_NS; sb_scheduler_get_stats(scheduler, &stats), stats.alive;) {
        sb_park_uninterruptibly(sb_after(nap));
        nap = nap < LONGEST_NAP_NS ? 2 * nap : nap;
    }
    /* The watchdog may still be counting a carrier, and the carrier may still request a tick. */
    sb_timer_thread_stop(scheduler);
    free_scheduler(scheduler);
    return 0;
}

void sb_scheduler_get_stats(sb_scheduler *scheduler, sb_scheduler_stats *stats) {
    *stats = (sb_scheduler_stats){.pinned_waits = scheduler->pinned_waits,
                                  .stuck_carriers = scheduler->stuck_carriers,
                                  .stalls = scheduler->stalls};
    sb_pool_get_stats(scheduler->pool, &stats->carriers);
    stats->carriers.peak_queue = 0;
    /* The ends first, so that none is counted without its spawn. */
    uint64_t finished = 0;
    for (unsigned i = 0; i < atomic_load(&scheduler->pool->worker_count); i++)
        finished += atomic_load_explicit(&scheduler->carriers[i].finished, memory_order_acquire);
    stats->spawned = scheduler->spawned_outside;
    for (unsigned i = 0; i < atomic_load(&scheduler->pool->worker_count); i++) {
        stats->spawned += sb_stat_read(&scheduler->carriers[i].spawned);
        stats->mounts += sb_stat_read(&scheduler->carriers[i].mounts);
    }
    stats->alive = stats->spawned - finished;
}
