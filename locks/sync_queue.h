/*
 * The synchronizer's queue: a doubly linked list of nodes on the waiters' stacks, under a guard
 * that only waiters and inspectors take. A release never does.
 *
 * Only the first waiter tries to acquire. Any waiter announces itself before it parks:
 *
 *     waiter                                  whoever promotes it to first
 *     set PARKING; was FIRST set? arm         set FIRST; was PARKING set? arm
 *
 * Arming asks the rule whether the waiter could acquire now. If so the waiter stays awake or is
 * woken; if not, ARMED goes into the very word that the rule saw, so no release can slip between.
 * A first waiter that leaves, with or without success, promotes the next. That one step passes on
 * a wake-up that a timeout swallowed, and lets a run of shared waiters through.
 *
 * A node is reached only under the guard, and its waiter takes the guard to leave.
 */
#ifndef SB_LOCKS_SYNC_QUEUE_H
#define SB_LOCKS_SYNC_QUEUE_H

#include <stealbench/sync.h>

#include <stdatomic.h>

enum { SB_SYNC_NODE_FIRST = 1, SB_SYNC_NODE_PARKING = 2 };

typedef struct sb_sync_node {
    struct sb_sync_node *previous, *next;
    sb_parker *parker; /* NULL if none could be allocated: the waiter then polls between naps */
    sb_sync_mode mode;
    uint32_t amount;
    atomic_uint status;
} sb_sync_node;

/* Appends the caller's node, or with PARKING set that of a sleeping thread. Returns whether the
 * waiter just ahead sleeps, with no wake-up on its way. */
bool sb_sync_enqueue(sb_sync *sync, sb_sync_node *node);

/* True if the waiter may park now; false if it should try to acquire again. */
bool sb_sync_announce(sb_sync *sync, sb_sync_node *node);

void sb_sync_dequeue(sb_sync *sync, sb_sync_node *node, bool acquired, uint64_t parks);

/* The slow path of an acquire, after one failed try. */
int sb_sync_contend(sb_sync *sync, sb_sync_mode mode, uint32_t amount, bool interruptible,
                    int64_t deadline);

/* Acquires through a node that another thread has queued, or is about to. The rule must not fail.
 */
void sb_sync_acquire_queued(sb_sync *sync, sb_sync_node *node);

#endif
