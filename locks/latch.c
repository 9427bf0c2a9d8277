/* The state is the count. */
#include <stealbench/latch.h>

#include <errno.h>

static int pass(const sb_sync *sync, sb_sync_mode mode, uint32_t *count, uint32_t amount) {
    (void)sync, (void)mode, (void)amount;
    return *count ? -EAGAIN : 0;
}

static int count_down(const sb_sync *sync, sb_sync_mode mode, uint32_t *count, uint32_t amount) {
    (void)sync, (void)mode, (void)amount;
    if (*count == 0)
        return -EALREADY;
    return --*count == 0 ? SB_SYNC_WAKE : 0;
}

static const sb_sync_rules rules = {.try_acquire = pass, .try_release = count_down};

int sb_latch_init(sb_latch *latch, uint32_t count, sb_wait_policy wait) {
    *latch = (sb_latch){0};
    return sb_sync_init(&latch->sync, &rules, count, SB_SYNC_BARGING, wait);
}

int sb_latch_destroy(sb_latch *latch) {
    return sb_sync_destroy(&latch->sync);
}

int sb_latch_count_down(sb_latch *latch) {
    return sb_sync_release(&latch->sync, SB_SYNC_SHARED, 1);
}

int sb_latch_wait(sb_latch *latch) {
    return sb_sync_acquire(&latch->sync, SB_SYNC_SHARED, 1);
}

int sb_latch_wait_interruptibly(sb_latch *latch) {
    return sb_latch_wait_until(latch, SB_FOREVER);
}

/* A waiter can time out while the wake-up is still on its way down the queue. */
int sb_latch_wait_until(sb_latch *latch, int64_t deadline) {
    int error = sb_sync_acquire_until(&latch->sync, SB_SYNC_SHARED, 1, deadline);
    return error == -ETIMEDOUT && sb_latch_count(latch) == 0 ? 0 : error;
}

uint32_t sb_latch_count(const sb_latch *latch) {
    return sb_sync_state(&latch->sync);
}
