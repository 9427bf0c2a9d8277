#include <stealbench/pool.h>

#include <sched.h>

enum { MAX_CPUS = 8192 }; /* the most that Linux can be built for */

unsigned sb_usable_cpus(void) {
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return 1;
    return (unsigned)CPU_COUNT_S(sizeof allowed, allowed);
}
