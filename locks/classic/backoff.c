/*
 * Test and test-and-set with exponential backoff: after each failure, stay away twice as long.
 *
 * Waiters no longer rush at the lock together, and it stays in one core's cache for many acquires
 * in a row. The price is fairness: the longer a thread has waited, the less often it looks.
 */
#include "locks/classic/table.h"

#include <stealbench/unstable.h>

#include <stdatomic.h>

enum { MOST_PAUSES = 1024 };

/* Acquire pairs with the release below. */
static bool try_acquire(void *lock) {
    atomic_bool *held = lock;
    return !atomic_load_explicit(held, memory_order_relaxed) &&
           !atomic_exchange_explicit(held, true, memory_order_acquire);
}

static void acquire(void *lock) {
    unsigned pauses = 1;
    while (!try_acquire(lock)) {
        for (unsigned i = 0; i < pauses; i++)
            sb_cpu_relax();
        if (pauses < MOST_PAUSES)
            pauses *= 2;
    }
}

static void release(void *lock) {
    atomic_bool *held = lock;
    atomic_store_explicit(held, false, memory_order_release);
}

const sb_lock_type sb_lock_type_backoff = {.size = sizeof(atomic_bool),
                                           .acquire = acquire,
                                           .try_acquire = try_acquire,
                                           .release = release};
