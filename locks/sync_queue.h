/*
 * The synchronizer's queue. Its nodes live on the waiters' stacks, under a word lock that only
 * waiters and monitoring calls take. A release never takes it.
 *
 *   promote    To make a waiter the first. Only the first waiter tries to acquire.
 *   announce   What a waiter does before it parks: it sets PARKING in its node.
 *   arm        To set ARMED in the word, so that the next release unparks the first waiter.
 *
 * A waiter that is both first and parking must be armed. Whichever step comes second does it:
 *
 *     the waiter                              the thread that promotes it
 *     set PARKING; was FIRST set? arm         set FIRST; was PARKING set? arm
 *
 * Arming first asks the rule whether the waiter could acquire now. If so, the waiter stays awake or
 * is woken. If not, ARMED goes into the same word that the rule saw, so no release can slip in
 * between.
 *
 * A first waiter that leaves promotes the next, whether it acquired or not. This passes on a
 * wake-up that arrived together with a timeout, and it lets a run of shared waiters through.
 *
 * Other threads reach a node only under the queue lock, and its waiter takes the queue lock to
 * leave.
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

#endif
