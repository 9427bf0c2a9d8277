/*
 * The read-write lock, on the synchronizer. The state is WRITING or the number of readers.
 *
 * Threads read `writer` in relaxed order: they only ask whether they are the writer themselves, and
 * no stale value can give the wrong answer to that.
 *
 * The lock only counts its readers. Each thread notes its own read holds in its parker, by the
 * lock's serial number, since an address may be reused. A release that finds no note may be on
 * behalf of another thread, whose note is then wrong. So it sets the serial number to 0, which
 * matches nothing.
 */
#include <stealbench/rwlock.h>

#include "locks/check.h"
#include "locks/parker.h"
#include "locks/sync_wait.h"
#include "locks/sync_word.h"

#include <stdio.h>

enum { PATIENCE_NS = 1000000000 };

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

static inline sb_parker *own_parker(void) {
    sb_parker *self = sb_parker_current();
    return self ? self : sb_parker_self();
}

/* The thread's note that holds `serial`, or NULL. A free one holds 0. */
static inline uint32_t *find_note(sb_parker *self, uint32_t serial) {
    for (size_t i = 0; self && i < SB_KNOWN_READS; i++)
        if (self->reading[i] == serial)
            return &self->reading[i];
    return NULL;
}

static uint32_t serial_of(const sb_rwlock *lock) {
    return __atomic_load_n(&lock->serial, __ATOMIC_RELAXED);
}

static bool is_reader(const sb_rwlock *lock) {
    uint32_t serial = serial_of(lock);
    return serial && find_note(own_parker(), serial);
}

/* If no note is free it overwrites one, since that may be wrong and never be freed. */
static inline void note_read(const sb_rwlock *lock) {
    sb_parker *self = own_parker();
    uint32_t serial = serial_of(lock), *unused = find_note(self, 0);
    if (self && serial)
        *(unused ? unused : &self->reading[serial % SB_KNOWN_READS]) = serial;
}

static inline int record(sb_rwlock *lock, sb_sync_mode mode, int error) {
    if (!error && mode == SB_SYNC_EXCLUSIVE)
        __atomic_store_n(&lock->writer, sb_thread_identity(), __ATOMIC_RELAXED);
    else if (!error)
        note_read(lock);
    return error;
}

/* A reader that waits to write is not refused, as another thread may be about to release for it. */
__attribute__((noinline)) static int contend(sb_rwlock *lock, sb_sync_mode mode, bool interruptible,
                                             int64_t deadline) {
    sb_sync *sync = &lock->sync;
    if (sb_rwlock_is_writer(lock))
        return -EDEADLK;
    if (deadline == SB_FOREVER && is_reader(lock)) {
        int error = mode == SB_SYNC_SHARED
                        ? sb_sync_try_acquire(sync, mode, 1)
                        : sb_sync_contend(sync, mode, 1, interruptible, sb_after(PATIENCE_NS));
        if (error != -EAGAIN && error != -ETIMEDOUT)
            return error;
        if (is_reader(lock) && mode == SB_SYNC_EXCLUSIVE)
            fputs("stealbench: deadlock: a reader of an sb_rwlock waits to write it\n", stderr);
    }
    return sb_sync_contend(sync, mode, 1, interruptible, deadline);
}

static inline int acquire(sb_rwlock *lock, sb_sync_mode mode, bool interruptible,
                          int64_t deadline) {
    sb_sync *sync = &lock->sync;
    if (interruptible && sb_parker_is_interrupted(sb_parker_current()))
        return -EINTR;
    int error = sb_sync_acquire_by(enter, sync, mode, 1, sync->yields_to[mode]);
    if (error == -EAGAIN)
        error = contend(lock, mode, interruptible, deadline);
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
    static _Atomic uint32_t last_serial;
    *lock = (sb_rwlock){.serial = ++last_serial};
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
    uint32_t *note = find_note(sb_parker_current(), serial_of(lock));
    if (note)
        *note = 0;
    else if (sb_rwlock_readers(lock))
        __atomic_store_n(&lock->serial, 0, __ATOMIC_RELAXED);
    return sb_sync_release_by(leave, &lock->sync, SB_SYNC_SHARED, 0);
}

int sb_rwlock_release_write(sb_rwlock *lock) {
    return stop_writing(lock, false);
}

int sb_rwlock_downgrade(sb_rwlock *lock) {
    return record(lock, SB_SYNC_SHARED, stop_writing(lock, true));
}

bool sb_rwlock_is_writer(const sb_rwlock *lock) {
    return __atomic_load_n(&lock->writer, __ATOMIC_RELAXED) == sb_thread_identity();
}

uint32_t sb_rwlock_readers(const sb_rwlock *lock) {
    uint32_t state = sb_sync_state(&lock->sync);
    return state == WRITING ? 0 : state;
}
