#include "pool/typed_deque.h"

#include "locks/race_point.h"

#include <errno.h>
#include <sys/mman.h>

#define SLOTS_SIZE ((SB_TYPED_SLOTS + 1) * sizeof(sb_slot))

static_assert(sizeof(sb_slot) == SB_CACHE_LINE, "see sb_typed_top");

int sb_typed_init(sb_typed_deque *typed, bool may_bias) {
    sb_slot *slots = mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slots == MAP_FAILED)
        return -ENOMEM;
    madvise(slots, SLOTS_SIZE, MADV_NOHUGEPAGE); /* most workers use a page or two */
    *typed = (sb_typed_deque){
        .top = (intptr_t)slots, .pop_limit = SB_POP_LIMIT_NEVER, .scratch = slots + SB_TYPED_SLOTS};
    typed->shift = -sb_typed_position(typed, slots);
    sb_base_init(&typed->base, may_bias);
    return 0;
}

void sb_typed_destroy(sb_typed_deque *typed) {
    munmap(typed->scratch - SB_TYPED_SLOTS, SLOTS_SIZE);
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
                .task = (sb_task *)sb_typed_slot(typed, sb_base_position_in(word)),
                .base_word = word};
            return true;
        }
        __atomic_store_n(&typed->pop_limit, SB_POP_LIMIT_NEVER, __ATOMIC_SEQ_CST);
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
