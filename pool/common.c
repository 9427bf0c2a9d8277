/* The pools that the whole process shares, each made on first use. */
#include "pool/internal.h"

#include <stealbench/offload.h>

#define HELPER_KEEP_ALIVE_NS INT64_C(10000000000)

static _Atomic(sb_pool *) shared[SB_SHARED_POOLS];

/* A child of fork() has none of their threads, so it makes pools of its own. */
static void forget_in_child(void) {
    for (size_t i = 0; i < SB_SHARED_POOLS; i++)
        atomic_store(&shared[i], NULL);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static int make(sb_shared_pool which, sb_pool **pool) {
    unsigned cpus = sb_usable_cpus();
    sb_pool_options options[] = {[SB_SHARED_COMMON] = {.parallelism = cpus > 1 ? cpus - 1 : 1},
                                 [SB_SHARED_OFFLOAD] = {.parallelism = SB_OFFLOAD_THREADS,
                                                        .max_pool_size = SB_OFFLOAD_THREADS,
                                                        .wait = SB_WAIT_PARK,
                                                        .always_fence = true,
                                                        .keep_alive_ns = HELPER_KEEP_ALIVE_NS}};
    sb_environment environment;
    sb_environment_of_process(&environment);
    int error = sb_pool_make(pool, &options[which], &environment, false);
    if (!error && which == SB_SHARED_COMMON && cpus > 1 &&
        (error = sb_pool_reserve_worker(*pool)) != 0)
        sb_pool_release(*pool);
    return error;
}

/* Returns the shared pool, which another thread may have made meanwhile. */
static int install(sb_shared_pool which, sb_pool **result) {
    sb_pool *pool;
    int error = make(which, &pool);
    if (error)
        return error;
    pool->is_common = true;
    sb_note_release(&shared[which]);
    if (atomic_compare_exchange_strong(&shared[which], result, pool)) {
        *result = pool;
        return 0;
    }
    pool->is_common = false;
    return sb_pool_destroy(pool);
}

int sb_pool_shared(sb_shared_pool which, sb_pool **result) {
    /* Acquire pairs with the exchange in install. */
    *result = atomic_load_explicit(&shared[which], memory_order_acquire);
    int error = *result ? 0 : install(which, result);
    sb_note_acquire(&shared[which]);
    return error;
}

int sb_pool_common(sb_pool **result) {
    return sb_pool_shared(SB_SHARED_COMMON, result);
}
