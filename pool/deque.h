/*
 * The ordinary deque: the growable work-stealing deque of Chase and Lev. A position is a number
 * that selects a slot of the ring, and the tasks lie at the positions from `base` up to `top`.
 *
 * The owner pushes and pops at the top. Those two fast paths are inline in <stealbench/task.h>.
 * Thieves take from the base, and base.h says how the two ends keep out of each other's way.
 *
 * There is always a free slot, so a push never checks for room: the ring grows as soon as it is
 * full. Outgrown rings stay until the deque is destroyed, because a stalled thief may still read
 * one. Together they are smaller than the current ring.
 */
#ifndef SB_POOL_DEQUE_H
#define SB_POOL_DEQUE_H

#include "pool/base.h"

/* Pass `may_bias` only if sb_process_barrier works. */
int sb_deque_init(sb_deque *deque, bool may_bias);
void sb_deque_destroy(sb_deque *deque);

/* The next free position, for any thread. This and sb_deque_size are sequentially consistent, which
 * the protocol in control.c relies on. */
static inline int64_t sb_deque_top(const sb_deque *deque) {
    return __atomic_load_n(&deque->top, __ATOMIC_SEQ_CST);
}

static inline int64_t sb_deque_size(const sb_deque *deque) {
    int64_t base = sb_base_position(&deque->base);
    int64_t size = sb_deque_top(deque) - base;
    return size > 0 ? size : 0;
}

static inline int64_t sb_deque_capacity(const sb_deque *deque) {
    return deque->mask + 1;
}

/* Owner only. */
int sb_deque_grow(sb_deque *deque);
sb_task *sb_deque_pop_newest(sb_deque *deque);
sb_task *sb_deque_pop_oldest(sb_deque *deque);
/* Takes the task from any position in constant time. The newer ones are hidden meanwhile. */
bool sb_deque_remove(sb_deque *deque, sb_task *task);
/* The same, but the others keep their order. Far from the top, `filler` takes the task's place. */
bool sb_deque_remove_in_order(sb_deque *deque, sb_task *task, sb_task *filler);
/* Orders the owner's pushes before its later sequentially consistent loads. */
void sb_deque_fence(sb_deque *deque);

/* For any thread. The answer may be out of date at once. */
bool sb_deque_holds(const sb_deque *deque, const sb_task *task);

/* For thieves. A steal is a peek, which is false if the deque is empty, and then sb_base_steal. */
bool sb_deque_peek(sb_deque *deque, sb_steal_candidate *candidate);
sb_steal_result sb_deque_steal(sb_deque *deque, sb_task **task);

#endif
