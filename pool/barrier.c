#include "pool/barrier.h"

#include "locks/sanitizers.h"

#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_bool has_failed;

static bool membarrier(int command) {
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

bool sb_process_barrier_enable(void) {
#if SB_UNDER_TSAN
    (void)membarrier;
    return false;
#else
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
#endif
}

void sb_process_barrier(void) {
    /* It can fail after all, for want of kernel memory or under a seccomp filter installed later.
     * Every CPU takes a timer interrupt or drains its store buffer long before this sleep ends. */
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        return;
    atomic_store_explicit(&has_failed, true, memory_order_relaxed);
    for (struct timespec rest = {.tv_nsec = 20000000}; nanosleep(&rest, &rest) != 0;) {
    }
}

bool sb_process_barrier_has_failed(void) {
    return atomic_load_explicit(&has_failed, memory_order_relaxed);
}
