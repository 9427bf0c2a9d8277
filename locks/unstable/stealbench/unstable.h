/*
 * The parts of the library's inside that the workloads and the harness may use.
 *
 * This header is not installed, the shared library does not export its functions, and it may change
 * at any time. Link the target sb_unstable to include it. It lives in locks/, the lowest layer, so
 * that the whole library can include it too and nothing is declared twice.
 */
#ifndef STEALBENCH_UNSTABLE_H
#define STEALBENCH_UNSTABLE_H

#include <stealbench/park.h>
#include <stealbench/wait.h>

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/*
 * A spinner is the part of a wait policy that comes before parking:
 *
 *     sb_spinner spinner = sb_spinner_start(policy, deadline);
 *     while (!condition())
 *         if (!sb_spinner_step(&spinner) && sb_park(deadline) != 0)
 *             break;
 */
typedef struct {
    sb_wait_policy policy;
    unsigned steps;
    int64_t deadline;
} sb_spinner;

static inline sb_spinner sb_spinner_start(sb_wait_policy policy, int64_t deadline) {
    return (sb_spinner){.policy = policy, .deadline = deadline};
}

/* Waits for one step. Returns false once the policy says to park, the deadline has passed or a
 * pool needs the worker's place, and on every call after that. */
bool sb_spinner_step(sb_spinner *spinner);

/* Whether a waiter with this policy goes to sleep of its own accord. */
static inline bool sb_wait_policy_parks(sb_wait_policy policy) {
    return policy == SB_WAIT_ADAPTIVE || policy == SB_WAIT_PARK;
}

/* Tells the CPU that the caller is in a spin loop. */
static inline void sb_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb" ::: "memory"); /* YIELD is a no-op on most Arm cores */
#endif
}

/* How many times the calling thread has gone to sleep in its parker. */
uint64_t sb_parker_parks(void);

/* Puts the calling OS thread to sleep if the 32 bits at `word` equal `expected`. It may return
 * spuriously, and leaves errno alone. It is never inlined, because a virtual thread may move to
 * another OS thread between two calls, which changes the address of errno. */
__attribute__((noinline, unused)) static void sb_futex_wait(void *word, uint32_t expected,
                                                            int64_t deadline) {
    struct timespec until = {deadline / 1000000000, deadline % 1000000000};
    int saved = errno;
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
            deadline == SB_FOREVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
    errno = saved;
}

/* Wakes up to `sleepers` threads. The kernel uses only the address, so the word may have been
 * freed already. */
static inline void sb_futex_wake(void *word, int sleepers) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, sleepers, NULL, NULL, 0);
}

/* Returns the tightest CPU quota of a process's cgroup and its ancestors, in CPUs, or 0 if there is
 * none. The files are its /proc/PID/cgroup and /proc/PID/mountinfo, of either cgroup version.
 * `source` gets the folder of the cgroup that sets the quota. It is defined in pool/system/cpus.c.
 */
double sb_cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file,
                           char source[PATH_MAX]);

#endif
