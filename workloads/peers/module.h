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

typedef enum { SB_SCHEDULE_DEFAULT, SB_SCHEDULE_STATIC, SB_SCHEDULE_DYNAMIC } sb_peer_schedule;

/* With SB_SCHEDULE_DYNAMIC, a loop is cut into so many pieces a thread. */
enum { SB_DYNAMIC_PIECES = 16 };

/* A loop of `regions`. Every runtime calls the same compiled body, for ranges of indexes. */
typedef struct {
    size_t count;
    int (*body)(void *context, size_t begin, size_t end);
    void *context;
    sb_peer_schedule schedule;
} sb_peer_loop;

/* One step of quicksort. Returns how many keys it put into the lower part, or 0 if it sorted all.
 */
typedef size_t sb_peer_partition(uint32_t *keys, size_t count);

/* How a program's own thread uses a runtime. It works too, and is one of `threads`. */
typedef struct {
    void (*start)(unsigned threads);
    void (*loop)(const sb_peer_loop *loop);
    void (*quicksort)(sb_peer_partition *partition, uint32_t *keys, size_t count);
} sb_peer_regions;

typedef struct {
    const char *(*version)(void);
    /* Returns once that many threads are in their places; false if the runtime gives fewer. */
    bool (*start)(sb_trial *trial, unsigned threads);
    /* Runs the kernel on those threads and no other. */
    int64_t (*invoke)(const sb_peer_kernel *kernel, const sb_peer_job *job);
    const sb_peer_kernel *kernels; /* ends with a NULL workload */
    sb_peer_regions regions;
} sb_peer_library;

/* The one symbol that a module exports. */
#ifdef __cplusplus
extern "C" const sb_peer_library sb_peer_module;
#else
extern const sb_peer_library sb_peer_module __attribute__((visibility("default")));
#endif

#endif
