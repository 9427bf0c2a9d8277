/* The locks that workload `lock` measures. */
#ifndef SB_WORKLOADS_LOCK_IMPLS_H
#define SB_WORKLOADS_LOCK_IMPLS_H

#include "workloads/locks/lock_loop.h"
#include "workloads/peers/process.h"

#include <stealbench/wait.h>

typedef struct sb_lock_impl {
    /* With either of these two, the rest is empty. */
    const char *absent;             /* why this build lacks it */
    const sb_peer_program *program; /* the child process that has it */

    /* Our locks follow the key `wait`. A peer has its own way, which busy_waits describes. */
    bool foreign, busy_waits;
    const char *version;                          /* optional, for the row's note */
    int (*init)(void *lock, sb_wait_policy wait); /* 0 or -errno */
    void (*destroy)(void *lock);                  /* optional, as are the next two */
    int (*init_local)(void *local);
    void (*destroy_local)(void *local);
    sb_lock_call *acquire, *release;
    void (*contend)(sb_contender *self);
} sb_lock_impl;

/* In peers/locks.c. */
extern const sb_lock_impl sb_peer_pthread, sb_peer_pthread_adaptive, sb_peer_ck_clh, sb_peer_ck_mcs,
    sb_peer_nsync;

/* The value of `impl` is an index into sb_lock_impls. */
extern const sb_param sb_param_lock_impl;
extern const sb_lock_impl *const sb_lock_impls[];

#endif
