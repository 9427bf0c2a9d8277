#include "pool/deque.h"

#include "locks/check.h"
#include "locks/race_point.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 256,
    /* A removal closes its gap in order up to this distance; past it, the newest task jumps in. */
    MAX_SHIFT = 64
};

typedef struct sb_ring {
    struct sb_ring *outgrown;
    int64_t mask;
    sb_task *slots[];
} sb_ring;

static sb_ring *new_ring(int64_t capacity, sb_ring *outgrown) {
    sb_ring *ring = calloc(1, sizeof *ring + (size_t)capacity * sizeof(sb_task *));
    if (ring) {
        ring->outgrown = outgrown;
        ring->mask = capacity - 1;
    }
    return ring;
}

static void use_ring(sb_deque *deque, sb_ring *ring) {
    deque->slots = ring->slots;
    deque->mask = ring->mask;
    /* Release pairs with the acquire in sb_deque_peek: the copied slots come with the ring. */
    __atomic_store_n(&deque->ring, ring, __ATOMIC_RELEASE);
}

int sb_deque_init(sb_deque *deque, bool may_bias) {
    *deque = (sb_deque){0};
    sb_base_init(&deque->base, may_bias);
    sb_ring *ring = new_ring(FIRST_CAPACITY, NULL);
    if (!ring)
        return -ENOMEM;
    use_ring(deque, ring);
    return 0;
}

void sb_deque_destroy(sb_deque *deque) {
    for (sb_ring *ring = deque->ring, *outgrown; ring; ring = outgrown) {
        outgrown = ring->outgrown;
        free(ring);
    }
}

static sb_task *task_at(const sb_deque *deque, int64_t position) {
    return deque->slots[position & deque->mask];
}

int sb_deque_grow(sb_deque *deque) {
    sb_ring *ring = new_ring(2 * sb_deque_capacity(deque), deque->ring);
    if (!ring)
        return -ENOMEM;
    for (int64_t at = sb_base_position(&deque->base); at < deque->top; at++)
        ring->slots[at & ring->mask] = task_at(deque, at);
    SB_RACE_POINT("deque.grow");
    use_ring(deque, ring);
    return 0;
}

bool sb_deque_claim_slow_(sb_deque *deque) {
    int64_t newest = deque->top;
    sb_claim claim = sb_base_claim(&deque->base, &deque->top, newest);
    if (claim != SB_CLAIM_ABOVE_BASE)
        __atomic_store_n(&deque->top, newest + 1, __ATOMIC_RELEASE);
    return claim != SB_CLAIM_LOST;
}

sb_task *sb_deque_pop_newest(sb_deque *deque) {
    int64_t newest = deque->top - 1;
    if (sb_base_position(&deque->base) > newest)
        return NULL;
    return sb_deque_claim_newest_(deque, newest) ? task_at(deque, newest) : NULL;
}

sb_task *sb_deque_pop_oldest(sb_deque *deque) {
    for (int64_t base; (base = sb_base_position(&deque->base)) < deque->top;)
        if (sb_base_take(&deque->base, base))
            return task_at(deque, base);
    return NULL;
}

static void move_task(sb_deque *deque, int64_t from, int64_t to) {
    SB_CHECK(to < from, "a removal moves tasks only towards the base");
    sb_task *task = task_at(deque, from);
    __atomic_store_n(&task->position, to, __ATOMIC_RELAXED);
    __atomic_store_n(&deque->slots[to & deque->mask], task, __ATOMIC_RELAXED);
}

static void close_gap(sb_deque *deque, int64_t gap, int64_t newest) {
    if (newest - gap > MAX_SHIFT)
        move_task(deque, newest, gap);
    else
        for (; gap < newest; gap++)
            move_task(deque, gap + 1, gap);
}

static bool remove_task(sb_deque *deque, sb_task *task, sb_task *filler) {
    int64_t position = __atomic_load_n(&task->position, __ATOMIC_RELAXED);
    int64_t base = sb_base_position(&deque->base);
    int64_t top = deque->top;
    if (position < base || position >= top || task_at(deque, position) != task)
        return false;
    if (position == base)
        return sb_base_take(&deque->base, base);

    /* Claim everything from the task upwards, as a pop claims one. */
    __atomic_store_n(&deque->top, position, __ATOMIC_SEQ_CST);
    SB_RACE_POINT("deque.remove");
    sb_claim claim = sb_base_claim(&deque->base, &deque->top, position);
    if (claim == SB_CLAIM_ABOVE_BASE && filler && top - 1 - position > MAX_SHIFT)
        __atomic_store_n(&deque->slots[position & deque->mask], filler, __ATOMIC_RELAXED);
    else if (claim == SB_CLAIM_ABOVE_BASE)
        close_gap(deque, position, --top);
    __atomic_store_n(&deque->top, top, __ATOMIC_SEQ_CST);
    return claim != SB_CLAIM_LOST;
}

bool sb_deque_remove(sb_deque *deque, sb_task *task) {
    return remove_task(deque, task, NULL);
}

bool sb_deque_remove_in_order(sb_deque *deque, sb_task *task, sb_task *filler) {
    return remove_task(deque, task, filler);
}

bool sb_deque_holds(const sb_deque *deque, const sb_task *task) {
    int64_t position = __atomic_load_n(&task->position, __ATOMIC_RELAXED);
    if (position < sb_base_position(&deque->base) || position >= sb_deque_top(deque))
        return false;
    const sb_ring *ring = __atomic_load_n(&deque->ring, __ATOMIC_ACQUIRE); /* as in sb_deque_peek */
    return __atomic_load_n(&ring->slots[position & ring->mask], __ATOMIC_RELAXED) == task;
}

void sb_deque_fence(sb_deque *deque) {
    /* A store in place of a fence: x86 has it cheaper than mfence, and TSan understands it. */
    __atomic_store_n(&deque->top, deque->top, __ATOMIC_SEQ_CST);
}

static bool see_task(sb_deque *deque, int64_t *word) {
    for (;; sb_base_await_answer(&deque->base, *word)) {
        *word = __atomic_load_n(&deque->base.word, __ATOMIC_SEQ_CST);
        if (sb_base_position_in(*word) >= sb_deque_top(deque))
            return false;
        if (!(*word & SB_BASE_REQUESTED))
            return true;
    }
}

bool sb_deque_peek(sb_deque *deque, sb_steal_candidate *candidate) {
    if (!see_task(deque, &candidate->base_word))
        return false;
    int64_t base = sb_base_position_in(candidate->base_word);
    sb_ring *ring = __atomic_load_n(&deque->ring, __ATOMIC_ACQUIRE);
    SB_RACE_POINT("deque.ring_read");
    candidate->task = __atomic_load_n(&ring->slots[base & ring->mask], __ATOMIC_RELAXED);
#ifdef SB_TESTING
    if (ring != __atomic_load_n(&deque->ring, __ATOMIC_RELAXED))
        SB_RACE_POINT("deque.grown_under_thief");
#endif
    return true;
}

sb_steal_result sb_deque_steal(sb_deque *deque, sb_task **task) {
    sb_steal_candidate candidate;
    if (!sb_deque_peek(deque, &candidate))
        return SB_STEAL_EMPTY;
    if (!sb_base_steal(&deque->base, candidate.base_word))
        return SB_STEAL_RETRY;
    *task = candidate.task;
    return SB_STEAL_TAKEN;
}
