#include "pool/deque.h"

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

int sb_deque_init(sb_deque *deque) {
    *deque = (sb_deque){0};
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
    for (int64_t at = __atomic_load_n(&deque->base, __ATOMIC_RELAXED); at < deque->top; at++)
        ring->slots[at & ring->mask] = task_at(deque, at);
    SB_RACE_POINT("deque.grow");
    use_ring(deque, ring);
    return 0;
}

static bool advance_base(sb_deque *deque, int64_t base) {
    /* Sequentially consistent with the owner's load of base in sb_deque_claim_newest_. As a
     * release it also keeps the thief's read of the slot ahead of the push that reuses it. */
    return __atomic_compare_exchange_n(&deque->base, &base, base + 1, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_RELAXED);
}

/* The owner has lowered top onto the base, or below it. */
bool sb_deque_settle_last_(sb_deque *deque) {
    int64_t last = deque->top;
    bool won = false;
    if (__atomic_load_n(&deque->base, __ATOMIC_RELAXED) == last) {
        SB_RACE_POINT("deque.last_task");
        won = advance_base(deque, last);
        if (!won)
            SB_RACE_POINT("deque.last_task_lost");
    }
    __atomic_store_n(&deque->top, last + 1, __ATOMIC_RELEASE);
    return won;
}

sb_task *sb_deque_pop_newest(sb_deque *deque) {
    int64_t newest = deque->top - 1;
    if (__atomic_load_n(&deque->base, __ATOMIC_RELAXED) > newest)
        return NULL;
    return sb_deque_claim_newest_(deque, newest) ? task_at(deque, newest) : NULL;
}

sb_task *sb_deque_pop_oldest(sb_deque *deque) {
    for (int64_t base; (base = __atomic_load_n(&deque->base, __ATOMIC_RELAXED)) < deque->top;)
        if (advance_base(deque, base))
            return task_at(deque, base);
    return NULL;
}

static void move_task(sb_deque *deque, int64_t from, int64_t to) {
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

bool sb_deque_remove(sb_deque *deque, sb_task *task) {
    int64_t position = __atomic_load_n(&task->position, __ATOMIC_RELAXED);
    int64_t base = __atomic_load_n(&deque->base, __ATOMIC_RELAXED);
    int64_t top = deque->top;
    if (position < base || position >= top || task_at(deque, position) != task)
        return false;
    if (position == base)
        return advance_base(deque, base);

    /* Claim everything from the task upwards, as sb_deque_claim_newest_ claims one. */
    __atomic_store_n(&deque->top, position, __ATOMIC_SEQ_CST);
    SB_RACE_POINT("deque.remove");
    bool taken = __atomic_load_n(&deque->base, __ATOMIC_SEQ_CST) < position;
    if (taken)
        close_gap(deque, position, --top);
    else
        taken = advance_base(deque, position);
    __atomic_store_n(&deque->top, top, __ATOMIC_SEQ_CST);
    return taken;
}

void sb_deque_fence(sb_deque *deque) {
    /* A store in place of a fence: x86 has it cheaper than mfence, and TSan understands it. */
    __atomic_store_n(&deque->top, deque->top, __ATOMIC_SEQ_CST);
}

bool sb_deque_peek(sb_deque *deque, sb_deque_sighting *sighting) {
    /* Sequentially consistent with the store and load in sb_deque_claim_newest_. */
    int64_t base = __atomic_load_n(&deque->base, __ATOMIC_SEQ_CST);
    if (base >= __atomic_load_n(&deque->top, __ATOMIC_SEQ_CST))
        return false;
    sb_ring *ring = __atomic_load_n(&deque->ring, __ATOMIC_ACQUIRE);
    SB_RACE_POINT("deque.ring_read");
    sighting->task = __atomic_load_n(&ring->slots[base & ring->mask], __ATOMIC_RELAXED);
    sighting->position = base;
#ifdef SB_TESTING
    if (ring != __atomic_load_n(&deque->ring, __ATOMIC_RELAXED))
        SB_RACE_POINT("deque.grown_under_thief");
#endif
    return true;
}

bool sb_deque_claim(sb_deque *deque, sb_deque_sighting sighting) {
    SB_RACE_POINT("deque.claim");
    return advance_base(deque, sighting.position);
}

sb_steal_result sb_deque_steal(sb_deque *deque, sb_task **task) {
    sb_deque_sighting sighting;
    if (!sb_deque_peek(deque, &sighting))
        return SB_STEAL_EMPTY;
    if (!sb_deque_claim(deque, sighting))
        return SB_STEAL_RETRY;
    *task = sighting.task;
    return SB_STEAL_TAKEN;
}
