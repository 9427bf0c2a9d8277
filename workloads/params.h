/* Keys that several workloads share. */
#ifndef SB_WORKLOADS_PARAMS_H
#define SB_WORKLOADS_PARAMS_H

#include "workloads/workload.h"

/* The value of `wait` is an sb_wait_policy. */
extern const sb_param sb_param_wait, sb_param_duration;

/* For a workload's `ignores`: SB_KEY_IS(key, "order", "scan") tells whether it is one of those. */
#define SB_KEY_IS(key, ...) sb_key_is_among(key, (const char *const[]){__VA_ARGS__, NULL})
bool sb_key_is_among(const char *key, const char *const *names);

#endif
