/* The state is the number of available permits. */
#include <stealbench/semaphore.h>

#include "locks/parker.h"
#include "locks/sync_wait.h"
#include "locks/sync_word.h"

static int take(const sb_sync *sync, sb_sync_mode mode, uint32_t *available, uint32_t permits) {
    (void)sync, (void)mode;
    if (*available < permits)
        return -EAGAIN;
    *available -= permits;
    return 0;
}

static int give(const sb_sync *sync, sb_sync_mode mode, uint32_t *available, uint32_t permits) {
    (void)sync, (void)mode;
    return __builtin_add_overflow(*available, permits, available) ? -EOVERFLOW : SB_SYNC_WAKE;
}

static const sb_sync_rules rules = {.try_acquire = take, .try_release = give};

static inline int acquire(sb_sync *sync, uint32_t permits, bool interruptible, int64_t deadline) {
    if (!sb_sync_acquire_by(take, sync, SB_SYNC_SHARED, permits, sync->yields_to[SB_SYNC_SHARED]))
        return 0;
    return sb_sync_contend(sync, SB_SYNC_SHARED, permits, interruptible, deadline);
}

int sb_semaphore_init(sb_semaphore *semaphore, uint32_t permits, sb_sync_order order,
                      sb_wait_policy wait) {
    if (order != SB_SYNC_FAIR && order != SB_SYNC_BARGING)
        return -EINVAL;
    *semaphore = (sb_semaphore){0};
    return sb_sync_init(&semaphore->sync, &rules, permits, order, wait);
}

int sb_semaphore_destroy(sb_semaphore *semaphore) {
    return sb_sync_destroy(&semaphore->sync);
}

int sb_semaphore_acquire(sb_semaphore *semaphore, uint32_t permits) {
    return acquire(&semaphore->sync, permits, false, SB_FOREVER);
}

int sb_semaphore_acquire_interruptibly(sb_semaphore *semaphore, uint32_t permits) {
    return sb_semaphore_acquire_until(semaphore, permits, SB_FOREVER);
}

int sb_semaphore_acquire_until(sb_semaphore *semaphore, uint32_t permits, int64_t deadline) {
    if (sb_parker_is_interrupted(sb_parker_current()))
        return -EINTR;
    return acquire(&semaphore->sync, permits, true, deadline);
}

int sb_semaphore_try_acquire(sb_semaphore *semaphore, uint32_t permits) {
    return sb_sync_acquire_by(take, &semaphore->sync, SB_SYNC_SHARED, permits, 0) ? -EBUSY : 0;
}

int sb_semaphore_release(sb_semaphore *semaphore, uint32_t permits) {
    return sb_sync_release_by(give, &semaphore->sync, SB_SYNC_SHARED, permits);
}

uint32_t sb_semaphore_available(const sb_semaphore *semaphore) {
    return sb_sync_state(&semaphore->sync);
}
