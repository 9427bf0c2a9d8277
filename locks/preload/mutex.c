/*
 * Our locks behind a pthread mutex. They do not fit in one, and a program may free a mutex without
 * destroying it. So a mutex borrows a monitor only while it is contended, as Java's thin locks do
 * (Bacon and others, PLDI 1998).
 *
 *   user       A thread that holds the mutex or is trying to acquire it.
 *   word       The number of users, and the address of the monitor if there is one.
 *   thin       Of a mutex: held by its only user, without a monitor.
 *   inflate    To attach a monitor. It is held already, on behalf of the mutex's holder.
 *
 * The second user inflates a thin mutex. From then on, whoever holds the monitor holds the mutex.
 * The last user to leave clears the word and returns the monitor. A release leaves the word before
 * it releases the monitor, so the next holder may free the mutex at once.
 *
 * Every change of the word has acquire and release order. That passes on the critical section's
 * writes while the mutex is thin, and the monitor's contents when it is inflated.
 *
 * A table from mutexes to locks was rejected: it grows without bound, or else must evict locks
 * that threads are about to use.
 */
#include "locks/preload/monitor.h"
#include "locks/preload/preload.h"

#include <errno.h>
#include <limits.h>
#include <sys/single_threaded.h>

/* Linux has at most 2^22 threads. An address has 48 bits, of which a monitor's lowest 7 are 0. */
enum { THIN = 1, USER_BITS = 23, USERS = (1 << USER_BITS) - 1, ADDRESS_SHIFT = USER_BITS - 7 };

/* Our view of a pthread_mutex_t. Only robust mutexes use the place of `word`. */
typedef struct __attribute__((may_alias)) {
    int unused_lock;
    unsigned reentries;
    pid_t holder;       /* a thread id, as in glibc; 0 between two holders */
    unsigned suspended; /* waiters on conditions, which make glibc refuse to destroy it */
    int kind, unused_spins;
    uint64_t word;
} thin_mutex;

_Static_assert(offsetof(thin_mutex, kind) == offsetof(pthread_mutex_t, __data.__kind) &&
                   offsetof(thin_mutex, word) == offsetof(pthread_mutex_t, __data.__list),
               "the fields lie where glibc's initialisers put them");

enum { MOST_NESTING = 16 };

/* As a deadline: do not wait. */
#define TRY INT64_MIN

static sb_monitor *monitor_of(uint64_t word) {
    return (sb_monitor *)((word & ~(uint64_t)USERS) >> ADDRESS_SHIFT);
}

