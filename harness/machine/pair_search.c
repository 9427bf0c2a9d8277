#include "harness/machine/pair_search.h"

#include "harness/machine/affinity.h"

#include <sched.h>
#include <stdatomic.h>
#include <stealbench/unstable.h>
#include <time.h>

enum { LOOKS = 3, WAIT_FOR_TWO_CORES_NS = 100000000 };

/* Longer than a host polls before it takes an idle CPU away. */
static const struct timespec nap = {.tv_nsec = 1000000};

/* A holder ends once this has changed. Nobody joins it, because on a busy machine a thread of its
 * priority may not run for seconds. Relaxed: the number publishes nothing. */
static atomic_uintptr_t current_hold;

static bool is_held; /* only for the thread that searches */

static void *hold_cpu(void *hold) {
    if (pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0}) == 0)
        while (atomic_load_explicit(&current_hold, memory_order_relaxed) == (uintptr_t)hold)
            sb_cpu_relax();
    return NULL;
}

/* A holder that cannot start only makes it likelier that the probe after the trials disagrees. */
static void hold_pair(const int cpus[2]) {
    is_held = true;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the thread's argument is a number
    void *hold = (void *)atomic_load_explicit(&current_hold, memory_order_relaxed);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        if (sb_thread_start_on(&thread, cpus[i], hold_cpu, hold))
            pthread_detach(thread);
    }
}

void sb_pair_release(void) {
    is_held = false;
    atomic_fetch_add_explicit(&current_hold, 1, memory_order_relaxed);
}

void sb_pair_let_move(void) {
    nanosleep(&nap, NULL);
}

sb_probe sb_pair_look(const sb_pair_search *search, const int cpus[2]) {
    sb_probe probe = sb_no_probe;
    for (int i = 0; i < LOOKS && probe.distance == SB_DISTANCE_UNKNOWN; i++)
        probe = search->probe(cpus);
    return probe;
}

bool sb_pair_is(sb_probe probe, bool siblings) {
    return siblings ? probe.distance == SB_DISTANCE_SIBLINGS
                    : sb_distance_is_two_cores(probe.distance);
}

/* The second probe counts, because the CPUs may move until they are held. */
static bool catch_pair(const sb_pair_search *search, const int cpus[2], bool siblings) {
    if (!is_held) {
        if (!sb_pair_is(search->probe(cpus), siblings))
            return false;
        hold_pair(cpus);
    }
    if (sb_pair_is(sb_pair_look(search, cpus), siblings))
        return true;
    sb_pair_release();
    return false;
}

/* While trials are alive, the harness keeps these signals blocked. */
static bool must_stop(const sb_pair_search *search) {
    sigset_t pending;
    sigpending(&pending);
    return *search->stop || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGHUP);
}

bool sb_pair_find(sb_pair_search *search, const int cpus[2], bool siblings) {
    int64_t deadline = sb_after(siblings ? search->left_ns : WAIT_FOR_TWO_CORES_NS);
    bool caught;
    while (!(caught = catch_pair(search, cpus, siblings)) && sb_now() < deadline &&
           !must_stop(search))
        sb_pair_let_move();
    int64_t left = deadline - sb_now();
    if (siblings) {
        search->promising = caught;
        search->left_ns = left > 0 ? left : 0;
    }
    return caught;
}
