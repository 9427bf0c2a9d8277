#include "pool/internal.h"

static _Atomic(sb_pool *) common;

/* A child of fork() has none of the pool's threads, so it makes a pool of its own. */
static void forget_in_child(void) {
    atomic_store(&common, NULL);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

/* Returns the common pool, which another thread may have made meanwhile. */
static int make_common(sb_pool **result) {
    unsigned cpus = sb_usable_cpus();
    sb_environment environment;
    sb_environment_of_process(&environment);
    sb_pool *pool;
    int error = sb_pool_make(&pool, &(sb_pool_options){.parallelism = cpus > 1 ? cpus - 1 : 1},
                             &environment, false);
    if (error)
        return error;
    pool->is_common = true;
    sb_note_release(&common);
    if (atomic_compare_exchange_strong(&common, result, pool)) {
        *result = pool;
        return 0;
    }
    pool->is_common = false;
    return sb_pool_destroy(pool);
}

int sb_pool_common(sb_pool **result) {
    /* Acquire pairs with the exchange in make_common. */
    *result = atomic_load_explicit(&common, memory_order_acquire);
    int error = *result ? 0 : make_common(result);
    sb_note_acquire(&common);
    return error;
}
