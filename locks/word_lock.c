#include "locks/word_lock.h"

#include "locks/check.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"

#include <stealbench/unstable.h>

enum { FREE, HELD, CONTENDED };
enum { SPINS = 100 };

/* If a short spin fails, the holder has probably lost its CPU, and going to sleep gives it one.
 * Acquire pairs with the release in sb_word_unlock. */
static void take(uint32_t *word) {
    for (int spins = 0; spins < SPINS; spins++) {
        uint32_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
        if (seen == FREE && __atomic_compare_exchange_n(word, &seen, HELD, true, __ATOMIC_ACQUIRE,
                                                        __ATOMIC_RELAXED))
            return;
        sb_cpu_relax();
    }
    while (__atomic_exchange_n(word, CONTENDED, __ATOMIC_ACQUIRE) != FREE) {
        SB_RACE_POINT("word_lock.sleep");
        sb_futex_wait(word, CONTENDED, SB_FOREVER);
    }
}

void sb_word_lock(uint32_t *word) {
    take(word);
    sb_note_acquire(word);
}

void sb_word_unlock(uint32_t *word) {
    sb_note_release(word);
    SB_CHECK(__atomic_load_n(word, __ATOMIC_RELAXED) != FREE,
             "only a word lock that is held is unlocked");
    if (__atomic_exchange_n(word, FREE, __ATOMIC_RELEASE) == CONTENDED)
        sb_futex_wake(word, 1);
}
