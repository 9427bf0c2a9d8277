/*
 * The interposer: a library that the loader preloads into an unmodified program, where it takes the
 * place of glibc's mutexes and conditions.
 *
 *   mode       What stands behind the program's calls, chosen once by the environment: glibc
 *              (passthrough), or one of our locks (mutex.c, condition.c). The profiler (profiler/)
 *              is a third mode, in a library of its own because it stands behind many more calls.
 *   foreign    Of a mutex: process-shared, robust or with a priority protocol. The kernel or other
 *              processes know glibc's layout of these, so they stay with glibc in every mode.
 *   wiped      Of memory: all zeros in the child of a fork. Everything that refers to other threads
 *              is kept there, so the child forgets them before any fork handler runs.
 *
 * A call may come from inside malloc, or before any constructor has run. So nothing here calls
 * malloc or takes a pthread mutex of its own, and the first call sets the library up.
 */
#ifndef SB_LOCKS_PRELOAD_PRELOAD_H
#define SB_LOCKS_PRELOAD_PRELOAD_H

#include "locks/preload/protocol.h"

#include <stealbench/plugin.h>

#include <pthread.h>

#define SB_EXPORT __attribute__((visibility("default")))
#define SB_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* What a mode implements. A wait on a condition without a deadline has a NULL `until`. */
typedef struct {
    int (*lock)(pthread_mutex_t *mutex);
    int (*unlock)(pthread_mutex_t *mutex);
    int (*trylock)(pthread_mutex_t *mutex);
    int (*clocklock)(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until);
    int (*destroy)(pthread_mutex_t *mutex);
    int (*condition_init)(pthread_cond_t *condition, const pthread_condattr_t *attributes);
    int (*wait)(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                const struct timespec *until);
    int (*signal)(pthread_cond_t *condition);
    int (*broadcast)(pthread_cond_t *condition);
} sb_preload_calls;

#pragma GCC visibility push(hidden)

extern sb_preload_calls sb_glibc;
extern const sb_preload_calls sb_replaced;

/* The mode. The first call gets it from sb_preload_start, which each library defines. */
const sb_preload_calls *sb_preload_mode(void);
const sb_preload_calls *sb_preload_start(void);

/* Fills sb_glibc by one of the two ways to find a function: the one that comes after ours in the
 * loader's search, or glibc's own. */
void sb_glibc_find(void *(*find)(const char *name));
void *sb_next_symbol(const char *name);
void *sb_glibc_symbol(const char *name);

/* From now on, whoever asks glibc for a function that we replace gets ours. */
void sb_glibc_redirect(void);

extern void *(*sb_next_dlopen)(const char *file, int flags);
extern void *(*sb_next_dlmopen)(long space, const char *file, int flags);

extern sb_wait_policy sb_preload_wait;
extern sb_tally *sb_preload_tally; /* NULL if nobody is counting */

/* The program or library that has this address. NULL for the heap and for stacks. */
const struct link_map *sb_module_at(const void *address);

/* Empty if it is not set. */
const char *sb_preload_variable(const char *name);

/* The file that the environment names, or NULL. */
sb_tally *sb_map_tally(size_t size);

typedef struct {
    pid_t pid, tid;
} sb_ids;

extern SB_THREAD_LOCAL sb_ids sb_own_ids;
extern _Atomic pid_t *sb_wiped_pid;
void sb_learn_ids(void);

/* gettid and getpid, with system calls only once in each thread and after a fork. */
static inline pid_t sb_thread_id(void) {
    if (sb_own_ids.pid != atomic_load_explicit(sb_wiped_pid, memory_order_relaxed))
        sb_learn_ids();
    return sb_own_ids.tid;
}

static inline pid_t sb_process_id(void) {
    sb_thread_id();
    return sb_own_ids.pid;
}

/* Ends the program with a message. */
_Noreturn void sb_preload_fail(const char *what, const char *detail);

/* Wiped memory, aligned to two cache lines. It is never unmapped. */
void *sb_preload_map(size_t size);

/* Fibonacci hashing: a number of that many bits. */
static inline size_t sb_hash_address(const void *address, unsigned bits) {
    return (uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* glibc's bits in a mutex's kind, which its static initialisers make part of the ABI. */
enum { SB_KIND_TYPE = 3, SB_KIND_FOREIGN = 0xf0 };

static inline bool sb_is_foreign(const pthread_mutex_t *mutex) {
    return mutex->__data.__kind & SB_KIND_FOREIGN;
}

static inline void sb_count_foreign(void) {
    if (sb_preload_tally)
        atomic_fetch_add_explicit(&sb_preload_tally->left_to_glibc, 1, memory_order_relaxed);
}

/* Where pthread_cond_init records an attribute: a bit in one of the condition's 32-bit words. */
typedef struct {
    unsigned word, bit;
} sb_condition_flag;

extern sb_condition_flag sb_shared_flag, sb_monotonic_flag;

/* Finds those flags and checks the bits of a mutex's kind, or ends the program with the reason. */
void sb_layout_learn(void);

static inline bool sb_condition_has(const pthread_cond_t *condition, sb_condition_flag flag) {
    return __atomic_load_n((const unsigned *)condition + flag.word, __ATOMIC_RELAXED) & flag.bit;
}

static inline bool sb_is_valid_clock(clockid_t clock) {
    return clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME;
}

static inline bool sb_is_valid_time(const struct timespec *time) {
    return time->tv_nsec >= 0 && time->tv_nsec < 1000000000;
}

/* The deadline, on the clock of sb_now, at which `clock` will show `until` unless it is set. */
int64_t sb_preload_deadline(clockid_t clock, const struct timespec *until);

/* Releases a mutex for a wait on a condition, and later acquires it. As in glibc, a recursive mutex
 * that is held twice stays held. Both return a pthread error. */
int sb_replaced_suspend(pthread_mutex_t *mutex);
int sb_replaced_resume(pthread_mutex_t *mutex);

void sb_conditions_start(void);
int sb_replaced_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                     const struct timespec *until);
int sb_replaced_signal(pthread_cond_t *condition);
int sb_replaced_broadcast(pthread_cond_t *condition);

#pragma GCC visibility pop

#endif
