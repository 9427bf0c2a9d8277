/*
 * The functions that the program calls, and the choice of the mode behind them.
 *
 * The symbols have no version, so a reference to any version of glibc's binds to them. That is why
 * pthread_cond_init and pthread_cond_destroy are here too: their oldest version has another layout.
 * C11's functions are here because glibc's do not go through the pthread symbols.
 */
#include "locks/preload/monitor.h"
#include "locks/preload/plugin_file.h"
#include "locks/preload/preload.h"
#include "locks/preload/profile.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <threads.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

#if defined(__x86_64__)
#define CONDITION_VERSION "GLIBC_2.3.2"
#else
#define CONDITION_VERSION "GLIBC_2.17"
#endif

extern void *__libc_stack_end;

static const sb_preload_calls *mode;
static int (*glibc_wait)(pthread_cond_t *, pthread_mutex_t *);
static int (*glibc_clockwait)(pthread_cond_t *, pthread_mutex_t *, clockid_t,
                              const struct timespec *);
int (*sb_glibc_condition_init)(pthread_cond_t *, const pthread_condattr_t *);
static int (*glibc_condition_destroy)(pthread_cond_t *);

/* Until libc's constructor has run, `environ` is NULL. The kernel left the variables on the stack,
 * after argc and the arguments. */
static const char *variable(const char *name) {
    char **stack = __libc_stack_end;
    size_t length = strlen(name);
    for (char **each = environ ? environ : stack + (uintptr_t)stack[0] + 2; *each; each++)
        if (strncmp(*each, name, length) == 0 && (*each)[length] == '=')
            return *each + length + 1;
    return "";
}

static int wait_in_glibc(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                         const struct timespec *until) {
    return until ? glibc_clockwait(condition, mutex, clock, until) : glibc_wait(condition, mutex);
}

static void find_glibc(void) {
    glibc_wait = dlvsym(RTLD_NEXT, "pthread_cond_wait", CONDITION_VERSION);
    glibc_clockwait = dlsym(RTLD_NEXT, "pthread_cond_clockwait");
    sb_glibc_condition_init = dlvsym(RTLD_NEXT, "pthread_cond_init", CONDITION_VERSION);
    glibc_condition_destroy = dlvsym(RTLD_NEXT, "pthread_cond_destroy", CONDITION_VERSION);
    sb_glibc = (sb_preload_calls){
        .lock = dlsym(RTLD_NEXT, "pthread_mutex_lock"),
        .unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock"),
        .trylock = dlsym(RTLD_NEXT, "pthread_mutex_trylock"),
        .clocklock = dlsym(RTLD_NEXT, "pthread_mutex_clocklock"),
        .destroy = dlsym(RTLD_NEXT, "pthread_mutex_destroy"),
        .wait = wait_in_glibc,
        .signal = dlvsym(RTLD_NEXT, "pthread_cond_signal", CONDITION_VERSION),
        .broadcast = dlvsym(RTLD_NEXT, "pthread_cond_broadcast", CONDITION_VERSION)};
}

/* A process may outlive the stealbench that started it, and the path may then name nothing, or
 * another file. Such a process counts nothing. */
static sb_tally *map_tally(const char *path, size_t size) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size < size)
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    sb_tally *tally = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (tally == MAP_FAILED)
        return NULL;
    if (tally->magic != SB_TALLY_MAGIC) {
        munmap(tally, size);
        return NULL;
    }
    tally->was_loaded = true;
    return tally;
}

static sb_wait_policy wait_policy(const char *name) {
    static const char *const names[] = {[SB_WAIT_ADAPTIVE] = "adaptive",
                                        [SB_WAIT_SPIN] = "spin",
                                        [SB_WAIT_PAUSE] = "pause",
                                        [SB_WAIT_YIELD] = "yield",
                                        [SB_WAIT_PARK] = "park"};
    for (sb_wait_policy policy = SB_WAIT_ADAPTIVE; policy <= SB_WAIT_PARK; policy++)
        if (!*name || strcmp(name, names[policy]) == 0)
            return policy;
    sb_preload_fail("unknown " SB_PRELOAD_WAIT ": ", name);
}

