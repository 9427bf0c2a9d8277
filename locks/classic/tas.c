/*
 * Test-and-set, the simplest lock: write "held" until the value that was there before is "free".
 *
 * Every try is a write, and a write needs the only copy of the cache line. So the waiters keep
 * taking the line from each other, and from the holder, which needs it to release.
 */
#include "locks/classic/table.h"

#include <stdatomic.h>

/* Acquire pairs with the release below: the next holder sees what the last one wrote. */
static bool try_acquire(void *lock) {
    atomic_bool *held = lock;
    return !atomic_exchange_explicit(held, true, memory_order_acquire);
}

static void acquire(void *lock) {
    while (!try_acquire(lock)) {
    }
}

static void release(void *lock) {
    atomic_bool *held = lock;
    atomic_store_explicit(held, false, memory_order_release);
}

const sb_lock_type sb_lock_type_tas = {.size = sizeof(atomic_bool),
                                       .acquire = acquire,
                                       .try_acquire = try_acquire,
                                       .release = release};
