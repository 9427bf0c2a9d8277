/*
 * A peer that runs in the trial's own process. It is a module that only its own trials load,
 * because a runtime can act as it is loaded: libgomp may pin the main thread. Its threads last
 * until the trial's process ends.
 */
#ifndef SB_WORKLOADS_PEERS_MODULE_H
#define SB_WORKLOADS_PEERS_MODULE_H

#include "workloads/workload.h"

/* As in sb_problem. */
typedef struct {
    int64_t size;
    uint64_t work_steps;
    const void *data;
} sb_peer_job;

typedef struct {
    const char *workload;
    int64_t (*solve)(const sb_peer_job *job);
} sb_peer_kernel;

typedef struct {
    const char *(*version)(void);
    /* Returns once that many threads are in their places; false if the runtime gives fewer. */
    bool (*start)(sb_trial *trial, unsigned threads);
    /* Runs the kernel on those threads and no other. */
    int64_t (*invoke)(const sb_peer_kernel *kernel, const sb_peer_job *job);
    const sb_peer_kernel *kernels; /* ends with a NULL workload */
} sb_peer_library;

/* The one symbol that a module exports. */
#ifdef __cplusplus
extern "C" const sb_peer_library sb_peer_module;
#else
extern const sb_peer_library sb_peer_module __attribute__((visibility("default")));
#endif

#endif
