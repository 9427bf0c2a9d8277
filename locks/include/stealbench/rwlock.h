/*
 * The read-write lock, fair or writer-preferring.
 *
 * The writer gets -EDEADLK from either side. A reader that reads again, without a deadline,
 * overtakes the queue. One that waits to write deadlocks, and says so on standard error. The lock
 * stops knowing its readers once one has held more than four read locks, or has released another
 * thread's.
 */
#ifndef STEALBENCH_RWLOCK_H
#define STEALBENCH_RWLOCK_H

#include <stealbench/sync.h>

/* `sync` may be passed to the synchronizer's monitoring calls. The other fields are private. */
typedef struct {
    const void *writer;
    uint32_t serial;
    sb_sync sync;
} sb_rwlock;

/* 0 or -EINVAL. `order` is SB_SYNC_FAIR or SB_SYNC_PREFER_EXCLUSIVE. */
SB_API int sb_rwlock_init(sb_rwlock *lock, sb_sync_order order, sb_wait_policy wait);

/* 0 or -EBUSY. The last holder may call it, and free the lock, right after its release. */
SB_API int sb_rwlock_destroy(sb_rwlock *lock);

/* Each waiting acquire returns 0, -EDEADLK to the writer, or -EOVERFLOW past INT32_MAX readers.
 * These ignore interrupts. */
SB_API int sb_rwlock_acquire_read(sb_rwlock *lock);
SB_API int sb_rwlock_acquire_write(sb_rwlock *lock);

/* Also -EINTR if the interrupt flag is set on entry or while waiting. The flag stays set. */
SB_API int sb_rwlock_acquire_read_interruptibly(sb_rwlock *lock);
SB_API int sb_rwlock_acquire_write_interruptibly(sb_rwlock *lock);

/* Also -EINTR and -ETIMEDOUT. With a deadline in the past, they are tries that keep the order. */
SB_API int sb_rwlock_acquire_read_until(sb_rwlock *lock, int64_t deadline);
SB_API int sb_rwlock_acquire_write_until(sb_rwlock *lock, int64_t deadline);

/* 0, -EBUSY or -EOVERFLOW. They overtake whoever is waiting. */
SB_API int sb_rwlock_try_acquire_read(sb_rwlock *lock);
SB_API int sb_rwlock_try_acquire_write(sb_rwlock *lock);

/* 0, or -EPERM if nobody is reading. */
SB_API int sb_rwlock_release_read(sb_rwlock *lock);

/* 0, or -EPERM if the caller is not the writer. */
SB_API int sb_rwlock_release_write(sb_rwlock *lock);

/* Turns the writer into a reader, with no other writer in between. 0 or -EPERM. */
SB_API int sb_rwlock_downgrade(sb_rwlock *lock);

/* Whether the caller is the writer. */
SB_API bool sb_rwlock_is_writer(const sb_rwlock *lock);

SB_API uint32_t sb_rwlock_readers(const sb_rwlock *lock);

#endif
