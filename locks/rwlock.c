/*
 * The read-write lock, on the synchronizer. The state is WRITING or the number of readers.
 *
 * Threads read `writer` in relaxed order: they only ask whether they are the writer themselves, and
 * no stale value can give the wrong answer to that.
 */
#include <stealbench/rwlock.h>

#include "locks/check.h"
#include "locks/parker.h"
#include "locks/sync_queue.h"
#include "locks/sync_word.h"

#define WRITING UINT32_MAX
#define MAX_READERS INT32_MAX

static int enter(const sb_sync *sync, sb_sync_mode mode, uint32_t *state, uint32_t amount) {
    (void)sync, (void)amount;
    if (mode == SB_SYNC_EXCLUSIVE ? *state != 0 : *state == WRITING)
        return -EAGAIN;
    if (*state == MAX_READERS)
        return -EOVERFLOW;
    *state = mode == SB_SYNC_EXCLUSIVE ? WRITING : *state + 1;
    return 0;
}

static int leave(const sb_sync *sync, sb_sync_mode mode, uint32_t *state, uint32_t reads_on) {
    (void)sync;
    if (mode == SB_SYNC_EXCLUSIVE) {
        SB_CHECK(*state == WRITING, "the writer holds the lock alone");
        *state = reads_on;
        return SB_SYNC_WAKE;
    }
    if (*state == 0 || *state == WRITING)
        return -EPERM;
    return --*state == 0 ? SB_SYNC_WAKE : 0;
}

static const sb_sync_rules rules = {.try_acquire = enter, .try_release = leave};

static int record(sb_rwlock *lock, sb_sync_mode mode, int error) {
    if (!error && mode == SB_SYNC_EXCLUSIVE)
        __atomic_store_n(&lock->writer, sb_thread_identity(), __ATOMIC_RELAXED);
    return error;
}

static inline int acquire(sb_rwlock *lock, sb_sync_mode mode, bool interruptible,
                          int64_t deadline) {
    sb_sync *sync = &lock->sync;
    if (interruptible && sb_parker_is_interrupted(sb_parker_current()))
        return -EINTR;
    int error = sb_sync_acquire_by(enter, sync, mode, 1, sync->yields_to[mode]);
    if (error == -EAGAIN)
        error = sb_rwlock_is_writer(lock) ? -EDEADLK
                                          : sb_sync_contend(sync, mode, 1, interruptible, deadline);
    return record(lock, mode, error);
}

static inline int try_acquire(sb_rwlock *lock, sb_sync_mode mode) {
    int error = sb_sync_acquire_by(enter, &lock->sync, mode, 1, 0);
    return error == -EAGAIN ? -EBUSY : record(lock, mode, error);
}

static inline int stop_writing(sb_rwlock *lock, bool reads_on) {
    if (!sb_rwlock_is_writer(lock))
        return -EPERM;
    __atomic_store_n(&lock->writer, NULL, __ATOMIC_RELAXED);
    return sb_sync_release_by(leave, &lock->sync, SB_SYNC_EXCLUSIVE, reads_on);
}

int sb_rwlock_init(sb_rwlock *lock, sb_sync_order order, sb_wait_policy wait) {
    if (order != SB_SYNC_FAIR && order != SB_SYNC_PREFER_EXCLUSIVE)
        return -EINVAL;
    *lock = (sb_rwlock){0};
    return sb_sync_init(&lock->sync, &rules, 0, order, wait);
}

int sb_rwlock_destroy(sb_rwlock *lock) {
    return sb_sync_state(&lock->sync) ? -EBUSY : sb_sync_destroy(&lock->sync);
}

int sb_rwlock_acquire_read(sb_rwlock *lock) {
    return acquire(lock, SB_SYNC_SHARED, false, SB_FOREVER);
}

int sb_rwlock_acquire_write(sb_rwlock *lock) {
    return acquire(lock, SB_SYNC_EXCLUSIVE, false, SB_FOREVER);
}

int sb_rwlock_acquire_read_interruptibly(sb_rwlock *lock) {
    return sb_rwlock_acquire_read_until(lock, SB_FOREVER);
}

int sb_rwlock_acquire_write_interruptibly(sb_rwlock *lock) {
    return sb_rwlock_acquire_write_until(lock, SB_FOREVER);
}

int sb_rwlock_acquire_read_until(sb_rwlock *lock, int64_t deadline) {
    return acquire(lock, SB_SYNC_SHARED, true, deadline);
}

int sb_rwlock_acquire_write_until(sb_rwlock *lock, int64_t deadline) {
    return acquire(lock, SB_SYNC_EXCLUSIVE, true, deadline);
}

int sb_rwlock_try_acquire_read(sb_rwlock *lock) {
    return try_acquire(lock, SB_SYNC_SHARED);
}

int sb_rwlock_try_acquire_write(sb_rwlock *lock) {
    return try_acquire(lock, SB_SYNC_EXCLUSIVE);
}

int sb_rwlock_release_read(sb_rwlock *lock) {
    return sb_sync_release_by(leave, &lock->sync, SB_SYNC_SHARED, 0);
}

int sb_rwlock_release_write(sb_rwlock *lock) {
    return stop_writing(lock, false);
}

int sb_rwlock_downgrade(sb_rwlock *lock) {
    return stop_writing(lock, true);
}

bool sb_rwlock_is_writer(const sb_rwlock *lock) {
    return __atomic_load_n(&lock->writer, __ATOMIC_RELAXED) == sb_thread_identity();
}

uint32_t sb_rwlock_readers(const sb_rwlock *lock) {
    uint32_t state = sb_sync_state(&lock->sync);
    return state == WRITING ? 0 : state;
}
