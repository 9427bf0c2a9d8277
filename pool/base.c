/*
 * Every access to the word is sequentially consistent, and so are the fenced owner's store to its
 * top and a thief's load of it: either the thief sees the lower top, or the owner sees the base
 * that the thief started from. As releases, the swaps also keep a thief's read of a slot ahead of
 * the push that reuses it, and bring the owner's unfenced pops along with FENCED.
 */
#include "pool/base.h"

#include "locks/check.h"
#include "locks/race_point.h"
#include "locks/spinner.h"
#include "pool/system/barrier.h"

static int64_t load(const sb_base *base) {
    return __atomic_load_n(&base->word, __ATOMIC_SEQ_CST);
}

static bool replace(sb_base *base, int64_t seen, int64_t next) {
    SB_CHECK(sb_base_position_in(next) >= sb_base_position_in(seen), "the base never moves back");
    SB_CHECK(!(next & SB_BASE_REQUESTED) || !(next & SB_BASE_FENCED), "a deque is in one mode");
    return __atomic_compare_exchange_n(&base->word, &seen, next, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static int64_t answered(int64_t word) {
    return word & SB_BASE_REQUESTED ? sb_base_position_in(word) | SB_BASE_FENCED : word;
}

void sb_base_init(sb_base *base, bool may_bias) {
    *base = (sb_base){.word = SB_BASE_FENCED, .may_bias = may_bias};
}

bool sb_base_take(sb_base *base, int64_t position) {
    for (int64_t word; sb_base_position_in(word = load(base)) == position;)
        if (replace(base, word, answered(word) + 1)) {
            base->seen += base->seen == position; /* this was no steal */
            return true;
        }
    return false;
}

static void count_quiet_pop(sb_base *base, int64_t word) {
    int64_t position = sb_base_position_in(word);
    if (position != base->seen) {
        base->seen = position;
        base->quiet_pops = 0;
    } else if (base->may_bias && ++base->quiet_pops % SB_FENCED_POPS == 0 &&
               (unsigned)base->quiet_pops >= SB_FENCED_POPS * sb_process_barrier_weight()) {
        base->quiet_pops = 0;
        if (!sb_process_barrier_has_failed() && replace(base, position | SB_BASE_FENCED, position))
            SB_RACE_POINT("base.biased");
    }
}

sb_claim sb_base_claim(sb_base *base, int64_t *top, int64_t position) {
    int64_t word = load(base);
    if (word & SB_BASE_REQUESTED) {
        SB_RACE_POINT("base.answered");
        replace(base, word, answered(word));
    }
    if (sb_base_position_in(word) < position) {
        __atomic_store_n(top, *top, __ATOMIC_SEQ_CST);
        word = load(base);
        if (sb_base_position_in(word) < position) {
            count_quiet_pop(base, word);
            return SB_CLAIM_ABOVE_BASE;
        }
    }
    if (sb_base_position_in(word) > position)
        return SB_CLAIM_LOST;
    SB_RACE_POINT("deque.last_task");
    if (sb_base_take(base, position))
        return SB_CLAIM_AT_BASE;
    SB_RACE_POINT("deque.last_task_lost");
    return SB_CLAIM_LOST;
}

void sb_base_await_answer(sb_base *base, int64_t request) {
    for (int64_t end = sb_after(SB_OWNER_PATIENCE_NS); sb_now() < end; sb_cpu_relax())
        if (load(base) != request)
            return;
    SB_RACE_POINT("base.forced");
    /* A pop that missed the request has now published its top; any later one sees the request. */
    sb_process_barrier();
    SB_RACE_POINT("base.barrier_done");
    replace(base, request, answered(request));
}

bool sb_base_steal(sb_base *base, int64_t word) {
    SB_CHECK(!(word & SB_BASE_REQUESTED), "nobody steals while a request is unanswered");
    SB_RACE_POINT("deque.claim");
    return replace(base, word, (word + 1) | (word & SB_BASE_FENCED ? 0 : SB_BASE_REQUESTED));
}
