/*
 * The base is the end of a deque that thieves take from. It is one word, which holds the position
 * of the oldest task and a mode. Ordinary and typed deques both use it.
 *
 * The position only rises, and only by compare-and-swap. An owner that wants the task at the base
 * takes it in the same way, so one atomic operation decides who gets it. For any other task, the
 * owner lowers its top and then reads the base, while a thief reads the base and then the top. That
 * needs a fence on the owner's side. The mode lets the owner skip the fence while nobody steals:
 *
 *   BIASED      The owner does not fence, so its top may look too high. The task at the base is
 *               still safe to steal, because the owner never takes that one without a
 *               compare-and-swap. A steal sets REQUESTED.
 *   REQUESTED   A thief has asked the owner to start fencing, and nobody steals meanwhile. The bit
 *               sends the owner's next pop to the slow path, where it answers by setting FENCED. If
 *               the owner is slow, a thief runs a process-wide barrier and sets FENCED itself.
 *   FENCED      The plain Chase-Lev protocol. The owner returns to BIASED after SB_FENCED_POPS pops
 *               without a steal, times the weight of a barrier (barrier.h).
 *
 * Each request comes with a new position, so a late answer cannot be taken for that of a newer one.
 */
#ifndef SB_POOL_BASE_H
#define SB_POOL_BASE_H

#include "pool/tuning.h"

#include <stealbench/task.h>

#define SB_BASE_REQUESTED (INT64_C(1) << 61)
#define SB_BASE_FENCED (INT64_C(1) << 62)

typedef enum {
    SB_CLAIM_LOST,      /* a thief has it; the owner must put its top back */
    SB_CLAIM_AT_BASE,   /* the owner has it, the base has passed it, and the top must go back */
    SB_CLAIM_ABOVE_BASE /* the owner has it */
} sb_claim;

/* The oldest task of a deque, as a thief saw it. The thief may touch it only after sb_base_steal.
 */
typedef struct {
    sb_task *task;
    int64_t base_word;
} sb_steal_candidate;

typedef enum { SB_STEAL_EMPTY, SB_STEAL_RETRY, SB_STEAL_TAKEN } sb_steal_result;

static inline int64_t sb_base_position_in(int64_t word) {
    return word & (SB_BASE_REQUESTED - 1);
}

static inline int64_t sb_base_position(const sb_base *base) {
    return sb_base_position_in(__atomic_load_n(&base->word, __ATOMIC_SEQ_CST));
}

void sb_base_init(sb_base *base, bool may_bias);

/* Owner only: takes the task at `position` if that is the base. */
bool sb_base_take(sb_base *base, int64_t position);

/* Owner only, having lowered `*top` to the task at `position`, with or without a fence. */
sb_claim sb_base_claim(sb_base *base, int64_t *top, int64_t position);

/* For thieves. `word` is the base as they read it before they saw a task. If it has REQUESTED set,
 * call the first and look again. Otherwise the second tries to take the task. */
void sb_base_await_answer(sb_base *base, int64_t word);
bool sb_base_steal(sb_base *base, int64_t word);

#endif
