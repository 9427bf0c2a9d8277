/*
 * The functions of mutexes and conditions that the program calls, which lead to the mode.
 *
 * The symbols have no version, so a reference to any version of glibc's binds to them. That is why
 * pthread_cond_init and pthread_cond_destroy are here too: their oldest version has another layout.
 * C11's functions are here because glibc's do not go through the pthread symbols.
 */
#include "locks/preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <threads.h>

#if defined(__x86_64__)
#define CONDITION_VERSION "GLIBC_2.3.2"
#else
#define CONDITION_VERSION "GLIBC_2.17"
#endif

static const sb_preload_calls *mode;
static int (*glibc_wait)(pthread_cond_t *, pthread_mutex_t *);
static int (*glibc_clockwait)(pthread_cond_t *, pthread_mutex_t *, clockid_t,
                              const struct timespec *);
static int (*glibc_condition_destroy)(pthread_cond_t *);

static int wait_in_glibc(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                         const struct timespec *until) {
    return until ? glibc_clockwait(condition, mutex, clock, until) : glibc_wait(condition, mutex);
}

/* Before glibc 2.36, dlsym gives the oldest version of a condition's functions. */
void *sb_next_symbol(const char *name) {
    bool has_two_layouts = strstr(name, "_cond_") && !strstr(name, "clockwait");
    return has_two_layouts ? dlvsym(RTLD_NEXT, name, CONDITION_VERSION) : dlsym(RTLD_NEXT, name);
}

void sb_glibc_find(void *(*find)(const char *name)) {
    glibc_wait = find("pthread_cond_wait");
    glibc_clockwait = find("pthread_cond_clockwait");
    glibc_condition_destroy = find("pthread_cond_destroy");
    sb_glibc = (sb_preload_calls){.lock = find("pthread_mutex_lock"),
                                  .unlock = find("pthread_mutex_unlock"),
                                  .trylock = find("pthread_mutex_trylock"),
                                  .clocklock = find("pthread_mutex_clocklock"),
                                  .destroy = find("pthread_mutex_destroy"),
                                  .condition_init = find("pthread_cond_init"),
                                  .wait = wait_in_glibc,
                                  .signal = find("pthread_cond_signal"),
                                  .broadcast = find("pthread_cond_broadcast")};
}

static void choose_mode(void) {
    int saved = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    sb_wiped_pid = sb_preload_map(sizeof *sb_wiped_pid);
    const sb_preload_calls *chosen = sb_preload_start();
    /* Release pairs with the acquire in sb_preload_mode. */
    __atomic_store_n(&mode, chosen, __ATOMIC_RELEASE);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
}

const sb_preload_calls *sb_preload_mode(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (__builtin_expect(!__atomic_load_n(&mode, __ATOMIC_ACQUIRE), false))
        pthread_once(&once, choose_mode);
    return mode;
}

/*
 * A lock and an unlock each cost one jump through these pointers. They lead to the functions below
 * until the program has been seen to take a mutex that is not foreign.
 */
typedef int mutex_call(pthread_mutex_t *mutex);
static mutex_call first_lock, first_unlock;
static mutex_call *lock_call = first_lock, *unlock_call = first_unlock;

/* The mode, for a call that acquires `mutex`. Release pairs with the acquires in lock and unlock.
 */
static const sb_preload_calls *acquiring(const pthread_mutex_t *mutex) {
    const sb_preload_calls *chosen = sb_preload_mode();
    if (__atomic_load_n(&lock_call, __ATOMIC_RELAXED) != first_lock)
        return chosen;
    if (sb_is_foreign(mutex)) {
        if (chosen == &sb_glibc) /* the other modes count for themselves */
            sb_count_foreign();
        return chosen;
    }
    if (sb_preload_tally)
        sb_preload_tally->took_a_lock = true;
    __atomic_store_n(&unlock_call, chosen->unlock, __ATOMIC_RELEASE);
    __atomic_store_n(&lock_call, chosen->lock, __ATOMIC_RELEASE);
    return chosen;
}