static void choose_mode(void) {
    int saved = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    find_glibc();
    sb_layout_learn();
    const char *lock = variable(SB_PRELOAD_LOCK);
    bool profiles = strcmp(lock, SB_PRELOAD_PROFILE) == 0;
    sb_preload_tally = map_tally(variable(SB_PRELOAD_TALLY),
                                 profiles ? sizeof(sb_profile_file) : sizeof(sb_tally));
    sb_preload_wait = wait_policy(variable(SB_PRELOAD_WAIT));
    const sb_preload_calls *chosen = &sb_replaced;
    if (profiles && sb_preload_tally) {
        sb_profile_start();
        chosen = &sb_profiled;
    } else if (profiles || strcmp(lock, "passthrough") == 0) {
        chosen = &sb_glibc;
    } else {
        sb_monitors_start(*lock ? lock : "mutex");
        sb_conditions_start();
    }
    /* Release pairs with the acquire in calls. */
    __atomic_store_n(&mode, chosen, __ATOMIC_RELEASE);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
}

static const sb_preload_calls *calls(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (__builtin_expect(!__atomic_load_n(&mode, __ATOMIC_ACQUIRE), false))
        pthread_once(&once, choose_mode);
    return mode;
}

/* The plug-in is loaded here and not by the first call, because dlopen needs malloc. */
__attribute__((constructor)) static void start(void) {
    calls();
    if (strcmp(variable(SB_PRELOAD_LOCK), "plugin") != 0)
        return;
    const char *path = variable(SB_PRELOAD_PLUGIN);
    char complaint[PATH_MAX + 256];
    const sb_plugin *plugin = sb_plugin_open(path, complaint, sizeof complaint);
    if (!plugin)
        sb_preload_fail(complaint, "");
    if (!plugin->lock)
        sb_preload_fail("this plug-in has no lock: ", path);
    sb_monitors_use_plugin(plugin->lock);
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
    const sb_preload_calls *chosen = calls();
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
    return calls()->unlock(mutex);
}

static inline int lock(pthread_mutex_t *mutex) {
    return __atomic_load_n(&lock_call, __ATOMIC_ACQUIRE)(mutex);
}

static inline int unlock(pthread_mutex_t *mutex) {
    return __atomic_load_n(&unlock_call, __ATOMIC_ACQUIRE)(mutex);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return lock(mutex);
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return unlock(mutex);
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return acquiring(mutex)->trylock(mutex);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *until) {
    return acquiring(mutex)->clocklock(mutex, CLOCK_REALTIME, until);
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                   const struct timespec *until) {
    return acquiring(mutex)->clocklock(mutex, clock, until);
}

EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex) {
    return calls()->destroy(mutex);
}

/* Programs that were linked against an older glibc may use these names. */
EXPORT mutex_call __pthread_mutex_lock, __pthread_mutex_unlock, __pthread_mutex_trylock;

int __pthread_mutex_lock(pthread_mutex_t *mutex) {
    return lock(mutex);
}

int __pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return unlock(mutex);
}

int __pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return acquiring(mutex)->trylock(mutex);
}

EXPORT int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    calls();
    return sb_glibc_condition_init(condition, attributes);
}

EXPORT int pthread_cond_destroy(pthread_cond_t *condition) {
    calls();
    return glibc_condition_destroy(condition);
}

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    return calls()->wait(condition, mutex, CLOCK_MONOTONIC, NULL);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *until) {
    const sb_preload_calls *chosen = calls();
    bool is_monotonic = sb_condition_has(condition, sb_monotonic_flag);
    return chosen->wait(condition, mutex, is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, until);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  clockid_t clock, const struct timespec *until) {
    return calls()->wait(condition, mutex, clock, until);
}

EXPORT int pthread_cond_signal(pthread_cond_t *condition) {
    return calls()->signal(condition);
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *condition) {
    return calls()->broadcast(condition);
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

EXPORT int mtx_lock(mtx_t *mutex) {
    return c11_result(lock((pthread_mutex_t *)mutex));
}

EXPORT int mtx_unlock(mtx_t *mutex) {
    return c11_result(unlock((pthread_mutex_t *)mutex));
}

EXPORT int mtx_trylock(mtx_t *mutex) {
    return c11_result(pthread_mutex_trylock((pthread_mutex_t *)mutex));
}

EXPORT int mtx_timedlock(mtx_t *restrict mutex, const struct timespec *restrict until) {
    return c11_result(pthread_mutex_timedlock((pthread_mutex_t *)mutex, until));
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return c11_result(
        calls()->wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, CLOCK_REALTIME, NULL));
}

EXPORT int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                         const struct timespec *restrict until) {
    return c11_result(calls()->wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
                                    CLOCK_REALTIME, until));
}

EXPORT int cnd_signal(cnd_t *condition) {
    return c11_result(calls()->signal((pthread_cond_t *)condition));
}

EXPORT int cnd_broadcast(cnd_t *condition) {
    return c11_result(calls()->broadcast((pthread_cond_t *)condition));
}
