/*
 * A worker's typed deque. It is an sb_deque whose tasks lie in a stack of slots, not behind a ring
 * of pointers, so stealing, biasing (base.h), waking (control.c) and helping (join.c) are shared.
 *
 * The base is a position, which only rises, but slots are reused from the top down. A slot's
 * position is its address, in slots, plus `shift`. When the owner has joined a task that the base
 * has passed, the deque is empty, and one more shift makes that slot the base. A thief reads the
 * shift after it has seen the task; if its claim then succeeds, the shift cannot have changed.
 *
 * So that a pop need not convert, it compares its address with `pop_limit` in place of the base:
 * the base's address while the deque is BIASED. Otherwise it is NEVER, and a thief that waits for
 * an answer sets that itself.
 *
 * The last slot is scratch. Forks past the end all write there, and sb_deque_top hides it.
 */
#include "pool/internal.h"

#include <stealbench/typed.h>

#include <errno.h>
#include <sys/mman.h>

#define SLOTS_SIZE ((SB_TYPED_SLOTS + 1) * sizeof(sb_slot))

static_assert(sizeof(sb_slot) == SB_CACHE_LINE, "see sb_deque_top");
static_assert(offsetof(sb_worker, typed) == sizeof(sb_deque), "see sb_typed_deque_");

static sb_slot *first_slot(const sb_deque *deque) {
    return deque->scratch - SB_TYPED_SLOTS;
}

static int64_t position_of(const sb_deque *deque, const sb_slot *slot) {
    return (intptr_t)slot / SB_CACHE_LINE + deque->shift;
}

static sb_slot *slot_at(const sb_deque *deque, int64_t position) {
    int64_t shift = __atomic_load_n(&deque->shift, __ATOMIC_RELAXED);
    return (sb_slot *)((position - shift) * SB_CACHE_LINE);
}

int sb_typed_init(sb_deque *deque, bool may_bias) {
    sb_slot *slots = mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slots == MAP_FAILED)
        return -ENOMEM;
    madvise(slots, SLOTS_SIZE, MADV_NOHUGEPAGE); /* most workers use a page or two */
    *deque = (sb_deque){.top = (intptr_t)slots, .scratch = slots + SB_TYPED_SLOTS};
    deque->shift = -position_of(deque, slots);
    sb_base_init(&deque->base, may_bias);
    return 0;
}

void sb_typed_destroy(sb_deque *deque) {
    if (deque->scratch)
        munmap(first_slot(deque), SLOTS_SIZE);
}

sb_task *sb_typed_task_at(const sb_deque *deque, int64_t position) {
    SB_RACE_POINT("typed.peeked");
    return (sb_task *)slot_at(deque, position);
}

sb_slot *sb_typed_fork_slow_(sb_worker *worker, sb_slot *slot) {
    sb_deque *deque = &worker->typed;
    if (slot == deque->scratch) {
        SB_RACE_POINT("typed.past_the_end");
        sb_deque_set_top_(deque, (intptr_t)slot);
        return slot;
    }
    int64_t limit = sb_fork_fence(deque);
    sb_fork_announce(worker, deque, limit, sb_deque_size(deque), (intptr_t)(deque->scratch + 1));
    return slot + 1;
}

/* Either we see a thief's request after our store, or its own store comes after ours. */
static void update_pop_limit(sb_deque *deque) {
    sb_base *base = &deque->base;
    for (;;) {
        int64_t word = __atomic_load_n(&base->word, __ATOMIC_SEQ_CST);
        bool is_biased = word == sb_base_position_in(word);
        int64_t wanted = is_biased ? (intptr_t)slot_at(deque, word) : SB_POP_LIMIT_NEVER;
        if (__atomic_load_n(&base->pop_limit, __ATOMIC_SEQ_CST) == wanted)
            return;
        SB_RACE_POINT("typed.pop_limit");
        __atomic_store_n(&base->pop_limit, wanted, __ATOMIC_SEQ_CST);
    }
}

/* Returns whether the thief has run it. It has not after sb_pool_shutdown_now. */
static bool await_thief(sb_worker *worker, sb_slot *slot) {
    SB_RACE_POINT("typed.stolen");
    /* The tasks that we help with fork and join too. */
    sb_deque_set_top_(&worker->typed, (intptr_t)(slot + 1));
    update_pop_limit(&worker->typed);
    int error = sb_join_until(worker, &slot->task, SB_FOREVER);
    sb_deque_set_top_(&worker->typed, (intptr_t)slot);
    sb_task_init(&slot->task, NULL); /* here, so that a fork need not */
    return error == 0;
}

bool sb_typed_join_slow_(sb_worker *worker, sb_slot *slot) {
    sb_deque *deque = &worker->typed;
    if (slot == deque->scratch)
        return true;
    sb_claim claim = sb_base_claim(&deque->base, &deque->top, position_of(deque, slot));
    bool has_result = claim == SB_CLAIM_LOST && await_thief(worker, slot);
    if (claim != SB_CLAIM_ABOVE_BASE) /* Release pairs with sb_deque_top. */
        __atomic_store_n(&deque->shift, deque->shift + 1, __ATOMIC_RELEASE);
    update_pop_limit(deque);
    return !has_result;
}
