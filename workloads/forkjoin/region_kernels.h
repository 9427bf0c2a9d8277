/* The work of `regions`. One region is one parallel loop, or one sort. */
#ifndef SB_WORKLOADS_REGION_KERNELS_H
#define SB_WORKLOADS_REGION_KERNELS_H

#include "workloads/peers/module.h"

typedef struct {
    /* Makes the data, which lasts as long as the trial's process. */
    void (*open)(const sb_trial *trial);
    void (*run)(const sb_peer_regions *runtime, sb_peer_schedule schedule);
    bool (*is_right)(void); /* after at least one run */
} sb_region_kernel;

extern const sb_region_kernel sb_uniform_kernel, sb_pagerank_kernel, sb_quicksort_kernel;

#endif
