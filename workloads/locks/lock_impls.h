/* The locks that workload `lock` measures. */
#ifndef SB_WORKLOADS_LOCK_IMPLS_H
#define SB_WORKLOADS_LOCK_IMPLS_H

#include "workloads/locks/lock_loop.h"

/* Our locks, and then the peers'. */
extern const sb_param sb_param_lock_impl;

/* The lock that `impl` names. NULL for a peer that is a program, or is absent. */
const sb_lock_impl *sb_lock_impl_of(const sb_trial *trial);

#endif
