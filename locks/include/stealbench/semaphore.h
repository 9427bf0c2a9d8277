/* The counting semaphore, fair or barging. Permits have no owner: any thread may release them. */
#ifndef STEALBENCH_SEMAPHORE_H
#define STEALBENCH_SEMAPHORE_H

#include <stealbench/sync.h>

/* `sync` may be passed to the synchronizer's monitoring calls. */
typedef struct {
    sb_sync sync;
} sb_semaphore;

/* 0 or -EINVAL. `order` is SB_SYNC_FAIR or SB_SYNC_BARGING. */
SB_API int sb_semaphore_init(sb_semaphore *semaphore, uint32_t permits, sb_sync_order order,
                             sb_wait_policy wait);

/* 0, or -EBUSY while a thread is queued. It need not wait for a release to return. */
SB_API int sb_semaphore_destroy(sb_semaphore *semaphore);

/* Each acquire takes all of its permits or none. A waiter holds up those queued behind it, even if
 * they ask for fewer. This one ignores interrupts, and returns 0. */
SB_API int sb_semaphore_acquire(sb_semaphore *semaphore, uint32_t permits);

/* Also -EINTR if the interrupt flag is set on entry or while waiting. The flag stays set. */
SB_API int sb_semaphore_acquire_interruptibly(sb_semaphore *semaphore, uint32_t permits);

/* Also -EINTR and -ETIMEDOUT. With a deadline in the past, it is a try that respects fairness. */
SB_API int sb_semaphore_acquire_until(sb_semaphore *semaphore, uint32_t permits, int64_t deadline);

/* 0 or -EBUSY. It takes available permits whoever is waiting. */
SB_API int sb_semaphore_try_acquire(sb_semaphore *semaphore, uint32_t permits);

/* 0, or -EOVERFLOW if that would make more than UINT32_MAX. */
SB_API int sb_semaphore_release(sb_semaphore *semaphore, uint32_t permits);

SB_API uint32_t sb_semaphore_available(const sb_semaphore *semaphore);

#endif
