/*
 * A thread swaps its node into the tail and waits until the node that it got back is released.
 * On unlock it leaves its own node to its successor and keeps the predecessor's. Nodes thus wander,
 * but the lock and each handle always own exactly one.
 *
 * The write that releases a node is an unlock's last access to the node and to the lock.
 */
#include <stealbench/clh.h>
#include <stealbench/park.h>

#include "locks/check.h"
#include "locks/parker.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "locks/spinner.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { NAP_NS = 1000000 };

typedef struct sb_clh_node {
    /* NULL: released. The node's own address: held. Else: held, and this parker sleeps on it. */
    _Alignas(SB_CACHE_LINE) _Atomic(void *) status;
} clh_node;

static clh_node *new_node(void) {
    clh_node *node = aligned_alloc(SB_CACHE_LINE, sizeof *node);
    if (node) {
        atomic_init(&node->status, NULL);
        sb_note_release(node); /* whichever thread has it last will free it */
    }
    return node;
}

static void free_node(clh_node *node) {
    if (node)
        sb_note_acquire(node);
    free(node);
}

/* Acquire pairs with the release in sb_clh_unlock: the next owner sees the critical section. */
static bool is_released(clh_node *node) {
    return atomic_load_explicit(&node->status, memory_order_acquire) == NULL;
}

int sb_clh_init(sb_clh *lock, sb_wait_policy wait) {
    if (!sb_wait_policy_valid(wait))
        return -EINVAL;
    *lock = (sb_clh){.tail = new_node(), .wait = wait};
    return lock->tail ? 0 : -ENOMEM;
}

int sb_clh_destroy(sb_clh *lock) {
    clh_node *tail = __atomic_load_n(&lock->tail, __ATOMIC_ACQUIRE); /* pairs with sb_clh_lock */
    if (tail && !is_released(tail))
        return -EBUSY;
    free_node(tail);
    lock->tail = NULL;
    return 0;
}

int sb_clh_handle_init(sb_clh_handle *handle) {
    *handle = (sb_clh_handle){.node = new_node()};
    return handle->node ? 0 : -ENOMEM;
}

int sb_clh_handle_destroy(sb_clh_handle *handle) {
    if (handle->held)
        return -EBUSY;
    free_node(handle->node);
    handle->node = NULL;
    return 0;
}

/* Under a policy that does not park, only a task that its pool has sent to sleep gets here. The
 * unlock then saves its exchange and may miss the sleeper, which therefore looks for itself too. */
static void sleep_on(const sb_clh *lock, clh_node *predecessor) {
    sb_parker *self = sb_parker_self();
    void *held = predecessor;
    bool is_sure_to_wake = sb_wait_policy_parks(lock->wait);
    SB_RACE_POINT("clh.before_announce");
    /* Release pairs with the exchange in sb_clh_unlock, which goes on to use the parker. */
    if (self && !atomic_compare_exchange_strong_explicit(
                    &predecessor->status, &held, self, memory_order_release, memory_order_relaxed))
        SB_RACE_POINT("clh.released_before_announce");
    while (!is_released(predecessor))
        sb_park_for(&(sb_wait_reason){.what = "a CLH lock", .object = lock}, false,
                    is_sure_to_wake ? SB_FOREVER : sb_after(NAP_NS));
}

int sb_clh_lock(sb_clh *lock, sb_clh_handle *handle) {
    if (handle->held)
        return -EDEADLK;
    atomic_store_explicit(&handle->node->status, handle->node, memory_order_relaxed);
    /* Pairs with the same exchange in both neighbours: each sees the node before it as held. */
    clh_node *predecessor = __atomic_exchange_n(&lock->tail, handle->node, __ATOMIC_ACQ_REL);
    SB_CHECK(predecessor != handle->node, "the lock and a handle never own the same node");
    SB_RACE_POINT("lock.queued");
    sb_spinner spinner = sb_spinner_start(lock->wait, SB_FOREVER);
    while (!is_released(predecessor))
        if (!sb_spinner_step(&spinner))
            sleep_on(lock, predecessor);
    sb_note_acquire(lock);
    handle->predecessor = predecessor;
    handle->held = lock;
    return 0;
}

int sb_clh_unlock(sb_clh *lock, sb_clh_handle *handle) {
    if (handle->held != lock)
        return -EPERM;
    sb_note_release(lock);
    clh_node *node = handle->node;
    handle->node = handle->predecessor;
    handle->held = NULL;
    void *sleeper;
    if (sb_wait_policy_parks(lock->wait)) {
        sleeper = atomic_exchange_explicit(&node->status, NULL, memory_order_acq_rel);
    } else {
        sleeper = atomic_load_explicit(&node->status, memory_order_acquire);
        atomic_store_explicit(&node->status, NULL, memory_order_release);
    }
    SB_RACE_POINT("lock.released");
    if (sleeper != node)
        sb_unpark(sleeper);
    return 0;
}