static bool swap(thin_mutex *mutex, uint64_t *expected, uint64_t desired) {
    return __atomic_compare_exchange_n(&mutex->word, expected, desired, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

/* As glibc does, a program with one thread saves the atomic instruction. */
static inline bool swap_quickly(thin_mutex *mutex, uint64_t expected, uint64_t desired) {
    if (__atomic_load_n(&mutex->word, __ATOMIC_RELAXED) != expected)
        return false;
    if (!__libc_single_threaded)
        return swap(mutex, &expected, desired);
    __atomic_store_n(&mutex->word, desired, __ATOMIC_RELAXED);
    return true;
}

static pid_t holder_of(const thin_mutex *mutex) {
    return __atomic_load_n(&mutex->holder, __ATOMIC_RELAXED);
}

static int set_holder(thin_mutex *mutex, pid_t thread) {
    __atomic_store_n(&mutex->holder, thread, __ATOMIC_RELAXED);
    return 0;
}

/* In the child of a fork, a word may still count the parent's waiters. They are dropped here. */
static uint64_t load_word(thin_mutex *mutex) {
    uint64_t word = __atomic_load_n(&mutex->word, __ATOMIC_ACQUIRE);
    while (monitor_of(word) && !monitor_of(word)->type) {
        uint64_t repaired = holder_of(mutex) ? THIN : 0;
        if (swap(mutex, &word, repaired))
            return repaired;
    }
    return word;
}

/* Stops being a user. Returns whether the caller was the last one. */
static bool leave(thin_mutex *mutex, uint64_t *word) {
    while (!swap(mutex, word, (*word & USERS) == 1 ? 0 : *word - 1)) {
    }
    return (*word & USERS) == 1;
}

static bool acquire_monitor(thin_mutex *mutex, sb_monitor *monitor, int64_t deadline) {
    sb_monitor_prepare_to_wait();
    if (deadline == TRY ? sb_monitor_try_acquire(monitor) : sb_monitor_acquire(monitor, deadline))
        return true;
    uint64_t word = load_word(mutex);
    if (leave(mutex, &word)) {
        /* The last holder has left too, so it is about to release the monitor, or has done so. */
        sb_monitor_acquire(monitor, SB_FOREVER);
        sb_monitor_return(mutex, monitor);
    }
    return false;
}

static bool contend(thin_mutex *mutex, int64_t deadline) {
    for (;;) {
        uint64_t word = load_word(mutex);
        if (deadline == TRY && (word == THIN || (word && holder_of(mutex))))
            return false;
        if (monitor_of(word)) {
            if (swap(mutex, &word, word + 1))
                return acquire_monitor(mutex, monitor_of(word), deadline);
        } else if (word == 0 && !__atomic_load_n(&sb_monitors_always, __ATOMIC_RELAXED)) {
            if (swap(mutex, &word, THIN))
                return true;
        } else {
            sb_monitor *monitor = sb_monitor_borrow(mutex, word == THIN);
            if (swap(mutex, &word, ((uint64_t)monitor << ADDRESS_SHIFT) + word + 1))
                return word == 0 || acquire_monitor(mutex, monitor, deadline);
            sb_monitor_return(mutex, monitor);
        }
    }
}

/* A plug-in that comes back to us, perhaps through malloc, would otherwise overflow the stack. */
static SB_THREAD_LOCAL unsigned nesting;

static void nest(void) {
    if (++nesting > MOST_NESTING)
        sb_preload_fail("a plug-in's lock must not use a pthread mutex or allocate memory", "");
}

static bool checks_holder(const thin_mutex *mutex) {
    int type = mutex->kind & SB_KIND_TYPE;
    return type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
}

__attribute__((noinline)) static int acquire_slowly(thin_mutex *mutex, int64_t deadline) {
    if (checks_holder(mutex) && holder_of(mutex) == sb_thread_id()) {
        if ((mutex->kind & SB_KIND_TYPE) == PTHREAD_MUTEX_ERRORCHECK)
            return deadline == TRY ? EBUSY : EDEADLK;
        if (mutex->reentries == UINT_MAX)
            return EAGAIN;
        mutex->reentries++;
        return 0;
    }
    nest();
    bool has_acquired = contend(mutex, deadline);
    nesting--;
    if (!has_acquired)
        return deadline == TRY ? EBUSY : ETIMEDOUT;
    return set_holder(mutex, sb_thread_id());
}

static inline int acquire(thin_mutex *mutex, int64_t deadline) {
    if (!__atomic_load_n(&sb_monitors_always, __ATOMIC_RELAXED) && swap_quickly(mutex, 0, THIN))
        return set_holder(mutex, sb_thread_id());
    return acquire_slowly(mutex, deadline);
}

__attribute__((noinline)) static int release_slowly(thin_mutex *mutex, bool for_wait) {
    uint64_t word = load_word(mutex);
    if (word == 0)
        return 0; /* it was not held, or load_word has just freed it */
    bool was_last = leave(mutex, &word);
    sb_monitor *monitor = monitor_of(word);
    nest();
    if (!was_last)
        sb_monitor_release(monitor, for_wait);
    else if (monitor)
        sb_monitor_return(mutex, monitor);
    nesting--;
    return 0;
}

static inline int release(thin_mutex *mutex, bool for_wait) {
    /* A word from before a fork is repaired while `holder` still says that the mutex is held. */
    if (__atomic_load_n(&mutex->word, __ATOMIC_RELAXED) != THIN)
        load_word(mutex);
    set_holder(mutex, 0);
    return swap_quickly(mutex, THIN, 0) ? 0 : release_slowly(mutex, for_wait);
}

static bool may_release(const thin_mutex *mutex) {
    return !checks_holder(mutex) || holder_of(mutex) == sb_thread_id();
}

static int lock(pthread_mutex_t *mutex) {
    if (!sb_is_foreign(mutex))
        return acquire((thin_mutex *)mutex, SB_FOREVER);
    sb_count_foreign();
    return sb_glibc.lock(mutex);
}

static int trylock(pthread_mutex_t *mutex) {
    if (!sb_is_foreign(mutex))
        return acquire((thin_mutex *)mutex, TRY);
    sb_count_foreign();
    return sb_glibc.trylock(mutex);
}

static int clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until) {
    if (sb_is_foreign(mutex)) {
        sb_count_foreign();
        return sb_glibc.clocklock(mutex, clock, until);
    }
    if (!sb_is_valid_clock(clock))
        return EINVAL;
    /* A mutex that is free is taken whatever the time says. */
    int error = acquire((thin_mutex *)mutex, TRY);
    if (error != EBUSY)
        return error;
    if (!sb_is_valid_time(until))
        return checks_holder((thin_mutex *)mutex) && may_release((thin_mutex *)mutex) ? EDEADLK
                                                                                      : EINVAL;
    /* The loop repeats if the clock was set back meanwhile. */
    do
        error = acquire_slowly((thin_mutex *)mutex, sb_preload_deadline(clock, until));
    while (error == ETIMEDOUT && sb_preload_deadline(clock, until) > sb_now());
    return error;
}

static inline int unlock_once(pthread_mutex_t *mutex, bool for_wait) {
    thin_mutex *thin = (thin_mutex *)mutex;
    if (sb_is_foreign(mutex))
        return sb_glibc.unlock(mutex);
    if (!may_release(thin))
        return EPERM;
    if (for_wait)
        thin->suspended++;
    if (thin->reentries == 0)
        return release(thin, for_wait);
    thin->reentries--;
    return 0;
}

static int unlock(pthread_mutex_t *mutex) {
    return unlock_once(mutex, false);
}

static int destroy(pthread_mutex_t *mutex) {
    return !sb_is_foreign(mutex) && load_word((thin_mutex *)mutex) ? EBUSY
                                                                   : sb_glibc.destroy(mutex);
}

int sb_replaced_suspend(pthread_mutex_t *mutex) {
    return unlock_once(mutex, true);
}

int sb_replaced_resume(pthread_mutex_t *mutex) {
    int error = lock(mutex);
    if (!sb_is_foreign(mutex))
        ((thin_mutex *)mutex)->suspended--;
    return error;
}

static int condition_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    return sb_glibc.condition_init(condition, attributes);
}

const sb_preload_calls sb_replaced = {.lock = lock,
                                      .unlock = unlock,
                                      .trylock = trylock,
                                      .clocklock = clocklock,
                                      .destroy = destroy,
                                      .condition_init = condition_init,
                                      .wait = sb_replaced_wait,
                                      .signal = sb_replaced_signal,
                                      .broadcast = sb_replaced_broadcast};
