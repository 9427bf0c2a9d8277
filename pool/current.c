/* Which worker the calling thread is, and which process this is. */
#include "pool/internal.h"

static _Thread_local sb_worker *this_worker __attribute__((tls_model("initial-exec")));

unsigned sb_process_generation = 1;

/* If a worker forked, it goes on in the child as an ordinary thread. */
static void orphan_all_pools(void) {
    sb_process_generation++;
    this_worker = NULL;
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, orphan_all_pools);
}

/* Out of line and opaque to the optimiser: a virtual thread may change carrier between two calls.
 */
__attribute__((noinline)) sb_worker *sb_worker_self(void) {
    __asm__ volatile("" ::: "memory");
    return this_worker;
}

void sb_worker_install(sb_worker *worker) {
    this_worker = worker;
}

sb_pool *sb_worker_pool(const sb_worker *worker) {
    return worker->pool;
}

unsigned sb_worker_index(const sb_worker *worker) {
    return worker->index;
}
