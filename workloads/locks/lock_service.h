/*
 * The workload `lock` as a service uses locks: requests arrive by the clock, critical sections
 * differ in length, and there are several locks.
 *
 * In a closed loop, a thread that waits stops asking, so a lock that starves it is charged with one
 * long wait. With `rate`, each thread has a stream of arrivals of its own, and a wait counts from
 * the arrival. Every request that queues up behind a long wait is then charged too.
 * The Java and Rust peers repeat that loop, with the same arrivals.
 */
#ifndef SB_WORKLOADS_LOCK_SERVICE_H
#define SB_WORKLOADS_LOCK_SERVICE_H

#include "workloads/locks/lock_arena.h"

extern const sb_param sb_param_lock_rate, sb_param_lock_lengths, sb_param_lock_count;

/* Whether any of those keys differs from its default. */
bool sb_lock_service_wanted(const sb_trial *trial);

/* The mean time between the arrivals of one thread; 0 without `rate`. */
double sb_lock_service_gap_ns(const sb_trial *trial);

/* The contest's `contend`, without a `line_up`. It adds to the arena's `unserved` the requests that
 * had arrived when the window ended, but had no lock yet. */
void sb_lock_service_contend(sb_contender *self);

#endif