static int first_lock(pthread_mutex_t *mutex) {
    return acquiring(mutex)->lock(mutex);
}

static int first_unlock(pthread_mutex_t *mutex) {
    return sb_preload_mode()->unlock(mutex);
}

static inline int lock(pthread_mutex_t *mutex) {
    return __atomic_load_n(&lock_call, __ATOMIC_ACQUIRE)(mutex);
}

static inline int unlock(pthread_mutex_t *mutex) {
    return __atomic_load_n(&unlock_call, __ATOMIC_ACQUIRE)(mutex);
}

SB_EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return lock(mutex);
}

SB_EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return unlock(mutex);
}

SB_EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return acquiring(mutex)->trylock(mutex);
}

SB_EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *until) {
    return acquiring(mutex)->clocklock(mutex, CLOCK_REALTIME, until);
}

SB_EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                      const struct timespec *until) {
    return acquiring(mutex)->clocklock(mutex, clock, until);
}

SB_EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex) {
    return sb_preload_mode()->destroy(mutex);
}

/* Programs that were linked against an older glibc may use these names. */
SB_EXPORT mutex_call __pthread_mutex_lock, __pthread_mutex_unlock, __pthread_mutex_trylock;

int __pthread_mutex_lock(pthread_mutex_t *mutex) {
    return lock(mutex);
}

int __pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return unlock(mutex);
}

int __pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return acquiring(mutex)->trylock(mutex);
}

SB_EXPORT int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    return sb_preload_mode()->condition_init(condition, attributes);
}

SB_EXPORT int pthread_cond_destroy(pthread_cond_t *condition) {
    sb_preload_mode();
    return glibc_condition_destroy(condition);
}

SB_EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    return sb_preload_mode()->wait(condition, mutex, CLOCK_MONOTONIC, NULL);
}

SB_EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                     const struct timespec *until) {
    const sb_preload_calls *chosen = sb_preload_mode();
    bool is_monotonic = sb_condition_has(condition, sb_monotonic_flag);
    return chosen->wait(condition, mutex, is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, until);
}

SB_EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                     clockid_t clock, const struct timespec *until) {
    return sb_preload_mode()->wait(condition, mutex, clock, until);
}

SB_EXPORT int pthread_cond_signal(pthread_cond_t *condition) {
    return sb_preload_mode()->signal(condition);
}

SB_EXPORT int pthread_cond_broadcast(pthread_cond_t *condition) {
    return sb_preload_mode()->broadcast(condition);
}

static int c11_result(int error) {
    switch (error) {
    case 0:
        return thrd_success;
    case EBUSY:
        return thrd_busy;
    case ETIMEDOUT:
        return thrd_timedout;
    default:
        return thrd_error;
    }
}

SB_EXPORT int mtx_lock(mtx_t *mutex) {
    return c11_result(lock((pthread_mutex_t *)mutex));
}

SB_EXPORT int mtx_unlock(mtx_t *mutex) {
    return c11_result(unlock((pthread_mutex_t *)mutex));
}

SB_EXPORT int mtx_trylock(mtx_t *mutex) {
    return c11_result(pthread_mutex_trylock((pthread_mutex_t *)mutex));
}

SB_EXPORT int mtx_timedlock(mtx_t *restrict mutex, const struct timespec *restrict until) {
    return c11_result(pthread_mutex_timedlock((pthread_mutex_t *)mutex, until));
}

SB_EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return c11_result(sb_preload_mode()->wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
                                              CLOCK_REALTIME, NULL));
}

SB_EXPORT int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                            const struct timespec *restrict until) {
    return c11_result(sb_preload_mode()->wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
                                              CLOCK_REALTIME, until));
}

SB_EXPORT int cnd_signal(cnd_t *condition) {
    return c11_result(sb_preload_mode()->signal((pthread_cond_t *)condition));
}

SB_EXPORT int cnd_broadcast(cnd_t *condition) {
    return c11_result(sb_preload_mode()->broadcast((pthread_cond_t *)condition));
}
