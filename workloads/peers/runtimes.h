/* The peers of the fork/join workloads. */
#ifndef SB_WORKLOADS_PEERS_RUNTIMES_H
#define SB_WORKLOADS_PEERS_RUNTIMES_H

#include "workloads/forkjoin/forkjoin.h"

extern const sb_runtime sb_runtime_tbb, sb_runtime_openmp, sb_runtime_java, sb_runtime_rayon;

#endif
