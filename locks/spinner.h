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

/* Asked now and then under a policy that does not park: whether the thread must sleep all the same,
 * since it keeps other work from running. NULL until the first pool puts in its own. */
extern bool (*_Atomic sb_spinner_must_park_hook)(void);

#endif
