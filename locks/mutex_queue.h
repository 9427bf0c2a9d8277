/*
 * The mutex's word and its queue of waiters. mutex.c defines turns, stepping aside and regulars.
 *
 *   sleeper       A queued waiter that has not been woken.
 *   woken         A queued waiter that competes for the mutex like any running thread.
 *   responsible   The one sleeper, if any, that wakes on a timer to check that the mutex is still
 *                 in use. HotSpot's monitors use the word in the same way.
 *   starving      A waiter that was woken several times and still did not get the mutex.
 *
 * A waiter keeps its place in the queue until it has the mutex or gives up. The mutex is never
 * handed to a sleeper, because it would then lie idle until that thread ran.
 *
 * No waiter may be stranded. So while the mutex is free and a waiter sleeps, one of these holds:
 *   - There is a woken waiter. It will acquire and later release, or change the queue again.
 *   - There is a responsible waiter. It will wake someone if the mutex has fallen idle.
 *
 * Every release and every change of the queue restores this rule, through sb_mutex_needs_wake. The
 * flags change only under the queue lock and share a word with LOCKED, so a release and a change of the
 * queue cannot miss each other.
 */
#ifndef SB_LOCKS_MUTEX_QUEUE_H
#define SB_LOCKS_MUTEX_QUEUE_H

#include <stealbench/mutex.h>

#include <stdatomic.h>

enum {
    SB_MUTEX_LOCKED = 1,
    SB_MUTEX_QUEUED = 2,
    SB_MUTEX_WOKEN = 4,       /* there is a woken waiter */
    SB_MUTEX_RESPONSIBLE = 8, /* there is a responsible waiter */
    SB_MUTEX_WAKE_OWED = 16,  /* a thread fell asleep behind a slow owner, and left its CPU idle */
    SB_MUTEX_STARVING = 32,   /* a waiter is starving, so only waiters may acquire */
    SB_MUTEX_FLAGS = 63
};

/* How often a thread looks whether its turn is over. */
enum { SB_MUTEX_ACQUIRES_PER_CLOCK_READ = 32 };

/* The upper half of the word counts acquires, which tells a spinner that it was overtaken. */
#define SB_MUTEX_TICKET (UINT64_C(1) << 32)

typedef struct sb_mutex_waiter {
    struct sb_mutex_waiter *previous, *next;
    sb_parker *parker;
    atomic_bool woken; /* written under the queue lock; it passes on no data */
    bool queued, starving, is_responsible;
    int cpu;
    unsigned futile_wakes, times_passed;
} sb_mutex_waiter;

static inline uint64_t sb_mutex_load(const sb_mutex *mutex) {
    return __atomic_load_n(&mutex->word, __ATOMIC_RELAXED);
}

static inline uint32_t sb_mutex_ticket(uint64_t word) {
    return (uint32_t)(word / SB_MUTEX_TICKET);
}

/* Whether a waiter must be woken if the mutex is free. `will_return` is the releasing thread's
 * promise to acquire again soon. It counts only while a responsible waiter would notice if the
 * promise were broken. */
static inline bool sb_mutex_needs_wake(uint64_t word, bool will_return) {
    bool is_checked = (word & (SB_MUTEX_RESPONSIBLE | SB_MUTEX_STARVING)) == SB_MUTEX_RESPONSIBLE;
    return (word & SB_MUTEX_QUEUED) && ((word & SB_MUTEX_WAKE_OWED) ||
                                        !((word & SB_MUTEX_WOKEN) || (will_return && is_checked)));
}

/* Marks a sleeper as woken, and returns the parker to unpark. The caller keeps running, so a
 * sleeper on another CPU is preferred. */
sb_parker *sb_mutex_choose_waiter(sb_mutex *mutex);

/* Queues a thread that could not acquire, or puts a woken one back to sleep. */
void sb_mutex_fall_asleep(sb_mutex *mutex, sb_mutex_waiter *self, bool owner_is_slow);

/* Ends a turn by waking a successor. It also queues the caller if the successor needs the caller's
 * CPU, or if the mutex is saturated. Returns whether it queued the caller. */
bool sb_mutex_step_aside(sb_mutex *mutex, sb_mutex_waiter *self, bool is_saturated);

/* Sleeps until woken: 0, -ETIMEDOUT or -EINTR. */
int sb_mutex_sleep(sb_mutex *mutex, sb_mutex_waiter *self, bool interruptible, int64_t deadline);

void sb_mutex_leave_queue(sb_mutex *mutex, sb_mutex_waiter *self, bool acquired, uint64_t parks);

/* Releases for a thread that is about to wait for something else, and so will not return soon. */
int sb_mutex_release_for_wait(sb_mutex *mutex);

#endif
