/*
 * The growable Chase-Lev deque. Its tasks lie at the positions from `base` up to `top`.
 *
 * The owner pushes and pops at the top; those two fast paths are inline in <stealbench/task.h>.
 * Thieves take from the base; base.h says how the two ends keep out of each other's way.
 *
 * There is always a free slot: a push never checks first, and the ring grows once it is full.
 * Outgrown rings stay until the deque is destroyed, as a stalled thief may still read one. Together
 * they are smaller than the current one.
 */
#ifndef SB_POOL_DEQUE_H
#define SB_POOL_DEQUE_H

#include "pool/base.h"

/* A thief's view of the oldest task, which it must not touch before it has claimed it. */
typedef struct {
    sb_task *task;
    int64_t base_word;
} sb_deque_sighting;

typedef enum { SB_STEAL_EMPTY, SB_STEAL_RETRY, SB_STEAL_TAKEN } sb_steal_result;

/* `may_bias` only if sb_process_barrier works. */
int sb_deque_init(sb_deque *deque, bool may_bias);
void sb_deque_destroy(sb_deque *deque);

/* typed.c. Of the owner's operations below, only the fence applies to a typed deque. */
int sb_typed_init(sb_deque *deque, bool may_bias);
void sb_typed_destroy(sb_deque *deque);
/* For a thief between its peek and its claim. */
sb_task *sb_typed_task_at(const sb_deque *deque, int64_t position);

/* Any thread. Both are sequentially consistent, which the sleep and wake protocol relies on. The
 * shift is read first: if it is stale, the answer is too low, and the owner's push came later. */
static inline int64_t sb_deque_top(const sb_deque *deque) {
    if (!deque->scratch)
        return __atomic_load_n(&deque->top, __ATOMIC_SEQ_CST);
    int64_t shift = __atomic_load_n(&deque->shift, __ATOMIC_SEQ_CST);
    int64_t top = __atomic_load_n(&deque->top, __ATOMIC_SEQ_CST);
    int64_t end = (intptr_t)deque->scratch; /* which a fork past the end passes for a moment */
    return (top < end ? top : end) / SB_CACHE_LINE + shift;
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
/* Orders the owner's pushes before its later sequentially consistent loads. */
void sb_deque_fence(sb_deque *deque);

/* Thieves. A steal is a peek and a claim. */
bool sb_deque_peek(sb_deque *deque, sb_deque_sighting *sighting);
bool sb_deque_claim(sb_deque *deque, sb_deque_sighting sighting);
sb_steal_result sb_deque_steal(sb_deque *deque, sb_task **task);

#endif
