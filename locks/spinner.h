/*
 * The spinning half of a wait policy:
 *
 *     sb_spinner spinner = sb_spinner_start(policy, deadline);
 *     while (!condition())
 *         if (!sb_spinner_step(&spinner) && sb_park(deadline) != 0)
 *             break;
 */
#ifndef SB_LOCKS_SPINNER_H
#define SB_LOCKS_SPINNER_H

#include <stealbench/wait.h>

/* About what a futex wake-up takes, so that spinning first at most doubles a wait's cost. */
#define SB_ADAPTIVE_SPIN_NS 30000

typedef struct {
    sb_wait_policy policy;
    unsigned steps;
    int64_t deadline;
} sb_spinner;

static inline void sb_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb" ::: "memory"); /* YIELD is a no-op on most Arm cores */
#endif
}

static inline bool sb_wait_policy_valid(sb_wait_policy policy) {
    return (unsigned)policy <= SB_WAIT_PARK;
}

static inline bool sb_wait_policy_parks(sb_wait_policy policy) {
    return policy == SB_WAIT_ADAPTIVE || policy == SB_WAIT_PARK;
}

static inline sb_spinner sb_spinner_start(sb_wait_policy policy, int64_t deadline) {
    return (sb_spinner){.policy = policy, .deadline = deadline};
}

/* Waits for one step. False, from then on, once the policy says to park or the deadline passed. */
bool sb_spinner_step(sb_spinner *spinner);

#endif
