/*
 * The queued synchronizer: 32 bits of state and a first-in, first-out queue of waiters. Rules give
 * the state its meaning; the synchronizer does the atomics, the waiting and the cancelling.
 *
 * No call allocates in a way that can fail it. A release does not touch the synchronizer once the
 * new state is visible, so whoever acquires next may free it at once.
 */
#ifndef STEALBENCH_SYNC_H
#define STEALBENCH_SYNC_H

#include <stealbench/park.h>
#include <stealbench/wait.h>

typedef struct sb_sync sb_sync;

typedef enum { SB_SYNC_EXCLUSIVE, SB_SYNC_SHARED } sb_sync_mode;

/* A release rule returns this if a waiter may now be able to acquire. */
#define SB_SYNC_WAKE 1

/*
 * A rule turns a copy of the state into the next state, which the synchronizer installs atomically.
 * It may be called many times, and by one thread on behalf of another, so it must have no side
 * effects and depend only on its arguments and on constants of the object around `sync`.
 */
typedef int sb_sync_rule(const sb_sync *sync, sb_sync_mode mode, uint32_t *state, uint32_t amount);

typedef struct {
    sb_sync_rule *try_acquire; /* 0; -EAGAIN to wait for a release; another -errno to fail */
    sb_sync_rule *try_release; /* SB_SYNC_WAKE or 0; -errno to fail */
} sb_sync_rules;

/* Whom a thread that has just arrived may overtake. */
typedef enum {
    SB_SYNC_BARGING,         /* everyone */
    SB_SYNC_FAIR,            /* nobody */
    SB_SYNC_PREFER_EXCLUSIVE /* everyone, except that shared yields to an exclusive first waiter */
} sb_sync_order;

/* Only waiters write these, so an acquire that succeeds at once pays nothing for them. */
typedef struct {
    uint64_t waits;         /* acquires that joined the queue */
    uint64_t parks;         /* their sleeps, added when they leave it */
    uint64_t cancellations; /* those that left it without acquiring */
    uint32_t waiting[2];    /* now in the queue, by sb_sync_mode */
} sb_sync_stats;

/* The fields are private. */
struct sb_sync {
    uint64_t word;
    uint8_t yields_to[2];
    uint8_t wait;
    uint32_t queue_lock;
    const sb_sync_rules *rules;
    sb_parker *first_parker;
    struct sb_sync_node *first, *last;
    sb_sync_stats stats;
};

/* 0 or -EINVAL. The rules must outlive the synchronizer. */
SB_API int sb_sync_init(sb_sync *sync, const sb_sync_rules *rules, uint32_t state,
                        sb_sync_order order, sb_wait_policy wait);

/* 0, or -EBUSY while a thread is queued. */
SB_API int sb_sync_destroy(sb_sync *sync);

/* Each acquire returns 0, the rule's error, or -EINVAL for an unknown mode. This one never waits,
 * and overtakes the queue whatever the order. */
SB_API int sb_sync_try_acquire(sb_sync *sync, sb_sync_mode mode, uint32_t amount);

/* Waits, through interrupts too. */
SB_API int sb_sync_acquire(sb_sync *sync, sb_sync_mode mode, uint32_t amount);

/* Also -EINTR if the interrupt flag is set on entry or while waiting. The flag stays set. */
SB_API int sb_sync_acquire_interruptibly(sb_sync *sync, sb_sync_mode mode, uint32_t amount);

/* Also -EINTR and -ETIMEDOUT. It tries once even if the deadline has passed. */
SB_API int sb_sync_acquire_until(sb_sync *sync, sb_sync_mode mode, uint32_t amount,
                                 int64_t deadline);

/* 0, the rule's error, or -EINVAL. What the caller wrote before is visible to later acquirers. */
SB_API int sb_sync_release(sb_sync *sync, sb_sync_mode mode, uint32_t amount);

/* The rest are snapshots, for monitoring. */
SB_API uint32_t sb_sync_state(const sb_sync *sync);
SB_API bool sb_sync_has_waiters(const sb_sync *sync);
SB_API sb_sync_stats sb_sync_statistics(sb_sync *sync);

/* Stores the parkers of the first `capacity` waiters, in order. Returns the queue's length. */
SB_API size_t sb_sync_waiters(sb_sync *sync, sb_parker **parkers, size_t capacity);

#endif
