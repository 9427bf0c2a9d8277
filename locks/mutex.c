/*
 * The default mutex. It barges for speed, and shares itself out in turns for fairness.
 * mutex_queue.h describes its word and how waiters sleep.
 *
 *   barge        To take a free mutex although others are queued.
 *   turn         The time for which one thread keeps using a mutex that has waiters.
 *   quantum      The length of a turn: QUANTUM_NS.
 *   step aside   To end one's turn by waking a successor and joining the back of the queue.
 *   regular      A thread that stepped aside and has been woken for its next turn.
 *   overtaken    Of a spinner: another thread acquired the mutex while it was spinning.
 *   saturated    Of a mutex: so busy that a second running thread would add no throughput.
 *
 * A running thread takes the mutex whenever it is free, and spins briefly when it is not. While
 * others are queued, it measures its turn. If it has used the mutex heavily, it steps aside after a
 * quantum. A regular wakes nobody when it releases, because it will be back in a moment and will
 * step aside again. So a busy mutex costs one wake-up a quantum, and its threads share it evenly. A
 * thread that uses the mutex lightly never steps aside, and its releases drain the queue. Nor does
 * anyone while the mutex is mostly free: the kernel then shares the CPUs, and nobody waits for
 * long.
 */
#include "locks/check.h"
#include "locks/mutex_queue.h"
#include "locks/parker.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "locks/spinner.h"

#include <errno.h>
#include <limits.h>

enum {
    QUANTUM_NS = 300000,
    LIGHT_USE_DIVISOR = 16, /* light: holding the mutex for less than this part of the turn */
    HEAVY_USE_DIVISOR = 4,  /* heavy, even if nobody else is using it at the moment */
    BRIEF_SPIN_NS = 500,
    GRACE_STEPS = 6, /* of a spinner: about a cache line's round trip between cores */
    BACKOFF_NS = 30000,
    MAX_BACKOFFS = 4,
    PATIENCE = 32 /* how often a spinner that has backed off lets itself be overtaken */
};

/* Not inlined, for sb_thread_identity_on_entry; aligned, so that a fast path fills one line. */
#define ENTRY __attribute__((noinline, aligned(64)))

typedef enum { WON, OWNER_IS_SLOW, OVERTAKEN } contest;

