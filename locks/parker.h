/*
 * What a kind of thread supplies in order to wait. The permit and the interrupt flag are the same
 * for every kind (park.c); only the sleeping differs. An OS thread sleeps on a futex. A virtual
 * thread embeds an sb_parker, in memory that is never freed, and installs it while it is mounted.
 */
#ifndef SB_LOCKS_PARKER_H
#define SB_LOCKS_PARKER_H

#include <stealbench/park.h>

#include <stdatomic.h>

enum {
    SB_PARKER_PERMIT = 1,
    SB_PARKER_INTERRUPTED = 2,
    SB_PARKER_ASLEEP = 4 /* set by the owner; another thread that clears it calls ops->unpark */
};

typedef struct {
    /* Sleeps until SB_PARKER_ASLEEP is clear or the deadline passes. May return early. */
    void (*park)(sb_parker *self, int64_t deadline);
    /* May come before the park that it is meant for has begun, or after that park has ended. */
    void (*unpark)(sb_parker *parker);
    void (*yield)(sb_parker *self);
} sb_parker_ops;

/* A thread's current turn at contended mutexes: see mutex.c. */
typedef struct {
    const void *regular_at; /* the mutex at which it last stepped aside */
    int64_t began;
    uint32_t acquires;
    uint32_t first_ticket, first_hold_ns; /* of the turn's first acquire, which is timed */
    bool was_overtaken;
} sb_turn;

struct sb_parker {
    _Alignas(16) const sb_parker_ops *ops;
    atomic_uint state;
    bool spinning_is_useless; /* owner only: makes the adaptive policy park at once */
    uint64_t parks;           /* owner only: calls of ops->park */
    sb_turn turn;             /* owner only */
};

/* Acquire pairs with the release in sb_interrupt. */
static inline bool sb_parker_is_interrupted(sb_parker *parker) {
    return parker &&
           (atomic_load_explicit(&parker->state, memory_order_acquire) & SB_PARKER_INTERRUPTED);
}

/* Readies a zeroed or recycled parker for a new owner. Late unparks may still arrive. */
void sb_parker_reset(sb_parker *parker);

/* Makes `parker` the calling OS thread's current one. Returns the previous one, perhaps NULL,
 * which the caller installs again before the OS thread ends. */
sb_parker *sb_parker_install(sb_parker *parker);

/* As sb_parker_self, but NULL where that would allocate. */
sb_parker *sb_parker_current(void);

/* Tells the caller from every other living thread, virtual or not. Allocates nothing. */
const void *sb_thread_identity(void);

/* How often the caller has gone to sleep. */
uint64_t sb_parker_parks(void);

/* Offers the caller's CPU, or its carrier, to another thread. */
void sb_parker_yield(void);

#endif
