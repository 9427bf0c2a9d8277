#include "workloads/workload.h"

/* One line a workload, in the order of `stealbench list`. */
// clang-format off
#define WORKLOADS(X) \
    X(fib) \
    X(nqueens) \
    X(skynet) \
    X(flat) \
    X(chain) \
    X(steal) \
    X(uts) \
    X(sum) \
    X(sort) \
    X(passes) \
    X(regions) \
    X(bottleneck) \
    X(trickle) \
    X(blocking) \
    X(serve) \
    X(server) \
    X(starve) \
    X(pinning) \
    X(compensation) \
    X(spawn) \
    X(yield) \
    X(pingpong) \
    X(pipeline) \
    X(parked) \
    X(lock) \
    X(condition) \
    X(semaphore) \
    X(rwlock) \
    X(loop) \
    X(wait_step) \
    X(wakeup) \
    X(sibling) \
    X(command) \
    X(core_to_core) \
    X(atomics) \
    X(chase) \
    X(handover)
// clang-format on

#define DECLARE(name) extern const sb_workload sb_workload_##name;
#define ADDRESS(name) &sb_workload_##name,

WORKLOADS(DECLARE)

const sb_workload *sb_workloads[] = {WORKLOADS(ADDRESS) NULL, NULL};

void sb_workloads_add(const sb_workload *workload) {
    const sb_workload **slot = sb_workloads;
    while (*slot)
        slot++;
    *slot = workload;
}
