/* A scheduler, and threads with known habits, that the virtual threads' tests share. */
#ifndef SB_TESTS_VTHREAD_FIXTURES_H
#define SB_TESTS_VTHREAD_FIXTURES_H

#include "locks/sanitizers.h"
#include "tests/pool/fixtures.h"

#include <stealbench/vthread.h>

#include <stdio.h>
#include <unistd.h>

#define SECONDS (1000 * MILLISECONDS)

/* ThreadSanitizer takes most of a megabyte, and a millisecond, for each thread that has started. */
#define SCALED(count) (SB_UNDER_TSAN ? (count) / 20 : (count))

#ifdef SB_EMULATED
#define IS_EMULATED true
#else
#define IS_EMULATED false
#endif

/* Whether the process's memory, mappings and faults are the program's own doing. */
#define IS_NATIVE (!IS_EMULATED && !SB_UNDER_ASAN && !SB_UNDER_TSAN)

/* An assertion for any thread. */
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void check(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        abort();
    }
}

#define AWAIT TEST_AWAIT

static sb_scheduler_policy policy;
static sb_scheduler *scheduler;

static inline int choose_guarded(void **unused __attribute__((unused))) {
    policy = SB_POLICY_GUARDED;
    return 0;
}

static inline int choose_jdk(void **unused __attribute__((unused))) {
    policy = SB_POLICY_JDK;
    return 0;
}

static inline bool is_guarded(void) {
    return policy == SB_POLICY_GUARDED;
}

#define START(...) start_scheduler((sb_scheduler_options){__VA_ARGS__})

static inline void start_scheduler(sb_scheduler_options options) {
    options.policy = policy;
    CHECK(sb_scheduler_create(&scheduler, &options) == 0);
}

static inline void stop_scheduler(void) {
    CHECK(sb_scheduler_destroy(scheduler) == 0);
    scheduler = NULL;
}

static inline sb_scheduler_stats stats(void) {
    sb_scheduler_stats now;
    sb_scheduler_get_stats(scheduler, &now);
    return now;
}

/* Whatever a test did, the counts come back to nothing. */
static inline int end_test(void **unused __attribute__((unused))) {
    if (scheduler) {
        sb_scheduler_stats now;
        AWAIT((now = stats(), !now.alive && !now.carriers.running && !now.carriers.blocked));
        CHECK(now.carriers.queued == 0);
        stop_scheduler();
    }
    race_reset(0);
    return 0;
}

#define GUARDED(test)                                                                              \
    { #test " (guarded)", test, choose_guarded, end_test, NULL }
#define JDK(test)                                                                                  \
    { #test " (jdk)", test, choose_jdk, end_test, NULL }
#define BOTH(test) GUARDED(test), JDK(test)

static inline sb_vthread *spawn(sb_vthread_fn *run, void *argument) {
    sb_vthread *thread;
    CHECK(sb_vthread_spawn(scheduler, &thread, run, argument) == 0);
    return thread;
}

static inline void *join(sb_vthread *thread) {
    void *result;
    CHECK(sb_vthread_join(thread, &result) == 0);
    return result;
}

static inline void spawn_all(sb_vthread **threads, size_t count, sb_vthread_fn *run, void *each) {
    for (size_t i = 0; i < count; i++)
        threads[i] = spawn(run, each);
}

static inline void join_all(sb_vthread **threads, size_t count) {
    for (size_t i = 0; i < count; i++)
        join(threads[i]);
}

static inline void *echo(void *argument) {
    return argument;
}

static inline void *raise_flag(void *flag) {
    *(atomic_bool *)flag = true;
    return NULL;
}

/* Any number of threads arrive at it, and stay until it is opened. */
typedef struct {
    atomic_uint arrived;
    atomic_bool open;
} stop;

static inline void *stay_parked(void *argument) {
    stop *at = argument;
    at->arrived++;
    while (!at->open)
        sb_park_uninterruptibly(SB_FOREVER);
    return NULL;
}

static inline void *stay_pinned(void *at) {
    sb_pin_begin();
    stay_parked(at);
    CHECK(sb_pin_end() == 0);
    return NULL;
}

static inline void *stay_blocked(void *at) {
    CHECK(sb_blocking_begin() == 0);
    stay_parked(at);
    sb_blocking_end();
    return NULL;
}

/* To the scheduler this is computing, but it leaves the CPUs to the test. */
static inline void *stay_running(void *argument) {
    stop *at = argument;
    at->arrived++;
    TEST_AWAIT(at->open);
    return NULL;
}

static inline void *stay_yielding(void *argument) {
    stop *at = argument;
    at->arrived++;
    while (!at->open)
        sb_yield();
    return NULL;
}

static inline void let_go(stop *at, sb_vthread **threads, size_t count) {
    at->open = true;
    for (size_t i = 0; i < count; i++)
        sb_unpark(sb_vthread_parker(threads[i]));
    join_all(threads, count);
}

/* Two threads that unpark each other until `over`. */
typedef struct {
    atomic_uint players;
    _Atomic(sb_parker *) parkers[2];
    _Atomic uint64_t turns;
    atomic_bool over;
    sb_vthread *first;
} rally;

static inline void *play(void *argument) {
    rally *self = argument;
    unsigned side = self->players++;
    self->parkers[side] = sb_parker_self();
    sb_vthread *second = side == 0 ? spawn(play, self) : NULL;
    for (bool last = false; !last;) {
        while (self->turns % 2 == side && !self->over)
            sb_park(SB_FOREVER);
        last = self->over;
        self->turns++;
        sb_unpark(self->parkers[!side]);
    }
    return second ? join(second) : NULL;
}

static inline void await_turns(rally *self, uint64_t count) {
    uint64_t goal = self->turns + count;
    AWAIT(self->turns >= goal);
}

static inline void start_rally(rally *self) {
    self->first = spawn(play, self);
    await_turns(self, 10);
}

static inline void end_rally(rally *self) {
    self->over = true;
    join(self->first);
}

#endif
