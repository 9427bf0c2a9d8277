#include "locks/guard.h"

#include "locks/check.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "locks/spinner.h"

enum { GUARD_FREE, GUARD_HELD, GUARD_CONTENDED };
enum { GUARD_SPINS = 100 };

/* If a short spin fails, the holder has probably lost its CPU, and going to sleep gives it one.
 * Acquire pairs with the release in sb_guard_drop. */
static void take(uint32_t *guard) {
    for (int spins = 0; spins < GUARD_SPINS; spins++) {
        uint32_t seen = __atomic_load_n(guard, __ATOMIC_RELAXED);
        if (seen == GUARD_FREE && __atomic_compare_exchange_n(guard, &seen, GUARD_HELD, true,
                                                              __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return;
        sb_cpu_relax();
    }
    while (__atomic_exchange_n(guard, GUARD_CONTENDED, __ATOMIC_ACQUIRE) != GUARD_FREE) {
        SB_RACE_POINT("sync.guard_sleep");
        sb_futex_wait(guard, GUARD_CONTENDED, SB_FOREVER);
    }
}

void sb_guard_take(uint32_t *guard) {
    take(guard);
    sb_note_acquire(guard);
}

void sb_guard_drop(uint32_t *guard) {
    sb_note_release(guard);
    SB_CHECK(__atomic_load_n(guard, __ATOMIC_RELAXED) != GUARD_FREE,
             "only a guard that is held is dropped");
    if (__atomic_exchange_n(guard, GUARD_FREE, __ATOMIC_RELEASE) == GUARD_CONTENDED)
        sb_futex_wake(guard, 1);
}
