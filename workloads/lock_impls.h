/* The locks that workload `lock` measures, behind one interface so that each pays the same. */
#ifndef SB_WORKLOADS_LOCK_IMPLS_H
#define SB_WORKLOADS_LOCK_IMPLS_H

#include "workloads/workload.h"

#include <stealbench/wait.h>

/* The zeroed room that a lock gets, and each thread for its own queue node or the like. */
enum { SB_LOCK_ROOM = 256 };

typedef struct {
    /* Our locks follow the key `wait`. A peer has its own way, which busy_waits describes. */
    bool foreign, busy_waits;
    int (*init)(void *lock, sb_wait_policy wait); /* 0 or -errno */
    void (*destroy)(void *lock);
    int (*init_local)(void *local); /* optional, as is destroy_local */
    void (*destroy_local)(void *local);
    void (*acquire)(void *lock, void *local);
    void (*release)(void *lock, void *local);
} sb_lock_impl;

/* The value of `impl` is an index into sb_lock_impls. */
extern const sb_param sb_param_lock_impl;
extern const sb_lock_impl *const sb_lock_impls[];

#endif
