/*
 * Test and test-and-set: write only when the lock looks free.
 *
 * Many cores can share a cache line that they only read, so waiting makes no traffic. But every
 * waiter sees a release at once, and they all rush to write, though only one can win.
 */
#include "locks/classic/table.h"

#include <stealbench/unstable.h>

#include <stdatomic.h>

/* The load is only a hint. The exchange decides, and its acquire pairs with the release below. */
static bool try_acquire(void *lock) {
    atomic_bool *held = lock;
    return !atomic_load_explicit(held, memory_order_relaxed) &&
           !atomic_exchange_explicit(held, true, memory_order_acquire);
}

static void acquire(void *lock) {
    while (!try_acquire(lock))
        sb_cpu_relax();
}

static void release(void *lock) {
    atomic_bool *held = lock;
    atomic_store_explicit(held, false, memory_order_release);
}

const sb_lock_type sb_lock_type_ttas = {.size = sizeof(atomic_bool),
                                        .acquire = acquire,
                                        .try_acquire = try_acquire,
                                        .release = release};