/* Acquire pairs with the release in try_unlock. */
static bool try_lock(sb_mutex *mutex, uint64_t *word) {
    SB_CHECK(!(*word & SB_MUTEX_LOCKED), "only a free mutex is locked");
    return __atomic_compare_exchange_n(&mutex->word, word,
                                       *word + SB_MUTEX_TICKET + SB_MUTEX_LOCKED, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* If this succeeds it is the last access: the next owner may free the mutex. */
static bool try_unlock(sb_mutex *mutex, uint64_t *word) {
    SB_CHECK(*word & SB_MUTEX_LOCKED, "a mutex is locked while it has an owner");
    return __atomic_compare_exchange_n(&mutex->word, word, *word - SB_MUTEX_LOCKED, false,
                                       __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static bool lock_unless(sb_mutex *mutex, uint64_t *word, uint64_t obstacles) {
    while (!(*word & obstacles))
        if (try_lock(mutex, word))
            return true;
    return false;
}

/* Out of line, so that the fast paths need no stack frame. */
__attribute__((noinline, cold)) static int note_acquire(sb_mutex *mutex) {
    sb_note_acquire(mutex);
    return 0;
}

/* Relaxed order is enough. Another thread only asks whether it is the owner itself, and no stale
 * value can give the wrong answer to that. */
static int set_owner(sb_mutex *mutex, const void *owner) {
    __atomic_store_n(&mutex->owner, owner, __ATOMIC_RELAXED);
    return sb_tsan_needs_notes() ? note_acquire(mutex) : 0;
}

static bool is_owner(const sb_mutex *mutex, const void *thread) {
    return __atomic_load_n(&mutex->owner, __ATOMIC_RELAXED) == thread;
}

bool sb_mutex_is_held(const sb_mutex *mutex) {
    return is_owner(mutex, sb_thread_identity());
}

static sb_spinner spin_for(const sb_mutex *mutex, int64_t nanoseconds, int64_t deadline) {
    return sb_spinner_start(mutex->wait, sb_earlier(deadline, sb_after(nanoseconds)));
}

static void pause_for(sb_spinner spinner, unsigned steps) {
    while (steps-- > 0 && sb_spinner_step(&spinner)) {
    }
}

/* Spins until the mutex has gone to others `patience` times. */
static contest chase(sb_mutex *mutex, uint64_t word, uint64_t obstacles, unsigned patience,
                     int64_t deadline) {
    uint32_t ticket = sb_mutex_ticket(word);
    sb_spinner spinner = spin_for(mutex, SB_ADAPTIVE_SPIN_NS, deadline);
    for (;;) {
        word = sb_mutex_load(mutex);
        if (sb_mutex_ticket(word) - ticket >= patience)
            return OVERTAKEN;
        if (!(word & obstacles) && try_lock(mutex, &word))
            return WON;
        if (!sb_spinner_step(&spinner))
            return sb_mutex_ticket(word) == ticket ? OWNER_IS_SLOW : OVERTAKEN;
    }
}

/* Stays away for as long as others keep acquiring, up to BACKOFF_NS. Returns the last word seen. */
static uint64_t sit_out(sb_mutex *mutex, uint64_t word, int64_t deadline) {
    int64_t end = sb_earlier(deadline, sb_after(BACKOFF_NS));
    for (int64_t step = BRIEF_SPIN_NS;; step *= 2) {
        uint32_t ticket = sb_mutex_ticket(word);
        pause_for(sb_spinner_start(SB_WAIT_PAUSE, sb_earlier(end, sb_after(step))), UINT_MAX);
        word = sb_mutex_load(mutex);
        if (sb_mutex_ticket(word) == ticket || sb_now() >= end)
            return word;
    }
}

/* Among threads that wait on conditions, the one that overtook may stop at any moment. Elsewhere,
 * looking for that would only slow it down. */
static void back_off(sb_mutex *mutex, int64_t deadline) {
    const sb_parker *self = sb_parker_current();
    if (mutex->wait == SB_WAIT_ADAPTIVE && self && self->spins.has_waited_on_condition)
        sit_out(mutex, sb_mutex_load(mutex), deadline);
    else
        pause_for(spin_for(mutex, BACKOFF_NS, deadline), UINT_MAX);
}

/* Two threads that alternate on a saturated mutex are slower than one alone, because each hand-over
 * moves cache lines between cores. So a thread that arrives first pauses for a moment. If someone
 * has acquired the mutex again meanwhile, it backs off for BACKOFF_NS. After that it spins in
 * earnest, and the thread that it displaces backs off in the same way. Spinners thus share the
 * mutex evenly. */
static contest compete(sb_mutex *mutex, sb_mutex_turn *turn, uint64_t obstacles, int64_t deadline) {
    uint64_t word = sb_mutex_load(mutex);
    for (int backoffs = 0; !lock_unless(mutex, &word, obstacles); backoffs++) {
        if (word & obstacles & SB_MUTEX_STARVING)
            return OVERTAKEN;
        if (backoffs == 0 && mutex->wait != SB_WAIT_YIELD)
            pause_for(sb_spinner_start(mutex->wait, deadline), GRACE_STEPS);
        contest outcome = chase(mutex, word, obstacles, backoffs ? PATIENCE : 1, deadline);
        if (outcome != OVERTAKEN)
            return outcome;
        SB_RACE_POINT("mutex.overtaken");
        turn->was_overtaken = true;
        if (backoffs == MAX_BACKOFFS)
            return OVERTAKEN;
        back_off(mutex, deadline);
        word = sb_mutex_load(mutex);
    }
    return WON;
}

/* Whether this acquire of a turn should read the clock. Early in a turn every power of two does, so
 * that a turn of slow critical sections also ends in time. */
static bool is_due_for_clock(uint32_t acquires) {
    return (acquires & (acquires - 1)) == 0 || acquires % SB_MUTEX_ACQUIRES_PER_CLOCK_READ == 0;
}

/* Between light and heavy use, a thread takes turns if the mutex is held for half of the time. It
 * assumes that the others hold it for as long as it does. */
static bool must_take_turns(const sb_mutex *mutex, const sb_mutex_turn *turn, int64_t elapsed) {
    int64_t own_ns = (int64_t)turn->first_hold_ns * turn->acquires;
    uint32_t all_acquires = sb_mutex_ticket(sb_mutex_load(mutex)) - turn->first_ticket;
    return own_ns >= elapsed / HEAVY_USE_DIVISOR ||
           (own_ns >= elapsed / LIGHT_USE_DIVISOR &&
            (uint64_t)turn->first_hold_ns * all_acquires >= (uint64_t)elapsed / 2);
}

/* Counts an acquire, and ends the turn if its quantum is over. */
static void take_turn(sb_mutex *mutex, sb_mutex_waiter *self, sb_mutex_turn *turn) {
    uint32_t acquires = turn->acquires++;
    if (acquires == 0 || !is_due_for_clock(acquires))
        return;
    int64_t elapsed = sb_now() - turn->began;
    if (elapsed < QUANTUM_NS)
        return;
    bool is_heavy = must_take_turns(mutex, turn, elapsed);
    bool is_saturated = turn->was_overtaken || turn->first_hold_ns > SB_ADAPTIVE_SPIN_NS;
    bool stepped_aside = is_heavy && sb_mutex_step_aside(mutex, self, is_saturated);
    *turn = (sb_mutex_turn){.acquires = 1, .regular_at = stepped_aside ? mutex : NULL};
}

/* A virtual thread parks so cheaply that it spins only for an owner that is running on another
 * carrier, which shows by a change of the word. If it is overtaken, it backs off once. */
static contest compete_briefly(sb_mutex *mutex, sb_parker *self, uint64_t obstacles,
                               int64_t deadline) {
    uint64_t word = sb_mutex_load(mutex);
    if (lock_unless(mutex, &word, obstacles))
        return WON;
    if ((word & obstacles & SB_MUTEX_STARVING) || !sb_spin_is_worth_trying(self))
        return word & SB_MUTEX_LOCKED ? OWNER_IS_SLOW : OVERTAKEN;
    uint32_t ticket = sb_mutex_ticket(word);
    int64_t began = sb_now();
    sb_spinner spinner =
        sb_spinner_start(SB_WAIT_PAUSE, sb_earlier(deadline, began + BRIEF_SPIN_NS));
    pause_for(spinner, GRACE_STEPS);
    do
        word = sb_mutex_load(mutex);
    while ((word & obstacles) && sb_mutex_ticket(word) == ticket && sb_spinner_step(&spinner));
    bool is_overtaken = sb_mutex_ticket(word) != ticket;
    if (is_overtaken)
        word = sit_out(mutex, word, deadline);
    bool has_won = lock_unless(mutex, &word, obstacles);
    sb_spin_note_outcome(self, has_won || is_overtaken);
    if (is_overtaken && self->ops->note_contention)
        self->ops->note_contention(sb_now() - began);
    return has_won ? WON : is_overtaken ? OVERTAKEN : OWNER_IS_SLOW;
}

static int wait_for_mutex(sb_mutex *mutex, sb_mutex_waiter *self, sb_mutex_turn *turn,
                          bool interruptible, int64_t deadline) {
    for (;;) {
        int error = self->queued ? sb_mutex_sleep(mutex, self, interruptible, deadline) : 0;
        if (error) {
            uint64_t word = sb_mutex_load(mutex);
            return error == -ETIMEDOUT && lock_unless(mutex, &word, SB_MUTEX_LOCKED) ? 0 : error;
        }
        uint64_t obstacles = SB_MUTEX_LOCKED | (self->queued ? 0 : SB_MUTEX_STARVING);
        bool is_brief = self->parker && self->parker->ops && mutex->wait == SB_WAIT_ADAPTIVE;
        contest outcome = is_brief ? compete_briefly(mutex, self->parker, obstacles, deadline)
                                   : compete(mutex, turn, obstacles, deadline);
        if (outcome == WON)
            return 0;
        sb_mutex_fall_asleep(mutex, self, outcome == OWNER_IS_SLOW);
    }
}

__attribute__((noinline)) static int acquire_slowly(sb_mutex *mutex, uint64_t word,
                                                    bool interruptible, int64_t deadline) {
    if ((word & SB_MUTEX_LOCKED) && sb_mutex_is_held(mutex))
        return -EDEADLK;
    sb_mutex_waiter self = {.parker = sb_parker_self()};
    sb_mutex_turn forgotten = {0}, *turn = self.parker ? &self.parker->turn : &forgotten;
    uint64_t parks_before = self.parker ? self.parker->parks : 0;
    bool counts = word & SB_MUTEX_QUEUED;
    if (counts)
        take_turn(mutex, &self, turn);
    int error = wait_for_mutex(mutex, &self, turn, interruptible, deadline);
    if (self.queued)
        sb_mutex_leave_queue(mutex, &self, !error, sb_parker_parks() - parks_before);
    if (error)
        return error;
    if (self.queued || (counts && turn->acquires == 1))
        *turn = (sb_mutex_turn){.regular_at = turn->regular_at == mutex ? mutex : NULL,
                                .began = sb_now(),
                                .acquires = 1,
                                .first_ticket = sb_mutex_ticket(sb_mutex_load(mutex))};
    return set_owner(mutex, sb_thread_identity());
}

/* Most acquires of a busy mutex come in the middle of a turn and find it free. */
__attribute__((noinline)) static int acquire_contended(sb_mutex *mutex, uint64_t word,
                                                       bool interruptible, int64_t deadline) {
    sb_parker *self = sb_parker_current();
    if (self && !is_due_for_clock(self->turn.acquires) &&
        lock_unless(mutex, &word, SB_MUTEX_LOCKED | SB_MUTEX_STARVING)) {
        self->turn.acquires++;
        return set_owner(mutex, sb_thread_identity_on_entry());
    }
    return acquire_slowly(mutex, word, interruptible, deadline);
}

static inline int acquire(sb_mutex *mutex, bool interruptible, int64_t deadline) {
    const void *self = sb_thread_identity_on_entry();
    uint64_t word = sb_mutex_load(mutex);
    if (__builtin_expect(!(word & SB_MUTEX_FLAGS) && try_lock(mutex, &word), true))
        return set_owner(mutex, self);
    return acquire_contended(mutex, word, interruptible, deadline);
}

__attribute__((noinline)) static int release_contended(sb_mutex *mutex, uint64_t word,
                                                       bool may_promise) {
    sb_note_release(mutex);
    sb_parker *self = sb_parker_current(), *successor = NULL;
    if (self && self->turn.first_ticket == sb_mutex_ticket(word)) {
        int64_t held = sb_now() - self->turn.began;
        self->turn.first_hold_ns = held < UINT32_MAX ? (uint32_t)held : UINT32_MAX;
    }
    bool will_return = may_promise && self && self->turn.regular_at == mutex;
    do {
        while (sb_mutex_needs_wake(word, will_return)) {
            sb_unpark(successor);
            successor = sb_mutex_choose_waiter(mutex);
            word = sb_mutex_load(mutex);
        }
        SB_RACE_POINT("mutex.before_release");
    } while (!try_unlock(mutex, &word));
    SB_RACE_POINT("mutex.released");
    if (successor)
        sb_unpark(successor);
    return 0;
}

static inline int release(sb_mutex *mutex, bool may_promise) {
    if (__builtin_expect(!is_owner(mutex, sb_thread_identity_on_entry()), false))
        return -EPERM;
    uint64_t word = sb_mutex_load(mutex);
    __atomic_store_n(&mutex->owner, NULL, __ATOMIC_RELAXED);
    bool is_plain = !(word & SB_MUTEX_QUEUED) && !sb_tsan_needs_notes();
    if (__builtin_expect(is_plain && try_unlock(mutex, &word), true))
        return 0;
    return release_contended(mutex, word, may_promise);
}

int sb_mutex_init(sb_mutex *mutex, sb_wait_policy wait) {
    if (!sb_wait_policy_valid(wait))
        return -EINVAL;
    *mutex = (sb_mutex){.wait = (uint8_t)wait};
    return 0;
}

int sb_mutex_destroy(sb_mutex *mutex) {
    bool has_waiters = sb_mutex_waiters(mutex, NULL, 0) > 0;
    return has_waiters || (sb_mutex_load(mutex) & SB_MUTEX_LOCKED) ? -EBUSY : 0;
}

ENTRY int sb_mutex_acquire(sb_mutex *mutex) {
    return acquire(mutex, false, SB_FOREVER);
}

int sb_mutex_acquire_interruptibly(sb_mutex *mutex) {
    return sb_mutex_acquire_until(mutex, SB_FOREVER);
}

ENTRY int sb_mutex_acquire_until(sb_mutex *mutex, int64_t deadline) {
    return sb_parker_is_interrupted(sb_parker_current()) ? -EINTR : acquire(mutex, true, deadline);
}

int sb_mutex_try_acquire(sb_mutex *mutex) {
    uint64_t word = sb_mutex_load(mutex);
    if (!lock_unless(mutex, &word, SB_MUTEX_LOCKED))
        return -EBUSY;
    /* A thread that only tries never steps aside. It must stop being a regular, or its releases
     * would leave the waiters asleep. */
    sb_parker *self = word & SB_MUTEX_QUEUED ? sb_parker_current() : NULL;
    if (self && self->turn.regular_at == mutex)
        self->turn.regular_at = NULL;
    return set_owner(mutex, sb_thread_identity());
}

ENTRY int sb_mutex_release(sb_mutex *mutex) {
    return release(mutex, true);
}

ENTRY int sb_mutex_release_for_wait(sb_mutex *mutex) {
    return release(mutex, false);
}
