/* What a condition needs of each kind of lock. */
#ifndef SB_LOCKS_CONDITION_LOCKS_H
#define SB_LOCKS_CONDITION_LOCKS_H

#include "locks/mutex_queue.h"
#include "locks/sync_wait.h"

/* The place in the lock's queue that a signal will give to a waiter. */
typedef union {
    sb_sync_node sync;
    sb_mutex_waiter mutex;
} sb_lock_place;

typedef struct sb_condition_ops {
    uint32_t (*holds)(const void *lock);
    /* Readies the caller's place, and gives up all its holds. */
    void (*release)(void *lock, sb_lock_place *place, sb_parker *self);
    /* By the lock's owner: queues a waiter without waking it. */
    void (*enqueue)(void *lock, sb_lock_place *place);
    /* Waits in `place`, which may be yet to be queued; or if that is NULL, like any arrival. */
    void (*reacquire)(void *lock, sb_lock_place *place, uint32_t holds);
    /* Only for a lock that promises no order. By its owner: wakes a waiter to come as any other. */
    void (*ready)(void *lock, sb_parker *parker);
} sb_condition_ops;

extern const sb_condition_ops sb_condition_mutex_ops, sb_condition_lock_ops,
    sb_condition_rwlock_ops;

#endif
