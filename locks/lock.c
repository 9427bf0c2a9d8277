/*
 * The reentrant lock, on the synchronizer. The state counts acquires and releases, so it is odd
 * while the lock is held, and a spinner can tell that it was overtaken.
 *
 * Only the owner uses `holds`. Other threads read `owner` in relaxed order: they only ask whether
 * they are the owner themselves, and no stale value can give the wrong answer to that.
 */
#include <stealbench/lock.h>

#include "locks/check.h"
#include "locks/parker.h"
#include "locks/sync_wait.h"
#include "locks/sync_word.h"

static bool is_held(uint32_t state) {
    return state % 2 != 0;
}

static int take(const sb_sync *sync, sb_sync_mode mode, uint32_t *state, uint32_t amount) {
    (void)sync, (void)mode, (void)amount;
    if (is_held(*state))
        return -EAGAIN;
    ++*state;
    return 0;
}

static int give_back(const sb_sync *sync, sb_sync_mode mode, uint32_t *state, uint32_t amount) {
    (void)sync, (void)mode, (void)amount;
    ++*state;
    return SB_SYNC_WAKE;
}

static const sb_sync_rules rules = {.try_acquire = take, .try_release = give_back};

static bool is_owner(const sb_lock *lock, const void *thread) {
    return __atomic_load_n(&lock->owner, __ATOMIC_RELAXED) == thread;
}

static int reenter(sb_lock *lock) {
    if (lock->holds == UINT32_MAX)
        return -EOVERFLOW;
    lock->holds++;
    return 0;
}

static void become_owner(sb_lock *lock, const void *self) {
    SB_CHECK(lock->holds == 0 && is_owner(lock, NULL), "a lock has one owner at a time");
    __atomic_store_n(&lock->owner, self, __ATOMIC_RELAXED);
    lock->holds = 1;
}

static inline int acquire(sb_lock *lock, bool interruptible, int64_t deadline) {
    sb_sync *sync = &lock->sync;
    const void *self = sb_thread_identity();
    if (sb_sync_acquire_by(take, sync, SB_SYNC_EXCLUSIVE, 1, sync->yields_to[SB_SYNC_EXCLUSIVE])) {
        if (is_owner(lock, self))
            return reenter(lock);
        int error = sb_sync_contend(sync, SB_SYNC_EXCLUSIVE, 1, interruptible, deadline);
        if (error)
            return error;
    }
    become_owner(lock, self);
    return 0;
}

int sb_lock_init(sb_lock *lock, sb_sync_order order, sb_wait_policy wait) {
    if (order != SB_SYNC_FAIR && order != SB_SYNC_BARGING)
        return -EINVAL;
    *lock = (sb_lock){0};
    return sb_sync_init(&lock->sync, &rules, 0, order, wait);
}

int sb_lock_destroy(sb_lock *lock) {
    return sb_lock_is_locked(lock) ? -EBUSY : sb_sync_destroy(&lock->sync);
}

int sb_lock_acquire(sb_lock *lock) {
    return acquire(lock, false, SB_FOREVER);
}

int sb_lock_acquire_interruptibly(sb_lock *lock) {
    return sb_lock_acquire_until(lock, SB_FOREVER);
}

int sb_lock_acquire_until(sb_lock *lock, int64_t deadline) {
    return sb_parker_is_interrupted(sb_parker_current()) ? -EINTR : acquire(lock, true, deadline);
}

int sb_lock_try_acquire(sb_lock *lock) {
    const void *self = sb_thread_identity();
    if (sb_sync_acquire_by(take, &lock->sync, SB_SYNC_EXCLUSIVE, 1, 0) != 0)
        return is_owner(lock, self) ? reenter(lock) : -EBUSY;
    become_owner(lock, self);
    return 0;
}

int sb_lock_release(sb_lock *lock) {
    if (!is_owner(lock, sb_thread_identity()))
        return -EPERM;
    if (--lock->holds > 0)
        return 0;
    __atomic_store_n(&lock->owner, NULL, __ATOMIC_RELAXED);
    return sb_sync_release_by(give_back, &lock->sync, SB_SYNC_EXCLUSIVE, 1);
}

uint32_t sb_lock_holds(const sb_lock *lock) {
    return is_owner(lock, sb_thread_identity()) ? lock->holds : 0;
}

bool sb_lock_is_locked(const sb_lock *lock) {
    return is_held(sb_sync_state(&lock->sync));
}
