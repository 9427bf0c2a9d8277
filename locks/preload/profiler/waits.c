/* Read-write locks, spin locks, barriers, semaphores, and futexes that are called through libc. */
#include "locks/preload/profiler/profiler.h"

#include <errno.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

SB_EXPORT int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes) {
    int error = SB_NEXT(pthread_rwlock_init)(lock, attributes);
    SB_MAKES(lock);
    return error;
}

typedef struct {
    bool writes;
    clockid_t clock;
    const struct timespec *until; /* or NULL */
} rwlock_request;

static int try_rwlock(pthread_rwlock_t *lock, bool writes, const void *caller, uint16_t *place) {
    int error =
        writes ? SB_NEXT(pthread_rwlock_trywrlock)(lock) : SB_NEXT(pthread_rwlock_tryrdlock)(lock);
    *place = sb_place_of_call(caller, SB_PLACE_USES);
    if (!error)
        sb_holds(lock, *place, false, 0);
    return error;
}

static int acquire_rwlock(pthread_rwlock_t *lock, const void *caller, rwlock_request request) {
    const struct timespec *until = request.until;
    if (until && !(sb_is_valid_clock(request.clock) && sb_is_valid_time(until)))
        return EINVAL;
    uint16_t place;
    int error = try_rwlock(lock, request.writes, caller, &place);
    if (error != EBUSY)
        return error;
    sb_wait_begins(SB_ON_RWLOCK, lock, place);
    if (request.writes)
        error = until ? SB_NEXT(pthread_rwlock_clockwrlock)(lock, request.clock, until)
                      : SB_NEXT(pthread_rwlock_wrlock)(lock);
    else
        error = until ? SB_NEXT(pthread_rwlock_clockrdlock)(lock, request.clock, until)
                      : SB_NEXT(pthread_rwlock_rdlock)(lock);
    sb_wait_ends(error != 0);
    if (!error)
        sb_holds(lock, place, false, 0);
    return error;
}

/* The four ways to acquire, for reading (rd) and for writing (wr). */
#define RWLOCK_CALLS(side, writes)                                                                 \
    SB_EXPORT int pthread_rwlock_try##side##lock(pthread_rwlock_t *lock) {                         \
        return try_rwlock(lock, writes, CALLER, &(uint16_t){0});                                   \
    }                                                                                              \
    SB_EXPORT int pthread_rwlock_##side##lock(pthread_rwlock_t *lock) {                            \
        return acquire_rwlock(lock, CALLER, (rwlock_request){writes, CLOCK_REALTIME, NULL});       \
    }                                                                                              \
    SB_EXPORT int pthread_rwlock_timed##side##lock(pthread_rwlock_t *lock,                         \
                                                   const struct timespec *until) {                 \
        return acquire_rwlock(lock, CALLER, (rwlock_request){writes, CLOCK_REALTIME, until});      \
    }                                                                                              \
    SB_EXPORT int pthread_rwlock_clock##side##lock(pthread_rwlock_t *lock, clockid_t clock,        \
                                                   const struct timespec *until) {                 \
        return acquire_rwlock(lock, CALLER, (rwlock_request){writes, clock, until});               \
    }

RWLOCK_CALLS(rd, false)
RWLOCK_CALLS(wr, true)

SB_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    __typeof__(&pthread_rwlock_unlock) unlock = SB_NEXT(pthread_rwlock_unlock);
    sb_releases(lock);
    return unlock(lock);
}

SB_EXPORT int pthread_spin_init(pthread_spinlock_t *lock, int sharing) {
    int error = SB_NEXT(pthread_spin_init)(lock, sharing);
    SB_MAKES((const void *)lock);
    return error;
}

SB_EXPORT int pthread_spin_lock(pthread_spinlock_t *lock) {
    static SB_THREAD_LOCAL unsigned acquires;
    __typeof__(&pthread_spin_trylock) try_lock = SB_NEXT(pthread_spin_trylock);
    uint16_t place = SB_HERE();
    if (try_lock(lock) != 0) {
        sb_wait_begins(SB_ON_SPIN_LOCK, (const void *)lock, place);
        SB_NEXT(pthread_spin_lock)(lock);
        sb_wait_ends(false);
    }
    sb_holds((const void *)lock, place, ++acquires % SB_PROFILE_SPIN_SAMPLING == 0, 0);
    return 0;
}

SB_EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock) {
    __typeof__(&pthread_spin_unlock) unlock = SB_NEXT(pthread_spin_unlock);
    sb_releases((const void *)lock);
    return unlock(lock);
}

SB_EXPORT int pthread_barrier_init(pthread_barrier_t *barrier,
                                   const pthread_barrierattr_t *attributes, unsigned count) {
    int error = SB_NEXT(pthread_barrier_init)(barrier, attributes, count);
    SB_MAKES(barrier);
    return error;
}

/* No wake is noted: the waker is the thread that was the last to begin its wait. */
SB_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier) {
    __typeof__(&pthread_barrier_wait) wait = SB_NEXT(pthread_barrier_wait);
    sb_wait_begins(SB_ON_BARRIER, barrier, SB_HERE());
    int result = wait(barrier);
    sb_wait_ends(false);
    return result;
}

SB_EXPORT int sem_init(sem_t *semaphore, int is_shared, unsigned value) {
    int result = SB_NEXT(sem_init)(semaphore, is_shared, value);
    SB_MAKES(semaphore);
    return result;
}

static int take(sem_t *semaphore, const void *caller, clockid_t clock,
                const struct timespec *until) {
    sb_preload_mode();
    if (until && !(sb_is_valid_clock(clock) && sb_is_valid_time(until)))
        return SB_NEXT(sem_clockwait)(semaphore, clock, until);
    pthread_testcancel();
    int saved = errno;
    if (sem_trywait(semaphore) == 0)
        return 0;
    errno = saved;
    sb_wait_begins(SB_ON_SEMAPHORE, semaphore, sb_place_of_call(caller, SB_PLACE_USES));
    int result =
        until ? SB_NEXT(sem_clockwait)(semaphore, clock, until) : SB_NEXT(sem_wait)(semaphore);
    sb_wait_ends(result != 0);
    return result;
}

SB_EXPORT int sem_wait(sem_t *semaphore) {
    return take(semaphore, CALLER, CLOCK_REALTIME, NULL);
}

SB_EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *until) {
    return take(semaphore, CALLER, CLOCK_REALTIME, until);
}

SB_EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until) {
    return take(semaphore, CALLER, clock, until);
}

SB_EXPORT int sem_post(sem_t *semaphore) {
    __typeof__(&sem_post) post = SB_NEXT(sem_post);
    sb_wakes(semaphore, SB_HERE());
    return post(semaphore);
}

/* Like glibc's, it passes on six arguments however many there are. */
SB_EXPORT __attribute__((no_sanitize("address"))) long syscall(long number, ...) {
    __typeof__(&syscall) call = SB_NEXT(syscall);
    long given[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < 6; i++)
        given[i] = va_arg(list, long);
    va_end(list);
    int operation = number == SYS_futex ? (int)given[1] & FUTEX_CMD_MASK : -1;
    bool waits = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    if (waits)
        sb_wait_begins(SB_ON_FUTEX, (void *)given[0], SB_HERE());
    else if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
        sb_wakes((void *)given[0], SB_HERE());
    long result = call(number, given[0], given[1], given[2], given[3], given[4], given[5]);
    if (waits)
        sb_wait_ends(result != 0 && errno != EAGAIN);
    return result;
}
