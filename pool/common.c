#include "pool/internal.h"

static _Atomic(sb_pool *) common;

/* A child of fork() has none of the pool's threads, so it makes a pool of its own. */
static void forget_in_child(void) {
    atomic_store(&common, NULL);
}

int sb_pool_common(sb_pool **result) {
    /* Acquire pairs with the exchange below. */
    *result = atomic_load_explicit(&common, memory_order_acquire);
    if (*result)
        return 0;
    unsigned cpus = sb_usable_cpus();
    sb_pool *pool;
    int error = sb_pool_create(&pool, &(sb_pool_options){.parallelism = cpus > 1 ? cpus - 1 : 1});
    if (!error)
        error = -pthread_atfork(NULL, NULL, forget_in_child);
    if (!error) {
        pool->is_common = true;
        if (atomic_compare_exchange_strong(&common, result, pool)) {
            *result = pool;
            return 0;
        }
        pool->is_common = false; /* another thread was quicker */
    }
    sb_pool_destroy(pool);
    return error;
}
