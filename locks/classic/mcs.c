/*
 * The queue lock of Mellor-Crummey and Scott: waiters form a list, and each spins on its own node.
 *
 * It is as fair as the ticket lock, and a release disturbs only the next waiter, however many there
 * are. It still stands idle whenever that waiter has lost its CPU.
 *
 * In the original, callers pass a node to both acquire and release. This is the variant known as
 * K42: a node is on its thread's stack while it waits, and the holder uses the one in the lock.
 */
#include "locks/classic/table.h"
#include "locks/race_point.h"

#include <stealbench/unstable.h>

#include <stdatomic.h>

typedef struct node {
    _Atomic(struct node *) next;
    atomic_bool is_waiting;
} node;

typedef struct {
    _Atomic(node *) tail; /* the last node of the list, or NULL if the lock is free */
    node holder;
} mcs_lock;

/* Every change of the tail acquires and releases. That passes on the node's contents, and when the
 * lock was free, what its last holder wrote. */
static bool replace_tail(mcs_lock *self, node *expected, node *desired) {
    return atomic_compare_exchange_strong_explicit(&self->tail, &expected, desired,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

/* A thread joins in two steps: it becomes the tail, and then links itself. This waits for the
 * second, and its acquire pairs with the release there. */
static node *await_next(node *of) {
    node *next;
    while (!(next = atomic_load_explicit(&of->next, memory_order_acquire)))
        sb_cpu_relax();
    return next;
}

static bool try_acquire(void *lock) {
    mcs_lock *self = lock;
    return replace_tail(self, NULL, &self->holder);
}

static void acquire(void *lock) {
    mcs_lock *self = lock;
    if (try_acquire(self))
        return;
    _Alignas(SB_CACHE_LINE) node mine = {.is_waiting = true};
    node *previous = atomic_exchange_explicit(&self->tail, &mine, memory_order_acq_rel);
    SB_RACE_POINT("lock.queued");
    if (previous) {
        atomic_store_explicit(&previous->next, &mine, memory_order_release);
        while (atomic_load_explicit(&mine.is_waiting, memory_order_acquire))
            sb_cpu_relax();
    }
    /* The lock is ours. Its own node takes the place of `mine`, which is about to vanish. */
    atomic_store_explicit(&self->holder.next, NULL, memory_order_relaxed);
    if (!replace_tail(self, &mine, &self->holder))
        atomic_store_explicit(&self->holder.next, await_next(&mine), memory_order_relaxed);
}

/* Release pairs with the acquire in the waiter's loop. */
static void release(void *lock) {
    mcs_lock *self = lock;
    if (atomic_load_explicit(&self->holder.next, memory_order_relaxed) ||
        !replace_tail(self, &self->holder, NULL))
        atomic_store_explicit(&await_next(&self->holder)->is_waiting, false, memory_order_release);
}

const sb_lock_type sb_lock_type_mcs = {.size = sizeof(mcs_lock),
                                       .acquire = acquire,
                                       .try_acquire = try_acquire,
                                       .release = release,
                                       .is_fifo = true};
