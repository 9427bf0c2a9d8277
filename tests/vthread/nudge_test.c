/* The signal that makes a stuck carrier offer its CPU. */
#include "tests/vthread/fixtures.h"

#include <signal.h>

static void compute_through_nudges(uint64_t count) {
    uint64_t goal = race_visits("nudge.given") + count;
    for (int64_t patience = sb_after(30 * SECONDS); race_visits("nudge.given") < goal;)
        CHECK(sb_now() < patience);
}

static void *compute_until_nudged(void *unused) {
    sb_errno = EDOM;
    compute_through_nudges(20);
    CHECK(sb_errno == EDOM);
    return unused;
}

static void *sleep_undeclared(void *unused) {
    sb_yield(); /* under a sanitizer, to start a thread is itself a long computation */
    uint64_t before = race_visits("nudge.given");
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 30 * MILLISECONDS}, NULL) == 0);
    CHECK(race_visits("nudge.given") == before);
    return unused;
}

TEST(nudges_go_only_to_threads_that_compute) {
    START(.parallelism = 1, .nudge_signal = SIGRTMIN);
    join(spawn(sleep_undeclared, NULL));
    CHECK(!IS_NATIVE || race_visits("nudge.given") == 0);
    join(spawn(compute_until_nudged, NULL));
}

static void *block_after_a_nudge(void *unused) {
    compute_through_nudges(2);
    sb_yield();
    CHECK(sb_blocking_begin() == 0);
    CHECK(nanosleep(&(struct timespec){.tv_nsec = MILLISECONDS}, NULL) == 0);
    sb_blocking_end();
    return unused;
}

TEST(no_nudge_outlasts_the_dispatch_that_ends_a_computation) {
    START(.parallelism = 1, .nudge_signal = SIGRTMIN);
    for (int round = 0; round < 20; round++)
        join(spawn(block_after_a_nudge, NULL));
}

static void *compute_through_many_ticks(void *at) {
    stop *neighbour = at;
    int64_t began = sb_now();
    AWAIT(neighbour->arrived);
    uint64_t goal = race_visits("watchdog.tick") + 1000;
    while (race_visits("watchdog.tick") < goal || !race_visits("nudge.begun"))
        CHECK(sb_now() < began + 30 * SECONDS);
    /* Each chain has led to a nudge, was cancelled, or was a carrier's only one for 10 ms. */
    uint64_t begun = race_visits("nudge.begun");
    uint64_t periods = 1 + (uint64_t)(sb_now() - began) / (10 * MILLISECONDS);
    CHECK(begun <= race_visits("nudge.given") + race_visits("watchdog.counted_in") +
                       periods * stats().carriers.threads_started);
    return NULL;
}

/* The neighbour keeps the watchdog from dozing. */
TEST(frequent_ticks_do_not_put_nudges_off) {
    START(.parallelism = 2, .stuck_after_ns = 50000, .nudge_signal = SIGRTMIN);
    stop at = {0};
    sb_vthread *neighbour = spawn(stay_yielding, &at);
    join(spawn(compute_through_many_ticks, &at));
    let_go(&at, &neighbour, 1);
}

static void *swallow_a_nudge(void *unused) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    for (int64_t patience = sb_after(30 * SECONDS);
         sigtimedwait(&only, NULL, &(struct timespec){0}) != SIGRTMIN;)
        CHECK(sb_now() < patience);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    return compute_until_nudged(unused);
}

TEST(nudges_go_on_after_one_is_lost) {
    START(.parallelism = 1, .nudge_signal = SIGRTMIN);
    join(spawn(swallow_a_nudge, NULL));
}

TEST(a_signal_that_is_not_free_is_refused) {
    sb_scheduler *refused;
    CHECK(sb_scheduler_create(&refused, &(sb_scheduler_options){.nudge_signal = SIGINT}) ==
          -EINVAL);
    int taken = SIGRTMIN + 1;
    signal(taken, SIG_IGN);
    CHECK(sb_scheduler_create(&refused, &(sb_scheduler_options){.nudge_signal = taken}) == -EBUSY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED(nudges_go_only_to_threads_that_compute),
        GUARDED(no_nudge_outlasts_the_dispatch_that_ends_a_computation),
        GUARDED(frequent_ticks_do_not_put_nudges_off), GUARDED(nudges_go_on_after_one_is_lost),
        GUARDED(a_signal_that_is_not_free_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
