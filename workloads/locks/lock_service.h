/*
 * The workload `lock` as a service uses locks: requests arrive by the clock, critical sections
 * differ in length, and there are several locks.
 *
 * In a closed loop, a thread that waits stops asking, so a lock that starves it is charged with one
 * long wait. With `rate`, each thread has a stream of arrivals of its own, and a wait counts from
 * the arrival. Every request that queues up behind a long wait is then charged too.
 */
#ifndef SB_WORKLOADS_LOCK_SERVICE_H
#define SB_WORKLOADS_LOCK_SERVICE_H

#include "workloads/locks/lock_loop.h"

typedef struct sb_lock_service sb_lock_service;

extern const sb_param sb_param_lock_rate, sb_param_lock_lengths, sb_param_lock_count;

/* Whether any of those keys differs from its default. */
bool sb_lock_service_wanted(const sb_trial *trial);

/* Sets arena->service, also when it fails. Returns 0 or -errno. */
int sb_lock_service_create(sb_lock_arena *arena, const sb_trial *trial);
void sb_lock_service_destroy(sb_lock_arena *arena);

/* The contest's `contend`, without a `line_up`. */
void sb_lock_service_contend(sb_contender *self);

/* The critical sections that the locks' own counters have seen. */
uint64_t sb_lock_service_count(const sb_lock_service *service);

/* Reports `unserved`: the requests that had arrived when the window ended, but had no lock yet. */
void sb_lock_service_report(const sb_lock_service *service, sb_trial *trial);

#endif
