/* The reentrant lock, fair or barging. */
#ifndef STEALBENCH_LOCK_H
#define STEALBENCH_LOCK_H

#include <stealbench/sync.h>

/* `sync` may be passed to the synchronizer's monitoring calls. The other fields are private. */
typedef struct {
    const void *owner;
    uint32_t holds;
    sb_sync sync;
} sb_lock;

/* 0 or -EINVAL. `order` is SB_SYNC_FAIR or SB_SYNC_BARGING. */
SB_API int sb_lock_init(sb_lock *lock, sb_sync_order order, sb_wait_policy wait);

/* 0 or -EBUSY. The last owner may call it, and free the lock, right after its release. */
SB_API int sb_lock_destroy(sb_lock *lock);

/* Each acquire returns 0, or -EOVERFLOW past UINT32_MAX holds. This one ignores interrupts. */
SB_API int sb_lock_acquire(sb_lock *lock);

/* Also -EINTR if the interrupt flag is set on entry or while waiting. The flag stays set. */
SB_API int sb_lock_acquire_interruptibly(sb_lock *lock);

/* Also -EINTR and -ETIMEDOUT. With a deadline in the past, it is a try that respects fairness. */
SB_API int sb_lock_acquire_until(sb_lock *lock, int64_t deadline);

/* Also -EBUSY. It takes a free lock even if that is fair and has waiters. */
SB_API int sb_lock_try_acquire(sb_lock *lock);

/* 0, or -EPERM if the caller is not the owner. */
SB_API int sb_lock_release(sb_lock *lock);

/* How many times the caller holds the lock. */
SB_API uint32_t sb_lock_holds(const sb_lock *lock);

SB_API bool sb_lock_is_locked(const sb_lock *lock);

#endif
