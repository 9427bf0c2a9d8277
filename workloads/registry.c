#include "workloads/workload.h"

/* One line a workload, in the order of `stealbench list`. */
#define WORKLOADS(X) X(lock) X(sibling)

#define DECLARE(name) extern const sb_workload sb_workload_##name;
#define ADDRESS(name) &sb_workload_##name,

WORKLOADS(DECLARE)

const sb_workload *const sb_workloads[] = {WORKLOADS(ADDRESS) NULL};
