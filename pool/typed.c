/* The slow paths of a typed fork and join. typed_deque.h describes the protocol. */
#include "pool/internal.h"

static_assert(offsetof(sb_worker, typed) == sizeof(sb_deque), "see sb_typed_deque_");

sb_slot *sb_typed_fork_slow_(sb_worker *worker, sb_slot *slot) {
    sb_typed_deque *typed = &worker->typed;
    if (slot == typed->scratch) {
        SB_RACE_POINT("typed.past_the_end");
        sb_set_top_(&typed->top, (intptr_t)slot);
        return slot;
    }
    int64_t limit = sb_fork_fence(&typed->top, &typed->limit);
    sb_fork_announce(worker, &typed->limit, limit, sb_typed_size(typed),
                     (intptr_t)(typed->scratch + 1));
    return slot + 1;
}

/* Either we see a thief's request after our store, or its own store comes after ours. */
static void update_pop_limit(sb_typed_deque *typed) {
    sb_base *base = &typed->base;
    for (;;) {
        int64_t word = __atomic_load_n(&base->word, __ATOMIC_SEQ_CST);
        bool is_biased = word == sb_base_position_in(word);
        int64_t wanted = is_biased ? (intptr_t)sb_typed_slot(typed, word) : SB_POP_LIMIT_NEVER;
        if (__atomic_load_n(&typed->pop_limit, __ATOMIC_SEQ_CST) == wanted)
            return;
        SB_RACE_POINT("typed.pop_limit");
        __atomic_store_n(&typed->pop_limit, wanted, __ATOMIC_SEQ_CST);
    }
}

/* Waits for a stolen task, and returns whether its thief ran it. After sb_pool_shutdown_now the
 * thief discards it instead. */
static bool await_thief(sb_worker *worker, sb_slot *slot) {
    SB_RACE_POINT("typed.stolen");
    /* The tasks that we help with fork and join too. */
    sb_set_top_(&worker->typed.top, (intptr_t)(slot + 1));
    update_pop_limit(&worker->typed);
    int error = sb_join_until(worker, &slot->task, SB_FOREVER);
    sb_set_top_(&worker->typed.top, (intptr_t)slot);
    sb_task_init(&slot->task, NULL); /* here, so that a fork need not */
    return error == 0;
}

bool sb_typed_join_slow_(sb_worker *worker, sb_slot *slot) {
    sb_typed_deque *typed = &worker->typed;
    if (slot == typed->scratch)
        return true;
    sb_claim claim = sb_base_claim(&typed->base, &typed->top, sb_typed_position(typed, slot));
    bool has_result = claim == SB_CLAIM_LOST && await_thief(worker, slot);
    if (claim != SB_CLAIM_ABOVE_BASE) /* Release pairs with sb_typed_top. */
        __atomic_store_n(&typed->shift, typed->shift + 1, __ATOMIC_RELEASE);
    update_pop_limit(typed);
    return !has_result;
}
