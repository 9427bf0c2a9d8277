/*
 * A worker's typed deque, which holds the tasks of <stealbench/typed.h>.
 *
 * An ordinary deque (deque.h) is a ring of pointers to tasks. A typed deque is a stack of slots
 * that hold the tasks themselves. The two share only the thieves' end (base.h) and the `limit` that
 * sends a fork to its slow path (control.c).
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
 *
 * All zeros is a deque without slots, which always looks empty. Carriers have such a one.
 */
#ifndef SB_POOL_TYPED_DEQUE_H
#define SB_POOL_TYPED_DEQUE_H

#include "locks/check.h"
#include "pool/deque.h"

#include <stealbench/typed.h>

#define SB_POP_LIMIT_NEVER INT64_MAX

static inline int64_t sb_typed_position(const sb_typed_deque *typed, const sb_slot *slot) {
    SB_CHECK(slot >= typed->scratch - SB_TYPED_SLOTS && slot < typed->scratch,
             "a typed task lies in its own worker's slots");
    return (intptr_t)slot / SB_CACHE_LINE + typed->shift;
}

static inline sb_slot *sb_typed_slot(const sb_typed_deque *typed, int64_t position) {
    int64_t shift = __atomic_load_n(&typed->shift, __ATOMIC_RELAXED);
    return (sb_slot *)((position - shift) * SB_CACHE_LINE);
}

/* Pass `may_bias` only if sb_process_barrier works. */
int sb_typed_init(sb_typed_deque *typed, bool may_bias);
void sb_typed_destroy(sb_typed_deque *typed);

/* The next free position, for any thread. The loads are sequentially consistent, which the protocol
 * in control.c relies on. The shift is read first: if it is stale then the answer is too low, and
 * the push that we missed came after this call began. */
static inline int64_t sb_typed_top(const sb_typed_deque *typed) {
    int64_t shift = __atomic_load_n(&typed->shift, __ATOMIC_SEQ_CST);
    int64_t top = __atomic_load_n(&typed->top, __ATOMIC_SEQ_CST);
    int64_t end = (intptr_t)typed->scratch; /* a fork into a full deque briefly passes it */
    return (top < end ? top : end) / SB_CACHE_LINE + shift;
}

static inline int64_t sb_typed_size(const sb_typed_deque *typed) {
    int64_t base = sb_base_position(&typed->base);
    int64_t size = sb_typed_top(typed) - base;
    return size > 0 ? size : 0;
}

/* For thieves, as sb_deque_peek and sb_deque_steal. */
bool sb_typed_peek(sb_typed_deque *typed, sb_steal_candidate *candidate);
sb_steal_result sb_typed_steal(sb_typed_deque *typed, sb_task **task);

#endif
