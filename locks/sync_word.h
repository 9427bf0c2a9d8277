/*
 * The synchronizer's word, and the acquire and release that need nothing else. They are inline, so
 * a lock that names its rule gets a fast path of one load and one compare-and-swap.
 *
 *     bits 0-2    the flags below
 *     bits 3-31   the generation, which rises whenever another waiter becomes the first
 *     bits 32-63  the state, whose meaning the rules define
 *
 * A release must not touch the synchronizer after its compare-and-swap, because the next owner may
 * free it. So it reads first_parker beforehand, and the generation makes the swap fail if that
 * parker is out of date. Only a release that stalls for an exact multiple of 2^29 generations could
 * be misled. Parkers are never freed, so the unpark afterwards is always safe.
 */
#ifndef SB_LOCKS_SYNC_WORD_H
#define SB_LOCKS_SYNC_WORD_H

#include <stealbench/sync.h>

#include "locks/check.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"

#include <errno.h>

enum {
    SB_SYNC_QUEUED = 1,          /* the queue is not empty */
    SB_SYNC_FIRST_EXCLUSIVE = 2, /* its first waiter is exclusive */
    SB_SYNC_ARMED = 4,           /* that waiter sleeps; the release that clears this unparks it */
    SB_SYNC_GENERATION = 8
};

static inline uint32_t sb_sync_state_of(uint64_t word) {
    return (uint32_t)(word >> 32);
}

static inline uint64_t sb_sync_word_of(uint32_t state, uint32_t generation_and_flags) {
    return (uint64_t)state << 32 | generation_and_flags;
}

/* Every write to the word goes through here. Its release and acquire pair with each other and with
 * sb_sync_load, which passes on the critical section's writes and first_parker. */
static inline bool sb_sync_swap(sb_sync *sync, uint64_t *expected, uint64_t desired) {
    SB_CHECK((desired & SB_SYNC_QUEUED) || !(desired & (SB_SYNC_ARMED | SB_SYNC_FIRST_EXCLUSIVE)),
             "the flags of a first waiter are clear while the queue is empty");
    return __atomic_compare_exchange_n(&sync->word, expected, desired, true, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static inline uint64_t sb_sync_load(const sb_sync *sync) {
    return __atomic_load_n(&sync->word, __ATOMIC_ACQUIRE);
}

/* Tries to acquire. It also returns -EAGAIN if any flag of `yields_to` is set. */
static inline int sb_sync_acquire_by(sb_sync_rule *rule, sb_sync *sync, sb_sync_mode mode,
                                     uint32_t amount, unsigned yields_to) {
    uint64_t word = sb_sync_load(sync);
    for (;;) {
        uint32_t state = sb_sync_state_of(word);
        int verdict = word & yields_to ? -EAGAIN : rule(sync, mode, &state, amount);
        if (verdict < 0)
            return verdict;
        if (sb_sync_swap(sync, &word, sb_sync_word_of(state, (uint32_t)word))) {
            sb_note_acquire(sync);
            return 0;
        }
    }
}

static inline int sb_sync_release_by(sb_sync_rule *rule, sb_sync *sync, sb_sync_mode mode,
                                     uint32_t amount) {
    sb_note_release(sync);
    uint64_t word = sb_sync_load(sync);
    for (;;) {
        uint32_t state = sb_sync_state_of(word);
        int verdict = rule(sync, mode, &state, amount);
        if (verdict < 0)
            return verdict;
        uint32_t disarm = verdict == SB_SYNC_WAKE ? word & SB_SYNC_ARMED : 0;
        /* Acquire pairs with the release in promote: this may already be the next generation's
         * parker. */
        sb_parker *sleeper = disarm ? __atomic_load_n(&sync->first_parker, __ATOMIC_ACQUIRE) : NULL;
        SB_RACE_POINT("sync.before_release");
        if (sb_sync_swap(sync, &word, sb_sync_word_of(state, (uint32_t)word & ~disarm))) {
            SB_RACE_POINT("lock.released");
            if (sleeper)
                sb_unpark(sleeper);
            return 0;
        }
    }
}

#endif
