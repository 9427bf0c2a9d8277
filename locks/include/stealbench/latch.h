/* The count-down latch: it opens when its count reaches zero, and stays open. */
#ifndef STEALBENCH_LATCH_H
#define STEALBENCH_LATCH_H

#include <stealbench/sync.h>

/* `sync` may be passed to the synchronizer's monitoring calls. */
typedef struct {
    sb_sync sync;
} sb_latch;

/* 0 or -EINVAL. */
SB_API int sb_latch_init(sb_latch *latch, uint32_t count, sb_wait_policy wait);

/* 0, or -EBUSY while a thread is queued. It need not wait for a count-down to return. */
SB_API int sb_latch_destroy(sb_latch *latch);

/* 0, or -EALREADY if the latch was open. What the caller wrote before is visible to the waiters. */
SB_API int sb_latch_count_down(sb_latch *latch);

/* Each wait returns 0 once the latch is open. This one ignores interrupts. */
SB_API int sb_latch_wait(sb_latch *latch);

/* Also -EINTR if the interrupt flag is set on entry or while waiting. The flag stays set. */
SB_API int sb_latch_wait_interruptibly(sb_latch *latch);

/* Also -EINTR and -ETIMEDOUT. It never times out on a latch that is open. */
SB_API int sb_latch_wait_until(sb_latch *latch, int64_t deadline);

SB_API uint32_t sb_latch_count(const sb_latch *latch);

#endif
