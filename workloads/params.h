/* Keys that several workloads share. */
#ifndef SB_WORKLOADS_PARAMS_H
#define SB_WORKLOADS_PARAMS_H

#include "workloads/workload.h"

/* The value of `wait` is an sb_wait_policy. */
extern const sb_param sb_param_wait, sb_param_duration;

#endif
