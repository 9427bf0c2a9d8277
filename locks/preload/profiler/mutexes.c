/*
 * Mutexes and conditions, behind the functions of entry.c.
 *
 * Every acquire of a mutex is counted, which needs no atomic instruction because the mutex is held.
 * The first mutexes get a record at once. A later one counts in its own bytes until it is contended
 * or busy, so millions of quiet mutexes cannot crowd out the one that matters.
 */
#include "locks/preload/profiler/profiler.h"

#include <errno.h>
#include <sys/single_threaded.h>

enum {
    EAGER_RECORDS = 1024,
    BUSY_RECORDS = SB_PROFILE_RECORDS / 4, /* the rest are kept for contended mutexes */
    BUSY_ACQUIRES = 4096,
    SAMPLE_GROWTH = 8, /* the gap between timed holds is about this part of the acquires so far */
    LONGEST_GAP = 1024
};

/* Our use of the two pointers in a pthread_mutex_t that only robust mutexes need. */
typedef struct __attribute__((may_alias)) {
    _Atomic uint16_t record, holder;
    uint32_t acquires; /* while it has no record */
} mutex_notes;

static mutex_notes *notes_of(pthread_mutex_t *mutex) {
    return (mutex_notes *)&mutex->__data.__list;
}

/* 0 also for a copy of a mutex, such as a fork makes. */
static uint16_t record_of(pthread_mutex_t *mutex) {
    uint16_t number = atomic_load_explicit(&notes_of(mutex)->record, memory_order_relaxed);
    if (number == 0 || number > SB_PROFILE_RECORDS)
        return 0;
    const sb_mutex_record *record = &sb_profile->records[number - 1];
    return record->mutex == mutex && record->pid == sb_process_id() ? number : 0;
}

__attribute__((noinline)) static uint16_t add_record(pthread_mutex_t *mutex, uint16_t place,
                                                     bool is_contended) {
    mutex_notes *notes = notes_of(mutex);
    uint64_t limit = is_contended                      ? SB_PROFILE_RECORDS
                     : notes->acquires < BUSY_ACQUIRES ? EAGER_RECORDS
                                                       : BUSY_RECORDS;
    uint64_t index = sb_profile->record_count;
    if (index >= limit || (index = sb_profile->record_count++) >= SB_PROFILE_RECORDS) {
        if (!sb_profile->omits_quiet_mutexes)
            sb_profile->omits_quiet_mutexes = true;
        notes->acquires += notes->acquires < UINT32_MAX;
        return 0;
    }
    sb_profile->records[index] = (sb_mutex_record){.mutex = mutex,
                                                   .pid = sb_process_id(),
                                                   .origin = sb_origin_of(mutex, place),
                                                   .first_use = place,
                                                   .acquires = notes->acquires};
    notes->acquires = 0;
    notes->record = (uint16_t)(index + 1);
    return (uint16_t)(index + 1);
}

/* The gap is random, so that it cannot fall in step with a pattern in the program. */
static bool is_sample(sb_mutex_record *record) {
    if (++record->acquires < record->next_sample)
        return false;
    uint64_t gap = record->acquires / SAMPLE_GROWTH;
    gap = gap < LONGEST_GAP ? gap : LONGEST_GAP;
    record->next_sample =
        record->acquires + 1 + sb_hash_address((void *)sb_now(), 16) % (2 * gap + 1);
    return true;
}

/* Notes an acquire, if `error` says that there was one. Returns the mutex's record. */
static uint16_t count(pthread_mutex_t *mutex, int error, uint16_t place, bool is_contended) {
    if (sb_is_foreign(mutex)) {
        sb_count_foreign();
        sb_holds(mutex, place, false, 0);
        return 0;
    }
    uint16_t record = record_of(mutex);
    if (error || (!record && !(record = add_record(mutex, place, is_contended)))) {
        if (!error)
            sb_holds(mutex, place, false, 0);
        return record;
    }
    bool is_timed = is_sample(&sb_profile->records[record - 1]);
    if (mutex->__data.__count <= 1) { /* or else a recursive mutex was held already */
        atomic_store_explicit(&notes_of(mutex)->holder, place, memory_order_relaxed);
        sb_holds(mutex, place, is_timed, record);
    }
    return record;
}

/* Without a deadline, `until` is NULL. */
__attribute__((noinline)) static int wait_for(pthread_mutex_t *mutex, uint16_t place,
                                              clockid_t clock, const struct timespec *until) {
    bool has_notes = !sb_is_foreign(mutex);
    sb_mutex_wait_begins(mutex, place, has_notes ? notes_of(mutex)->holder : 0,
                         has_notes ? record_of(mutex) : 0);
    int error = until ? sb_glibc.clocklock(mutex, clock, until) : sb_glibc.lock(mutex);
    sb_mutex_wait_ends(error != 0, count(mutex, error, place, true));
    return error;
}

static int lock(pthread_mutex_t *mutex) {
    uint16_t place = SB_HERE();
    /* With one thread glibc's lock is faster than its trylock, and only other processes contend. */
    int error = __libc_single_threaded && !sb_is_foreign(mutex) ? sb_glibc.lock(mutex)
                                                                : sb_glibc.trylock(mutex);
    if (error == EBUSY)
        return wait_for(mutex, place, CLOCK_MONOTONIC, NULL);
    count(mutex, error, place, false);
    return error;
}

static int trylock(pthread_mutex_t *mutex) {
    int error = sb_glibc.trylock(mutex);
    if (error != EBUSY)
        count(mutex, error, SB_HERE(), false);
    return error;
}

static int clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until) {
    uint16_t place = SB_HERE();
    int error = sb_is_valid_clock(clock) ? sb_glibc.trylock(mutex) : EINVAL;
    if (error == EBUSY)
        return wait_for(mutex, place, clock, until);
    count(mutex, error, place, false);
    return error;
}

static int unlock(pthread_mutex_t *mutex) {
    if (mutex->__data.__count <= 1)
        sb_releases(mutex);
    return sb_glibc.unlock(mutex);
}

static int destroy(pthread_mutex_t *mutex) {
    return sb_glibc.destroy(mutex);
}

SB_EXPORT int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes) {
    int error = SB_NEXT(pthread_mutex_init)(mutex, attributes);
    SB_MAKES(mutex);
    return error;
}

static int condition_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    SB_MAKES(condition);
    return sb_glibc.condition_init(condition, attributes);
}

/* glibc takes the mutex again inside the wait, so any wait for that counts as the condition's. */
static int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                          const struct timespec *until) {
    uint16_t place = SB_HERE();
    sb_releases(mutex);
    sb_wait_begins(SB_ON_CONDITION, condition, place);
    int error = sb_glibc.wait(condition, mutex, clock, until);
    sb_wait_ends(error != 0);
    count(mutex, error == ETIMEDOUT ? 0 : error, place, false);
    return error;
}

static int condition_signal(pthread_cond_t *condition) {
    sb_wakes(condition, SB_HERE());
    return sb_glibc.signal(condition);
}

static int condition_broadcast(pthread_cond_t *condition) {
    sb_wakes(condition, SB_HERE());
    return sb_glibc.broadcast(condition);
}

const sb_preload_calls sb_profiled = {.lock = lock,
                                      .unlock = unlock,
                                      .trylock = trylock,
                                      .clocklock = clocklock,
                                      .destroy = destroy,
                                      .condition_init = condition_init,
                                      .wait = condition_wait,
                                      .signal = condition_signal,
                                      .broadcast = condition_broadcast};
