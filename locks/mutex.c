/*
 * The default mutex. For speed, a running thread may barge: it takes the mutex whenever it is free,
 * although others are queued. For fairness, threads that use it heavily take turns. After TURN_NS,
 * such a thread wakes a successor and joins the back of the queue.
 *
 * The word holds LOCKED, a count of acquires, and the state of the queue:
 *
 *   state       The waiters                                   A release
 *   (none)      There are none.                               Wakes nobody.
 *   ASLEEP      All sleep, or one is stranded behind a        Wakes it, or the first. The mutex
 *               virtual thread that has no carrier yet.       is always locked in this state.
 *   AWAKE       One or more have been woken to compete.       Wakes nobody.
 *   NAPPING     All sleep. One found the mutex saturated,     Wakes nobody, unless its caller
 *               and has set a timer for one turn.             is about to wait on a condition.
 *   +STARVING   With ASLEEP or AWAKE: the first has lost      As without it.
 *               for a turn, so only waiters may acquire.
 *
 * So a saturated mutex stays on one CPU for a turn, at the cost of one wake-up, and a free one is
 * left alone for at most a turn. The state changes only under the queue lock, and shares a word
 * with LOCKED, so that a release and a waiter's falling asleep cannot miss each other.
 */
#include "locks/check.h"
#include "locks/mutex_queue.h"
#include "locks/parker.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "locks/spinner.h"
#include "locks/waiter_list.h"
#include "locks/word_lock.h"

#include <errno.h>
#include <sched.h>

enum { LOCKED = 1, ASLEEP = 2, AWAKE = 4, NAPPING = 8, STARVING = 16, ONE_ACQUIRE = 32 };
enum { QUEUED = ASLEEP | AWAKE | NAPPING };

enum {
    TURN_NS = 150000,
    ACQUIRES_PER_CLOCK_READ = 32,
    HEAVY_USE_DIVISOR = 4, /* heavy use is to hold the mutex for this part of one's time */
    SPIN_NS = 10000,       /* about what a wake-up takes */
    GRACE_NS = 150,        /* about what it takes to move the mutex to a distant core */
    VIRTUAL_SPIN_NS = 400  /* about what it costs a virtual thread to park and be woken */
};

typedef sb_mutex_waiter waiter;
typedef enum { WON, LOST, SATURATED } outcome;

static uint32_t load(const sb_mutex *mutex) {
    return __atomic_load_n(&mutex->word, __ATOMIC_RELAXED);
}

static uint32_t acquires(const sb_mutex *mutex) {
    return load(mutex) / ONE_ACQUIRE;
}

