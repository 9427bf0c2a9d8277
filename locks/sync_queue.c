#include "locks/sync_queue.h"

#include "locks/check.h"
#include "locks/sync_word.h"
#include "locks/waiter_list.h"
#include "locks/word_lock.h"

/* Makes the next release wake the first waiter. Returns false instead if that waiter could acquire
 * now. */
static bool arm(sb_sync *sync, const sb_sync_node *first) {
    uint64_t word = sb_sync_load(sync);
    do {
        uint32_t state = sb_sync_state_of(word);
        if (sync->rules->try_acquire(sync, first->mode, &state, first->amount) != -EAGAIN)
            return false;
        SB_RACE_POINT("sync.before_arm");
    } while (!sb_sync_swap(sync, &word, word | SB_SYNC_ARMED));
    return true;
}

static void start_generation(sb_sync *sync, uint32_t flags) {
    uint64_t word = sb_sync_load(sync);
    uint32_t generation = ((uint32_t)word & ~(SB_SYNC_GENERATION - 1U)) + SB_SYNC_GENERATION;
    while (
        !sb_sync_swap(sync, &word, sb_sync_word_of(sb_sync_state_of(word), generation | flags))) {
    }
}

/* Announces that `node` is now the first waiter, or that the queue is empty if it is NULL. Returns
 * the parker to unpark once the queue lock is dropped. */
static sb_parker *promote(sb_sync *sync, sb_sync_node *node) {
    SB_CHECK(node == sync->first, "only the head of the queue is promoted");
    if (!node) {
        start_generation(sync, 0);
        return NULL;
    }
    __atomic_store_n(&sync->first_parker, node->parker, __ATOMIC_RELEASE);
    bool exclusive = node->mode == SB_SYNC_EXCLUSIVE;
    start_generation(sync, SB_SYNC_QUEUED | (exclusive ? SB_SYNC_FIRST_EXCLUSIVE : 0));
    SB_RACE_POINT("sync.promoting");
    /* Release pairs with the waiter's acquire of its status, so that the waiter arms the new
     * generation and not the previous one. */
    unsigned status =
        atomic_fetch_or_explicit(&node->status, SB_SYNC_NODE_FIRST, memory_order_release);
    if (!(status & SB_SYNC_NODE_PARKING) || arm(sync, node))
        return NULL;
    SB_RACE_POINT("sync.wake_passed_on");
    return node->parker;
}

bool sb_sync_enqueue(sb_sync *sync, sb_sync_node *node) {
    sb_word_lock(&sync->queue_lock);
    sb_sync_node *ahead = sync->last;
    SB_WAITERS_APPEND(sync, node);
    sync->stats.waiting[node->mode]++;
    sync->stats.waits++;
    sb_parker *sleeper = NULL;
    unsigned status_ahead = 0;
    if (ahead)
        status_ahead = atomic_load_explicit(&ahead->status, memory_order_relaxed);
    else
        sleeper = promote(sync, node);
    bool is_waking = (status_ahead & SB_SYNC_NODE_FIRST) && !(sb_sync_load(sync) & SB_SYNC_ARMED);
    sb_word_unlock(&sync->queue_lock);
    SB_RACE_POINT("lock.queued");
    sb_unpark(sleeper);
    return (status_ahead & SB_SYNC_NODE_PARKING) && !is_waking;
}

bool sb_sync_announce(sb_sync *sync, sb_sync_node *node) {
    SB_RACE_POINT("sync.before_announce");
    unsigned status =
        atomic_fetch_or_explicit(&node->status, SB_SYNC_NODE_PARKING, memory_order_acquire);
    if (!(status & SB_SYNC_NODE_FIRST) || arm(sync, node))
        return true;
    SB_RACE_POINT("sync.released_before_announce");
    return false;
}

void sb_sync_dequeue(sb_sync *sync, sb_sync_node *node, bool acquired, uint64_t parks) {
    SB_RACE_POINT("sync.before_dequeue");
    sb_word_lock(&sync->queue_lock);
    SB_CHECK(sync->stats.waiting[node->mode] > 0, "every queued waiter is counted");
    SB_CHECK(!acquired || node == sync->first, "only the first waiter acquires");
    sync->stats.waiting[node->mode]--;
    sync->stats.parks += parks;
    sync->stats.cancellations += !acquired;
    SB_WAITERS_REMOVE(sync, node);
    sb_parker *sleeper = NULL;
    if (node->previous)
        SB_RACE_POINT("sync.left_from_behind");
    else
        sleeper = promote(sync, node->next);
    sb_word_unlock(&sync->queue_lock);
    sb_unpark(sleeper);
}
