/*
 * The parker, through which every thread in the library sleeps.
 *
 *   parker     One thread's state word, and a few fields that only that thread uses.
 *   owner      The thread that a parker belongs to.
 *   permit     A flag that sb_unpark sets and sb_park consumes.
 *   nudge      A wake-up without a permit, which makes the owner look at its deadline.
 *   mounted    Of a virtual thread: running on an OS thread, which is called its carrier.
 *
 * The permit and the interrupt flag work in the same way for every kind of thread (park.c). Only
 * the sleeping differs. An OS thread sleeps on a futex. A virtual thread supplies sb_parker_ops,
 * and installs its parker while it is mounted. No parker is ever freed, so a late unpark is
 * harmless.
 */
#ifndef SB_LOCKS_PARKER_H
#define SB_LOCKS_PARKER_H

#include <stealbench/unstable.h>

#include <stdatomic.h>

enum {
    SB_PARKER_PERMIT = 1,
    SB_PARKER_INTERRUPTED = 2,
    SB_PARKER_ASLEEP = 4,    /* on the futex; another thread that clears it wakes the owner */
    SB_PARKER_UNMOUNTED = 8, /* whoever clears it calls ops->resume */
    SB_PARKER_NUDGE = 16     /* the upper bits count nudges */
};

/* How a virtual thread sleeps and wakes. An OS thread's parker has no ops. */
typedef struct {
    /* Waits until the state is no longer `state` or the deadline passes, through sb_parker_sleep or
     * sb_parker_mark_unmounted. May return early. */
    void (*park)(sb_parker *self, unsigned state, int64_t deadline);
    void (*resume)(sb_parker *parker);
    void (*yield)(void);
    void (*may_yield)(bool has_timed_out); /* optional */
    /* The thread has lost a mutex to one that runs on another carrier. */
    void (*note_contention)(void);
} sb_parker_ops;

/* A thread's current turn at a contended mutex. mutex.c defines the terms. */
typedef struct {
    int64_t began, first_hold_ns, acquires;
    uint32_t first; /* the mutex's count of acquires when the turn began */
} sb_mutex_turn;

/* After each spin in vain, a thread skips twice as many as after the last. See condition.c. */
typedef struct {
    uint8_t failures, to_skip;
} sb_spin_history;

/* What a thread waits for, as a dump or a debugger shows it. */
typedef struct {
    const char *what; /* such as "a mutex" */
    const void *object;
    const void *const *holder; /* where the object keeps its holder's sb_thread_identity, or NULL */
    bool is_descriptor;        /* `object` is a number and no address */
} sb_wait_reason;

enum { SB_KNOWN_READS = 4 };

struct sb_parker {
    _Alignas(16) const sb_parker_ops *ops;
    atomic_uint state;
    bool spinning_is_useless;         /* owner only: makes the adaptive policy park at once */
    bool was_handed_permit;           /* the unpark that resumed it passed the permit here */
    sb_spin_history spins;            /* owner only */
    uint64_t parks;                   /* owner only */
    sb_mutex_turn turn;               /* owner only */
    uint32_t reading[SB_KNOWN_READS]; /* owner only; see rwlock.c */
    const sb_wait_reason *reason; /* valid only while UNMOUNTED is set; NULL in a plain sb_park */
};

/* sb_park or sb_park_uninterruptibly, with a reason. */
int sb_park_for(const sb_wait_reason *reason, bool interruptible, int64_t deadline);

/* Acquire pairs with the release in sb_interrupt. */
static inline bool sb_parker_is_interrupted(sb_parker *parker) {
    return parker &&
           (atomic_load_explicit(&parker->state, memory_order_acquire) & SB_PARKER_INTERRUPTED);
}

/* Readies a zeroed or recycled parker for a new owner. Late unparks may still arrive. */
void sb_parker_reset(sb_parker *parker);

/* Blocks the calling OS thread while its state is `state`. May return early. */
void sb_parker_sleep(sb_parker *self, unsigned state, int64_t deadline);

/* What every OS thread calls to sleep: sb_parker_sleep, until the first pool puts in its own. */
extern void (*_Atomic sb_parker_sleep_hook)(sb_parker *self, unsigned state, int64_t deadline);

/* For an owner that has left its stack. False if the state has changed, and it must run again. */
bool sb_parker_mark_unmounted(sb_parker *parker, unsigned state);

/* Makes an unmounted owner, or one about to be, look at its deadline. */
void sb_parker_nudge(sb_parker *parker);

/* Makes `parker` the calling OS thread's current one. Returns the previous one, perhaps NULL,
 * which the caller installs again before the OS thread ends. */
sb_parker *sb_parker_install(sb_parker *parker);

/* As sb_parker_self, but NULL where that would allocate. */
sb_parker *sb_parker_current(void);

/* Tells the caller from every other living thread, virtual or not. Allocates nothing. */
const void *sb_thread_identity(void);

/* The mounted virtual thread's parker, or NULL. */
extern _Thread_local const void *sb_mounted_identity
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* sb_thread_identity without the call. Only for a noinline function that has not waited yet: a
 * compiler may keep the thread-local's address across a change of carrier. */
static inline const void *sb_thread_identity_on_entry(void) {
    const void *mounted = sb_mounted_identity;
    return mounted ? mounted : __builtin_thread_pointer();
}

/* Offers the caller's CPU, or its carrier, to another thread. */
void sb_parker_yield(void);

/* Ends a call that was allowed to wait, whether it did or not. A virtual thread that makes many
 * such calls without waiting yields here, so that it cannot keep its carrier for ever. After a
 * timeout that would only make the caller later, so it yields only if others have no way to run. */
void sb_parker_may_yield(bool has_timed_out);

#endif