/* The only writer of the word. Its acquire and release pair, and pass on what a holder wrote. */
static bool swap(sb_mutex *mutex, uint32_t *word, uint32_t next) {
    SB_CHECK(!(next & ASLEEP) || (next & LOCKED), "a release will come to wake a sleeper");
    return __atomic_compare_exchange_n(&mutex->word, word, next, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

static bool try_lock(sb_mutex *mutex, uint32_t *word) {
    return swap(mutex, word, *word + ONE_ACQUIRE + LOCKED);
}

static bool lock_unless(sb_mutex *mutex, uint32_t obstacles) {
    for (uint32_t word = load(mutex); !(word & obstacles);)
        if (try_lock(mutex, &word))
            return true;
    return false;
}

/* Relaxed: a thread only asks whether it is the owner itself, which no stale value gets wrong. */
static bool is_owner(const sb_mutex *mutex, const void *thread) {
    return __atomic_load_n(&mutex->owner, __ATOMIC_RELAXED) == thread;
}

static int set_owner(sb_mutex *mutex, const void *owner) {
    __atomic_store_n(&mutex->owner, owner, __ATOMIC_RELAXED);
    sb_note_acquire(mutex);
    return 0;
}

static bool is_virtual(const waiter *each) {
    return each->parker && each->parker->ops;
}

/* Under the queue lock. Returns the parker to unpark, once the caller has let go of that lock. */
static sb_parker *set_awake(sb_mutex *mutex, waiter *each, bool is_awake) {
    mutex->awake += (uint32_t)is_awake - each->is_awake;
    each->is_awake = is_awake;
    if (mutex->napper == each)
        mutex->napper = NULL;
    if (mutex->stranded == each)
        mutex->stranded = NULL;
    return each->parker;
}

static sb_parker *wake_next(sb_mutex *mutex) {
    waiter *next = mutex->stranded ? mutex->stranded : mutex->first;
    return next ? set_awake(mutex, next, true) : NULL;
}

static uint32_t state_of_queue(const sb_mutex *mutex) {
    if (!mutex->first)
        return 0;
    uint32_t starving = mutex->first->is_starving ? STARVING : 0;
    if (mutex->awake)
        return starving | (mutex->stranded ? ASLEEP : AWAKE);
    return mutex->napper && !starving ? NAPPING : starving | ASLEEP;
}

/* Publishes the state. No release will come to a free mutex, so then this wakes the sleeper. */
static void unlock_queue(sb_mutex *mutex) {
    sb_parker *woken = NULL;
    SB_RACE_POINT("mutex.before_state");
    for (uint32_t word = load(mutex);;) {
        uint32_t state = state_of_queue(mutex);
        if ((state & ASLEEP) && !(word & LOCKED))
            woken = wake_next(mutex);
        else if (swap(mutex, &word, (word & ~(QUEUED | STARVING)) | state))
            break;
    }
    sb_word_unlock(&mutex->queue_lock);
    sb_unpark(woken);
}

/* Under the queue lock. */
static void put_to_sleep(sb_mutex *mutex, waiter *each) {
    if (!each->is_queued) {
        SB_WAITERS_APPEND(mutex, each);
        each->is_queued = true;
        each->due = each->previous ? SB_FOREVER : sb_after(TURN_NS);
        mutex->stats.waits++;
        mutex->stats.waiting[SB_SYNC_EXCLUSIVE]++;
    }
    set_awake(mutex, each, false);
}

void sb_mutex_enqueue(sb_mutex *mutex, waiter *sleeper) {
    sb_word_lock(&mutex->queue_lock);
    put_to_sleep(mutex, sleeper);
    unlock_queue(mutex);
}

static bool first_may_lack_carrier(const sb_mutex *mutex) {
    return mutex->first && mutex->first->is_awake && is_virtual(mutex->first);
}

/* Only one waiter is marked as stranded, so an OS thread hands that mark on to the next. */
static void leave_queue(sb_mutex *mutex, waiter *self, bool acquired, uint64_t parks) {
    SB_RACE_POINT("mutex.before_leaving");
    sb_word_lock(&mutex->queue_lock);
    SB_WAITERS_REMOVE(mutex, self);
    set_awake(mutex, self, false);
    if (!self->previous && self->next)
        self->next->due = sb_after(TURN_NS);
    if (!is_virtual(self) && first_may_lack_carrier(mutex))
        for (waiter *each = mutex->first; each && !mutex->stranded; each = each->next)
            mutex->stranded = each->is_awake || is_virtual(each) ? NULL : each;
    mutex->stats.waiting[SB_SYNC_EXCLUSIVE]--;
    mutex->stats.parks += parks;
    mutex->stats.cancellations += !acquired;
    unlock_queue(mutex);
}

/* The caller gives its CPU to the oldest sleeper that last ran there. If no thread on the first
 * waiter's CPU has done so in time, the caller wakes that waiter instead, and runs on beside it.
 * Nobody sleeps for a virtual thread's sake: it may have no carrier, or need the caller's. */
static void end_turn(sb_mutex *mutex, waiter *self) {
    self->cpu = sched_getcpu();
    sb_word_lock(&mutex->queue_lock);
    waiter *first = mutex->first, *next = first;
    while (next && (next->is_awake || (next->cpu != self->cpu && !is_virtual(next))))
        next = next->next;
    if (first && (!next || (!first->is_awake && sb_now() >= first->due)))
        next = first;
    sb_parker *woken = next ? set_awake(mutex, next, true) : NULL;
    if (next && next->cpu == self->cpu && !is_virtual(next)) {
        SB_RACE_POINT("mutex.gave_way");
        put_to_sleep(mutex, self);
    } else if (next) {
        next->due = 0;
    }
    unlock_queue(mutex);
    sb_unpark(woken);
    if (is_virtual(self) && !self->is_queued)
        sb_parker_yield();
}

static void pause_for(int64_t nanoseconds) {
    for (int64_t end = sb_after(nanoseconds); sb_now() < end;)
        sb_cpu_relax();
}

/* A virtual thread's nap. It keeps its carrier, whose other threads would only lose as well. */
static outcome back_off(sb_mutex *mutex, const waiter *self, uint32_t obstacles) {
    self->parker->ops->note_contention();
    for (int64_t step = VIRTUAL_SPIN_NS; step < SB_ADAPTIVE_SPIN_NS; step *= 2) {
        uint32_t seen = acquires(mutex);
        pause_for(step);
        if (acquires(mutex) == seen)
            break;
    }
    return lock_unless(mutex, obstacles) ? WON : LOST;
}

/* A spinner leaves a free mutex to a holder that comes straight back: for a reading of the clock,
 * and longer once that has happened. The mutex is saturated if a whole critical section of another
 * thread came and went during the spin. */
static outcome spin(sb_mutex *mutex, const waiter *self, uint32_t obstacles, int64_t deadline) {
    bool is_brief = is_virtual(self) && mutex->wait == SB_WAIT_ADAPTIVE;
    int64_t end = sb_earlier(deadline, sb_after(is_brief ? VIRTUAL_SPIN_NS : SPIN_NS));
    sb_spinner spinner = sb_spinner_start(is_brief ? SB_WAIT_PAUSE : mutex->wait, SB_FOREVER);
    uint32_t before = load(mutex) & -ONE_ACQUIRE, overtakes = 0;
    SB_RACE_POINT("mutex.spinning");
    do {
        uint32_t word = load(mutex);
        if (word & obstacles & STARVING)
            return LOST;
        if (!(word & LOCKED)) {
            pause_for(overtakes ? GRACE_NS : 0);
            if (load(mutex) == word && try_lock(mutex, &word))
                return WON;
        }
        overtakes = (load(mutex) - before) / ONE_ACQUIRE;
        if (is_brief && overtakes)
            return back_off(mutex, self, obstacles);
    } while (sb_now() < end && sb_spinner_step(&spinner));
    return overtakes > 1 && !is_virtual(self) ? SATURATED : LOST;
}

/* Spins, and returns whether it won. If not, the caller is a sleeper, or has begun to starve. */
static bool compete(sb_mutex *mutex, waiter *self, int64_t deadline) {
    outcome result = spin(mutex, self, LOCKED | (self->is_queued ? 0 : STARVING), deadline);
    if (result == WON)
        return true;
    sb_word_lock(&mutex->queue_lock);
    self->cpu = sched_getcpu();
    if (mutex->first == self && !self->is_starving && sb_now() >= self->due)
        self->is_starving = true;
    else
        put_to_sleep(mutex, self);
    if (!self->is_awake && first_may_lack_carrier(mutex) && !(mutex->stranded && is_virtual(self)))
        mutex->stranded = self;
    self->naps = result == SATURATED && !self->is_awake;
    if (self->naps)
        mutex->napper = self;
    unlock_queue(mutex);
    return false;
}

/* Returns 0 once the waiter is awake. One that parks has done its spinning. */
static int await_wake(sb_mutex *mutex, waiter *self, bool interruptible, int64_t deadline) {
    sb_spinner spinner = sb_spinner_start(
        sb_wait_policy_parks(mutex->wait) ? SB_WAIT_PARK : (sb_wait_policy)mutex->wait, deadline);
    sb_wait_reason reason = {.what = "a mutex", .object = mutex, .holder = &mutex->owner};
    int error = 0;
    while (!error && !self->is_awake) {
        SB_RACE_POINT("mutex.before_park");
        if (interruptible && sb_parker_is_interrupted(self->parker))
            error = -EINTR;
        else if (!sb_spinner_step(&spinner))
            error = sb_park_for(&reason, interruptible, deadline);
    }
    return error;
}

static int wait_in_queue(sb_mutex *mutex, waiter *self, bool interruptible, int64_t deadline) {
    uint64_t parks_before = sb_parker_parks();
    int error;
    do {
        int64_t nap_ends = self->naps ? sb_after(TURN_NS) : SB_FOREVER;
        error = await_wake(mutex, self, interruptible, sb_earlier(nap_ends, deadline));
        if (error == -ETIMEDOUT && nap_ends < deadline) {
            SB_RACE_POINT("mutex.nap_ended");
            sb_word_lock(&mutex->queue_lock);
            if (mutex->napper == self)
                mutex->napper = NULL;
            unlock_queue(mutex);
            error = await_wake(mutex, self, interruptible, deadline);
        }
    } while (!error && !compete(mutex, self, deadline));
    if (error == -ETIMEDOUT && lock_unless(mutex, LOCKED))
        error = 0;
    leave_queue(mutex, self, !error, sb_parker_parks() - parks_before);
    return error;
}

/* The caller may have seen its signal while spinning, just before the signaller's release. */
void sb_mutex_acquire_queued(sb_mutex *mutex, waiter *self) {
    if (spin(mutex, self, LOCKED | STARVING, SB_FOREVER) == WON)
        leave_queue(mutex, self, true, 0);
    else
        wait_in_queue(mutex, self, false, SB_FOREVER);
    set_owner(mutex, sb_thread_identity());
}

/* A thread's use counts as heavy by the first hold of its turn, which release_slowly times. */
__attribute__((noinline)) static int acquire_slowly(sb_mutex *mutex, bool interruptible,
                                                    int64_t deadline) {
    const void *identity = sb_thread_identity_on_entry();
    if (is_owner(mutex, identity))
        return -EDEADLK;
    waiter self = {.parker = sb_parker_self()};
    sb_mutex_turn *turn = self.parker && (load(mutex) & QUEUED) ? &self.parker->turn : NULL;
    bool reads_clock = turn && ++turn->acquires % ACQUIRES_PER_CLOCK_READ == 0;
    int64_t elapsed = reads_clock ? sb_now() - turn->began : 0;
    if (elapsed >= TURN_NS && turn->first_hold_ns >= elapsed / turn->acquires / HEAVY_USE_DIVISOR)
        end_turn(mutex, &self);
    if (self.is_queued ||
        !(lock_unless(mutex, LOCKED | STARVING) || compete(mutex, &self, deadline))) {
        int error = wait_in_queue(mutex, &self, interruptible, deadline);
        if (error)
            return error;
    }
    if (self.parker && (self.is_queued || elapsed >= TURN_NS))
        self.parker->turn = (sb_mutex_turn){.began = sb_now(), .first = acquires(mutex)};
    return set_owner(mutex, identity);
}

/* The swap that unlocks is the last access: the next owner may free the mutex. */
__attribute__((noinline)) static int release_slowly(sb_mutex *mutex, uint32_t states_to_wake) {
    sb_parker *signalled = mutex->signalled;
    mutex->signalled = NULL;
    sb_note_release(mutex);
    sb_parker *self = sb_parker_current(), *woken = NULL;
    if (self && self->turn.first == acquires(mutex))
        self->turn.first_hold_ns = sb_now() - self->turn.began;
    for (uint32_t word;
         (word = load(mutex)) & states_to_wake || !swap(mutex, &word, word - LOCKED);)
        if (word & states_to_wake) {
            sb_unpark(woken);
            sb_word_lock(&mutex->queue_lock);
            woken = wake_next(mutex);
            unlock_queue(mutex);
        }
    SB_RACE_POINT("mutex.released");
    sb_unpark(woken);
    sb_unpark(signalled);
    return 0;
}

/* Not inlined, for sb_thread_identity_on_entry; aligned, so that a fast path fills one line. */
#define ENTRY __attribute__((noinline, aligned(64)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), false)

int sb_mutex_init(sb_mutex *mutex, sb_wait_policy wait) {
    if (!sb_wait_policy_valid(wait))
        return -EINVAL;
    *mutex = (sb_mutex){.wait = (uint8_t)wait};
    return 0;
}

int sb_mutex_destroy(sb_mutex *mutex) {
    return sb_mutex_waiters(mutex, NULL, 0) > 0 || (load(mutex) & LOCKED) ? -EBUSY : 0;
}

ENTRY int sb_mutex_acquire(sb_mutex *mutex) {
    uint32_t word = load(mutex);
    if (UNLIKELY(word & (LOCKED | QUEUED)) || UNLIKELY(!try_lock(mutex, &word)))
        return acquire_slowly(mutex, false, SB_FOREVER);
    return set_owner(mutex, sb_thread_identity_on_entry());
}

int sb_mutex_acquire_interruptibly(sb_mutex *mutex) {
    return sb_mutex_acquire_until(mutex, SB_FOREVER);
}

int sb_mutex_acquire_until(sb_mutex *mutex, int64_t deadline) {
    return sb_parker_is_interrupted(sb_parker_current()) ? -EINTR
                                                         : acquire_slowly(mutex, true, deadline);
}

int sb_mutex_try_acquire(sb_mutex *mutex) {
    return lock_unless(mutex, LOCKED) ? set_owner(mutex, sb_thread_identity()) : -EBUSY;
}

ENTRY int sb_mutex_release(sb_mutex *mutex) {
    if (UNLIKELY(!is_owner(mutex, sb_thread_identity_on_entry())))
        return -EPERM;
    uint32_t word = load(mutex);
    __atomic_store_n(&mutex->owner, NULL, __ATOMIC_RELAXED);
    if (UNLIKELY(word & QUEUED) || UNLIKELY(mutex->signalled) || sb_tsan_needs_notes() ||
        UNLIKELY(!swap(mutex, &word, word - LOCKED)))
        return release_slowly(mutex, ASLEEP);
    return 0;
}

int sb_mutex_release_for_wait(sb_mutex *mutex) {
    __atomic_store_n(&mutex->owner, NULL, __ATOMIC_RELAXED);
    return release_slowly(mutex, ASLEEP | NAPPING);
}

bool sb_mutex_is_held(const sb_mutex *mutex) {
    return is_owner(mutex, sb_thread_identity());
}

sb_sync_stats sb_mutex_statistics(sb_mutex *mutex) {
    sb_word_lock(&mutex->queue_lock);
    sb_sync_stats stats = mutex->stats;
    sb_word_unlock(&mutex->queue_lock);
    return stats;
}

size_t sb_mutex_waiters(sb_mutex *mutex, sb_parker **parkers, size_t capacity) {
    sb_word_lock(&mutex->queue_lock);
    size_t length = mutex->stats.waiting[SB_SYNC_EXCLUSIVE];
    SB_WAITERS_LIST(mutex, parkers, capacity);
    sb_word_unlock(&mutex->queue_lock);
    return length;
}
