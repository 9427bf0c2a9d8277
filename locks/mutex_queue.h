/*
 * The mutex's word, and its queue: who sleeps, and who is woken when.
 *
 * A waiter stays in the queue, and keeps its place, until it has the mutex or gives up. It is
 * asleep or woken; a woken one competes for the mutex like any running thread, so the mutex is
 * never handed to a sleeper.
 *
 * While the mutex is free and a waiter sleeps, one of these is true, so that none is stranded:
 *   - a woken waiter stands by. It will acquire and later release, or change the queue again;
 *   - the watchman, a sleeper with a timer, is checking that the mutex is still busy.
 * Every release and every change of the queue restores that, by sb_mutex_needs_wake. The flags
 * change only under the guard, in the same word as LOCKED, so one of the two sees the other.
 */
#ifndef SB_LOCKS_MUTEX_QUEUE_H
#define SB_LOCKS_MUTEX_QUEUE_H

#include <stealbench/mutex.h>

#include <stdatomic.h>

enum {
    SB_MUTEX_LOCKED = 1,
    SB_MUTEX_QUEUED = 2,
    SB_MUTEX_WOKEN = 4,     /* some waiter is */
    SB_MUTEX_WATCHED = 8,   /* there is a watchman */
    SB_MUTEX_OWED = 16,     /* a thread fell asleep behind a slow owner, and left its CPU idle */
    SB_MUTEX_STARVING = 32, /* a waiter has been woken in vain too often: only waiters acquire */
    SB_MUTEX_FLAGS = 63
};

/* How often a thread looks whether its turn is over. */
enum { SB_MUTEX_ACQUIRES_PER_CLOCK_READ = 32 };

/* The upper half of the word counts acquires, which tells a spinner that it was overtaken. */
#define SB_MUTEX_TICKET (UINT64_C(1) << 32)

typedef struct sb_mutex_waiter {
    struct sb_mutex_waiter *previous, *next;
    sb_parker *parker;
    atomic_bool woken; /* written under the guard; it passes on no data */
    bool queued, starving, watches;
    int cpu;
    unsigned vain_wakes, times_passed;
} sb_mutex_waiter;

static inline uint64_t sb_mutex_load(const sb_mutex *mutex) {
    return __atomic_load_n(&mutex->word, __ATOMIC_RELAXED);
}

static inline uint32_t sb_mutex_ticket(uint64_t word) {
    return (uint32_t)(word / SB_MUTEX_TICKET);
}

/* Whether a waiter must be woken if the mutex is free. `will_return` is the releasing thread's
 * promise to come back soon, which counts only while a watchman would notice it broken. */
static inline bool sb_mutex_needs_wake(uint64_t word, bool will_return) {
    bool watched = (word & (SB_MUTEX_WATCHED | SB_MUTEX_STARVING)) == SB_MUTEX_WATCHED;
    return (word & SB_MUTEX_QUEUED) &&
           ((word & SB_MUTEX_OWED) || !((word & SB_MUTEX_WOKEN) || (will_return && watched)));
}

/* For a thread that stays on its CPU: marks a sleeper as woken, and returns whom to unpark. */
sb_parker *sb_mutex_choose_waiter(sb_mutex *mutex);

/* Queues a thread that could not acquire, or puts a woken one back to sleep. */
void sb_mutex_fall_asleep(sb_mutex *mutex, sb_mutex_waiter *self, bool owner_is_slow);

/* At the end of a turn: wakes a successor, and queues the caller if that one needs its CPU or if
 * the mutex has no room for both. Returns whether it did. */
bool sb_mutex_step_aside(sb_mutex *mutex, sb_mutex_waiter *self, bool is_saturated);

/* Sleeps until woken: 0, -ETIMEDOUT or -EINTR. */
int sb_mutex_sleep(sb_mutex *mutex, sb_mutex_waiter *self, bool interruptible, int64_t deadline);

void sb_mutex_leave_queue(sb_mutex *mutex, sb_mutex_waiter *self, bool acquired, uint64_t parks);

/* A release by a thread that is about to wait for something else, and so promises nothing. */
int sb_mutex_release_for_wait(sb_mutex *mutex);

#endif
