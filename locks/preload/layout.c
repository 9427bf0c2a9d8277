/*
 * What the interposer must read in glibc's objects. glibc promises little of
 * it, and has moved a condition's flags within one release of a distribution. So it is learnt or
 * checked at start-up, on objects that the running glibc has set up.
 */
#include "locks/preload/preload.h"

#include <string.h>

sb_condition_flag sb_shared_flag, sb_monotonic_flag;

static void require(bool holds, const char *object) {
    if (!holds)
        sb_preload_fail("the interposer does not know how this C library lays out a ", object);
}

/* A condition without attributes is all zeros, so the attribute is the one bit that is set. */
static sb_condition_flag find_flag(int sharing, clockid_t clock) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, sharing);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    sb_glibc.condition_init(&condition, &attributes);
    unsigned words[sizeof condition / sizeof(unsigned)];
    memcpy(words, &condition, sizeof words);
    sb_condition_flag flag = {0};
    int bits = 0;
    for (unsigned i = 0; i < sizeof words / sizeof *words; i++) {
        bits += __builtin_popcount(words[i]);
        if (words[i])
            flag = (sb_condition_flag){i, words[i]};
    }
    require(bits == 1, "condition");
    return flag;
}

/* Sets up a mutex with one attribute. The profiler's own pthread_mutex_init must not run yet. */
static void init_with(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    __typeof__(&pthread_mutex_init) init = sb_next_symbol("pthread_mutex_init");
    require(init(mutex, &attributes) == 0, "mutex");
}

static void check_foreign(int (*set)(pthread_mutexattr_t *, int), int value) {
    pthread_mutex_t mutex;
    init_with(&mutex, set, value);
    require(sb_is_foreign(&mutex), "mutex");
}

/* All but its kind is zero while it is free, and glibc never uses the two pointers. */
static void check_type(int type) {
    pthread_mutex_t mutex;
    init_with(&mutex, pthread_mutexattr_settype, type);
    require(!sb_is_foreign(&mutex) && (mutex.__data.__kind & SB_KIND_TYPE) == type, "mutex");
    sb_glibc.trylock(&mutex);
    require(!mutex.__data.__list.__prev && !mutex.__data.__list.__next, "mutex");
    sb_glibc.unlock(&mutex);
    mutex.__data.__kind = 0;
    require(memcmp(mutex.__size, (char[sizeof mutex]){0}, sizeof mutex) == 0, "mutex");
}

void sb_layout_learn(void) {
    sb_shared_flag = find_flag(PTHREAD_PROCESS_SHARED, CLOCK_REALTIME);
    sb_monotonic_flag = find_flag(PTHREAD_PROCESS_PRIVATE, CLOCK_MONOTONIC);
    for (int type = PTHREAD_MUTEX_NORMAL; type <= PTHREAD_MUTEX_ADAPTIVE_NP; type++)
        check_type(type);
    check_foreign(pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    check_foreign(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    check_foreign(pthread_mutexattr_setprotocol, PTHREAD_PRIO_PROTECT);
}
