/*
 * Conditions. Each belongs to one lock, and waits by that lock's policy. Every wait and signal
 * needs the lock held, and returns -EPERM if it is not.
 */
#ifndef STEALBENCH_CONDITION_H
#define STEALBENCH_CONDITION_H

#include <stealbench/lock.h>
#include <stealbench/mutex.h>
#include <stealbench/rwlock.h>

/* The fields are private. */
typedef struct {
    void *lock;
    const struct sb_condition_ops *ops;
    struct sb_condition_waiter *first, *last;
    uint32_t queue_lock;
    uint8_t wait;
    uint64_t waits, parks, cancellations;
} sb_condition;

/* 0, or -EINVAL without a lock. Initialise the lock first. Of an sb_rwlock, it is the write side.
 */
SB_API int sb_condition_init_mutex(sb_condition *condition, sb_mutex *mutex);
SB_API int sb_condition_init_lock(sb_condition *condition, sb_lock *lock);
SB_API int sb_condition_init_rwlock(sb_condition *condition, sb_rwlock *lock);

/* 0 or -EBUSY. It may be called, and the condition freed, right after a broadcast. */
SB_API int sb_condition_destroy(sb_condition *condition);

/* Each wait gives up every hold on the lock, and has them all again when it returns, whatever the
 * result. 0 means a signal, never a spurious wake-up; but another thread may have had the lock
 * since, so wait in a loop. This one ignores interrupts. */
SB_API int sb_condition_wait(sb_condition *condition);

/* Also -EINTR if the interrupt flag is set on entry or before a signal. The flag stays set. */
SB_API int sb_condition_wait_interruptibly(sb_condition *condition);

/* Also -EINTR and -ETIMEDOUT. A wait that fails has consumed no signal. */
SB_API int sb_condition_wait_until(sb_condition *condition, int64_t deadline);

/* Lets the longest waiter, if there is one, go on to the lock. It joins the queue of an sb_lock or
 * an sb_rwlock at once, and that of an sb_mutex only if it runs and finds the mutex held. */
SB_API int sb_condition_signal(sb_condition *condition);

/* Moves all waiters to the lock's queue, in order. */
SB_API int sb_condition_broadcast(sb_condition *condition);

/* Snapshots, as sb_sync_statistics and sb_sync_waiters. They do not need the lock. */
SB_API sb_sync_stats sb_condition_statistics(sb_condition *condition);
SB_API size_t sb_condition_waiters(sb_condition *condition, sb_parker **parkers, size_t capacity);

#endif
