/* The library's own part of the wait policies. The spinner itself is in <stealbench/unstable.h>. */
#ifndef SB_LOCKS_SPINNER_H
#define SB_LOCKS_SPINNER_H

#include <stealbench/unstable.h>

/* About what a futex wake-up takes, so that spinning first at most doubles a wait's cost. */
#define SB_ADAPTIVE_SPIN_NS 30000

static inline int64_t sb_earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline bool sb_wait_policy_valid(sb_wait_policy policy) {
    return (unsigned)policy <= SB_WAIT_PARK;
}

#endif
