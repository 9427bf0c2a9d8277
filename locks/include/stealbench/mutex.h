/* The lock to use by default: as fast as one that barges, and fair over a few milliseconds. It is
 * not reentrant. */
#ifndef STEALBENCH_MUTEX_H
#define STEALBENCH_MUTEX_H

#include <stealbench/sync.h>

/* The fields are private. All zeros is a free mutex with the adaptive policy. */
typedef struct {
    uint32_t word, queue_lock;
    const void *owner;
    struct sb_mutex_waiter *first, *last, *napper, *stranded;
    sb_parker *signalled;
    uint32_t awake;
    uint8_t wait;
    sb_sync_stats stats;
} sb_mutex;

/* 0 or -EINVAL. */
SB_API int sb_mutex_init(sb_mutex *mutex, sb_wait_policy wait);

/* 0 or -EBUSY. The last owner may call it, and free the mutex, right after its release. */
SB_API int sb_mutex_destroy(sb_mutex *mutex);

/* Each waiting acquire returns 0, or -EDEADLK to the owner. This one ignores interrupts. */
SB_API int sb_mutex_acquire(sb_mutex *mutex);

/* Also -EINTR if the interrupt flag is set on entry or while waiting. The flag stays set. */
SB_API int sb_mutex_acquire_interruptibly(sb_mutex *mutex);

/* Also -EINTR and -ETIMEDOUT. It never times out on a mutex that is free. */
SB_API int sb_mutex_acquire_until(sb_mutex *mutex, int64_t deadline);

/* 0 or -EBUSY. It takes a free mutex whoever is waiting. */
SB_API int sb_mutex_try_acquire(sb_mutex *mutex);

/* 0, or -EPERM if the caller is not the owner. */
SB_API int sb_mutex_release(sb_mutex *mutex);

/* Whether the caller is the owner. */
SB_API bool sb_mutex_is_held(const sb_mutex *mutex);

/* Snapshots, as sb_sync_statistics and sb_sync_waiters. */
SB_API sb_sync_stats sb_mutex_statistics(sb_mutex *mutex);
SB_API size_t sb_mutex_waiters(sb_mutex *mutex, sb_parker **parkers, size_t capacity);

#endif
