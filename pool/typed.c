/*
 * The protocol of the typed deque. typed_deque.h says how it differs from the ordinary one.
 *
 *   slot        One cache line that holds a task, and its argument or its result.
 *   shift       What to add to a slot's address, counted in slots, to get its position.
 *   scratch     The last slot. Forks into a full deque all write there, and thieves never see it.
 *   pop limit   The address above which the owner may pop without the slow path.
 *
 * The base is a position and only rises, but slots are reused. When the owner has joined a task
 * that the base has passed, the deque is empty. The owner then adds one to the shift, which makes
 * that same slot the base. A thief reads the shift after it has seen a task. If its steal then
 * succeeds, the shift cannot have changed in between.
 *
 * A pop compares its slot's address with the pop limit, so that it need not compute a position.
 * While the deque is BIASED, the limit is the address of the base's slot. Otherwise it is NEVER. A
 * thief that waits for an answer stores NEVER itself.
 */
#include "pool/internal.h"

#include <errno.h>
#include <sys/mman.h>

#define SLOTS_SIZE ((SB_TYPED_SLOTS + 1) * sizeof(sb_slot))
#define NEVER INT64_MAX

static_assert(sizeof(sb_slot) == SB_CACHE_LINE, "see sb_typed_top");
static_assert(offsetof(sb_worker, typed) == sizeof(sb_deque), "see sb_typed_deque_");

static sb_slot *first_slot(const sb_typed_deque *typed) {
    return typed->scratch - SB_TYPED_SLOTS;
}

static int64_t position_of(const sb_typed_deque *typed, const sb_slot *slot) {
    SB_CHECK(slot >= first_slot(typed) && slot < typed->scratch,
             "a typed task lies in its own worker's slots");
    return (intptr_t)slot / SB_CACHE_LINE + typed->shift;
}

static sb_slot *slot_at(const sb_typed_deque *typed, int64_t position) {
    int64_t shift = __atomic_load_n(&typed->shift, __ATOMIC_RELAXED);
    return (sb_slot *)((position - shift) * SB_CACHE_LINE);
}

int sb_typed_init(sb_typed_deque *typed, bool may_bias) {
    sb_slot *slots = mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slots == MAP_FAILED)
        return -ENOMEM;
    madvise(slots, SLOTS_SIZE, MADV_NOHUGEPAGE); /* most workers use a page or two */
    *typed = (sb_typed_deque){
        .top = (intptr_t)slots, .pop_limit = NEVER, .scratch = slots + SB_TYPED_SLOTS};
    typed->shift = -position_of(typed, slots);
    sb_base_init(&typed->base, may_bias);
    return 0;
}

void sb_typed_destroy(sb_typed_deque *typed) {
    munmap(first_slot(typed), SLOTS_SIZE);
}

bool sb_typed_peek(sb_typed_deque *typed, sb_steal_candidate *candidate) {
    sb_base *base = &typed->base;
    for (;;) {
        int64_t word = __atomic_load_n(&base->word, __ATOMIC_SEQ_CST);
        if (sb_base_position_in(word) >= sb_typed_top(typed))
            return false;
        if (!(word & SB_BASE_REQUESTED)) {
            SB_RACE_POINT("typed.peeked");
            *candidate = (sb_steal_candidate){
                .task = (sb_task *)slot_at(typed, sb_base_position_in(word)), .base_word = word};
            return true;
        }
        __atomic_store_n(&typed->pop_limit, NEVER, __ATOMIC_SEQ_CST);
        sb_base_await_answer(base, word);
    }
}

sb_steal_result sb_typed_steal(sb_typed_deque *typed, sb_task **task) {
    sb_steal_candidate candidate;
    if (!sb_typed_peek(typed, &candidate))
        return SB_STEAL_EMPTY;
    if (!sb_base_steal(&typed->base, candidate.base_word))
        return SB_STEAL_RETRY;
    *task = candidate.task;
    return SB_STEAL_TAKEN;
}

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
        int64_t wanted = is_biased ? (intptr_t)slot_at(typed, word) : NEVER;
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
    sb_claim claim = sb_base_claim(&typed->base, &typed->top, position_of(typed, slot));
    bool has_result = claim == SB_CLAIM_LOST && await_thief(worker, slot);
    if (claim != SB_CLAIM_ABOVE_BASE) /* Release pairs with sb_typed_top. */
        __atomic_store_n(&typed->shift, typed->shift + 1, __ATOMIC_RELEASE);
    update_pop_limit(typed);
    return !has_result;
}
