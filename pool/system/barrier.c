#include "pool/system/barrier.h"

#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "locks/word_lock.h"

#include <stealbench/pool.h>

#include <linux/membarrier.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CPUS_PER_WEIGHT = 4 };

#ifdef SB_TESTING
enum { MOST_WEIGHT = 1 }; /* the tests need deques that change mode often, on any machine */
#else
enum { MOST_WEIGHT = 64 };
#endif

static atomic_bool has_failed;
static atomic_uint weight;
static uint32_t barrier_lock; /* held during a barrier, as the kernel runs one at a time anyway */
static _Atomic uint64_t begun;

static void forget_in_child(void) {
    barrier_lock = 0;
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static bool membarrier(int command) {
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

bool sb_process_barrier_enable(void) {
    if (!atomic_load_explicit(&weight, memory_order_relaxed)) {
        unsigned wanted = (sb_usable_cpus() + CPUS_PER_WEIGHT - 1) / CPUS_PER_WEIGHT;
        atomic_store_explicit(&weight, wanted < MOST_WEIGHT ? wanted : MOST_WEIGHT,
                              memory_order_relaxed);
    }
#if SB_UNDER_TSAN
    (void)membarrier;
    return false;
#else
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
#endif
}

static void run_barrier(void) {
    /* It can fail after all, for want of kernel memory or under a seccomp filter installed later.
     * Every CPU takes a timer interrupt or drains its store buffer long before this sleep ends. */
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        return;
    atomic_store_explicit(&has_failed, true, memory_order_relaxed);
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state); /* the caller holds the lock */
    for (struct timespec rest = {.tv_nsec = 20000000}; nanosleep(&rest, &rest) != 0;) {
    }
    pthread_setcancelstate(state, NULL);
}

/* Any barrier will do that begins after the caller has come. One that is counted has also ended
 * once we have the lock, so all who wait for the lock during one barrier share the next. */
void sb_process_barrier(void) {
    uint64_t begun_before = atomic_fetch_add(&begun, 0); /* also orders the caller's stores */
    SB_RACE_POINT("barrier.arrived");
    sb_word_lock(&barrier_lock);
    if (atomic_load(&begun) == begun_before) {
        atomic_fetch_add(&begun, 1);
        run_barrier();
    }
    sb_word_unlock(&barrier_lock);
}

uint64_t sb_process_barrier_count(void) {
    return atomic_load_explicit(&begun, memory_order_relaxed);
}

unsigned sb_process_barrier_weight(void) {
    return atomic_load_explicit(&weight, memory_order_relaxed);
}

bool sb_process_barrier_has_failed(void) {
    return atomic_load_explicit(&has_failed, memory_order_relaxed);
}
