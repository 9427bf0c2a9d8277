/*
 * The three-state futex mutex: a waiter sleeps in the kernel, and so burns no CPU.
 *
 * The third state lets a release skip the system call when nobody sleeps. A running thread may take
 * the lock before the sleeper that was woken for it, so the lock never waits for a wake-up. But
 * that sleeper may lose again and again. The C library's default mutex works in this way.
 */
#include "locks/classic/table.h"
#include "locks/race_point.h"

#include <stealbench/unstable.h>

#include <stdatomic.h>

enum { FREE, HELD, CONTENDED /* held, and somebody may be asleep */ };

/* Acquire, here and below, pairs with the release in `release`. */
static bool try_acquire(void *lock) {
    atomic_uint *state = lock;
    unsigned expected = FREE;
    return atomic_compare_exchange_strong_explicit(state, &expected, HELD, memory_order_acquire,
                                                   memory_order_relaxed);
}

/* A thread that has waited cannot know whether it was the last, so it leaves CONTENDED behind. The
 * kernel puts it to sleep only if the state is still CONTENDED, so it cannot miss a release. */
static void acquire(void *lock) {
    atomic_uint *state = lock;
    if (try_acquire(state))
        return;
    while (atomic_exchange_explicit(state, CONTENDED, memory_order_acquire) != FREE)
        sb_futex_wait(state, CONTENDED, SB_FOREVER);
}

static void release(void *lock) {
    atomic_uint *state = lock;
    unsigned before = atomic_exchange_explicit(state, FREE, memory_order_release);
    SB_RACE_POINT("lock.released");
    if (before == CONTENDED)
        sb_futex_wake(state, 1);
}

const sb_lock_type sb_lock_type_futex = {.size = sizeof(atomic_uint),
                                         .acquire = acquire,
                                         .try_acquire = try_acquire,
                                         .release = release,
                                         .can_sleep = true};
