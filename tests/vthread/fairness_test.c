/* Who starves under the JDK's policy, and that nobody does under ours. */
#include "tests/support/hand_off.h"
#include "tests/vthread/fixtures.h"

#define NEVER (3600 * SECONDS)

static void assert_an_outsider_runs(void) {
    atomic_bool ran = false;
    sb_vthread *outsider = spawn(raise_flag, &ran);
    AWAIT(ran);
    join(outsider);
}

TEST(two_that_unpark_each_other_starve_an_outsider) {
    START(.parallelism = 1);
    rally pair = {0};
    start_rally(&pair);
    atomic_bool ran = false;
    sb_vthread *outsider = spawn(raise_flag, &ran);
    await_turns(&pair, 20000);
    assert_false(ran);
    end_rally(&pair);
    join(outsider);
}

static void *tell_turns(void *pair) {
    return (void *)(uintptr_t)((rally *)pair)->turns;
}

TEST(an_outsider_runs_within_a_few_dispatches) {
    START(.parallelism = 1, .max_pool_size = 1);
    rally pair = {0};
    start_rally(&pair);
    for (int i = 0; i < 20; i++) {
        sb_vthread *outsider = spawn(tell_turns, &pair);
        uint64_t queued_by = pair.turns;
        assert_in_range((uintptr_t)join(outsider), 0, queued_by + 8);
    }
    end_rally(&pair);
}

static void *nap_and_raise(void *flag) {
    sb_sleep_until(sb_after(MILLISECONDS));
    return raise_flag(flag);
}

TEST(so_does_a_crowd_of_sleepers) {
    START(.parallelism = 1, .max_pool_size = 1);
    rally pair = {0};
    start_rally(&pair);
    atomic_bool ran = false;
    sb_vthread *sleepers[SCALED(1000)];
    spawn_all(sleepers, COUNT(sleepers), nap_and_raise, &ran);
    AWAIT(stats().alive == 2);
    join_all(sleepers, COUNT(sleepers));
    end_rally(&pair);
}

static void *start_two_yielders(void *at) {
    sb_vthread *yielders[2];
    spawn_all(yielders, 2, stay_yielding, at);
    join_all(yielders, 2);
    return NULL;
}

TEST(two_yielders_starve_an_outsider_only_as_in_the_jdk) {
    START(.parallelism = 1, .max_pool_size = 1);
    stop at = {0};
    sb_vthread *parent = spawn(start_two_yielders, &at);
    AWAIT(at.arrived == 2);
    atomic_bool ran = false;
    sb_vthread *outsider = spawn(raise_flag, &ran);
    uint64_t goal = stats().mounts + 20000;
    AWAIT(stats().mounts > goal);
    assert_int_equal(ran, is_guarded());
    let_go(&at, &parent, 1);
    join(outsider);
}

TEST(a_lone_yielder_starves_nobody) {
    START(.parallelism = 1, .max_pool_size = 1);
    stop at = {0};
    sb_vthread *yielder = spawn(stay_yielding, &at);
    AWAIT(at.arrived == 1);
    assert_an_outsider_runs();
    let_go(&at, &yielder, 1);
}

static void *spawn_from_own_thread(void *ran) {
    return spawn(raise_flag, ran);
}

/* With no spare, a hog that overtook the backlog each time would starve most of it. */
TEST(a_backlog_runs_before_a_latecomer_from_another_inbox) {
    START(.parallelism = 1, .max_pool_size = 1);
    stop holder = {0}, first = {0}, last = {0};
    sb_vthread *threads[SCALED(600)] = {spawn(stay_running, &holder)};
    AWAIT(holder.arrived);
    threads[1] = spawn(stay_running, &first);
    spawn_all(threads + 2, COUNT(threads) - 3, echo, NULL);
    threads[COUNT(threads) - 1] = spawn(stay_running, &last);
    holder.open = true;
    AWAIT(first.arrived);
    atomic_bool ran = false;
    pthread_t submitter = start_thread(spawn_from_own_thread, &ran);
    void *latecomer;
    pthread_join(submitter, &latecomer);
    first.open = true;
    AWAIT(last.arrived);
    CHECK(!ran);
    let_go(&last, threads, COUNT(threads));
    join(latecomer);
}

/* Two new OS threads submit to two inboxes, so at least one is not the carrier's. */
TEST(a_lone_yielder_starves_the_other_inboxes) {
    START(.parallelism = 1, .max_pool_size = 1);
    stop at = {0};
    sb_vthread *yielder = spawn(stay_yielding, &at);
    AWAIT(stats().mounts > 2);
    atomic_bool ran[2] = {false, false};
    void *outsiders[2];
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, spawn_from_own_thread, &ran[i]), 0);
        pthread_join(thread, &outsiders[i]);
    }
    uint64_t goal = stats().mounts + 20000;
    AWAIT(stats().mounts > goal);
    assert_false(ran[0] && ran[1]);
    let_go(&at, &yielder, 1);
    for (int i = 0; i < 2; i++)
        join(outsiders[i]);
}

static void *block_and_then_yield(void *argument) {
    stop *stops = argument;
    stay_blocked(&stops[0]);
    return stay_yielding(&stops[1]);
}

TEST(yielders_make_room_when_too_many_carriers_run) {
    START(.parallelism = 1);
    stop stops[2] = {0};
    sb_vthread *threads[2];
    spawn_all(threads, 2, block_and_then_yield, stops);
    AWAIT(stops[0].arrived == 2 && stats().carriers.running == 0);
    stops[0].open = true;
    for (int i = 0; i < 2; i++)
        sb_unpark(sb_vthread_parker(threads[i]));
    AWAIT(stops[1].arrived == 2);
    AWAIT(stats().carriers.running == 1);
    let_go(&stops[1], threads, 2);
}

TEST(a_thread_that_computes_starves_an_outsider_only_as_in_the_jdk) {
    START(.parallelism = 1);
    stop at = {0};
    sb_vthread *hog = spawn(stay_running, &at);
    AWAIT(at.arrived == 1);
    sb_vthread *outsider = spawn(echo, NULL);
    int64_t deadline = sb_after(is_guarded() ? 30 * SECONDS : 20 * MILLISECONDS);
    assert_int_equal(sb_vthread_join_until(outsider, NULL, deadline),
                     is_guarded() ? 0 : -ETIMEDOUT);
    let_go(&at, &hog, 1);
    if (!is_guarded())
        join(outsider);
}

static void *compute_between_brief_calls(void *argument) {
    stop *at = argument;
    for (at->arrived++; !at->open; test_sleep(100000)) {
        CHECK(sb_blocking_begin() == 0);
        sb_blocking_end();
    }
    return NULL;
}

/* Such a call starts no spare while another carrier runs, and is no dispatch. */
TEST(brief_blocking_calls_do_not_hide_a_thread_from_the_watchdog) {
    START(.parallelism = 3, .stuck_after_ns = 50 * MILLISECONDS);
    stop at = {0};
    sb_vthread *hogs[3];
    spawn_all(hogs, 3, compute_between_brief_calls, &at);
    AWAIT(at.arrived == 3);
    assert_an_outsider_runs();
    let_go(&at, hogs, 3);
}

static rally busy_pair;

/* The other carrier is busy with a queue of its own, and enough run that no spare starts. */
static void *queue_a_thread_and_stay(void *declared) {
    start_rally(&busy_pair);
    CHECK(!declared || sb_blocking_begin() == 0);
    atomic_bool ran = false;
    sb_vthread *queued = spawn(raise_flag, &ran);
    if (is_guarded())
        AWAIT(ran);
    await_turns(&busy_pair, 20000);
    CHECK(ran == is_guarded());
    sb_blocking_end();
    end_rally(&busy_pair);
    return join(queued);
}

TEST(the_queue_of_a_stuck_or_blocked_carrier_is_served_by_busy_ones) {
    START(.parallelism = 2, .max_pool_size = 2);
    for (uintptr_t declared = 0; declared < 2; declared++) {
        race_reset(0);
        int tries = 0;
        do { /* a busy carrier that loses its CPU may run dry, and steal as ever */
            assert_true(tries++ < 20);
            busy_pair = (rally){0};
            join(spawn(queue_a_thread_and_stay, (void *)declared));
        } while (is_guarded() && race_visits("queue.served_neglected") == 0);
    }
}

typedef enum { COMPUTES, BLOCKS, WAITS_PINNED, HABITS } habit;

static void *hand_off_and_stay(void *argument) {
    habit wakers_habit = *(habit *)argument;
    atomic_bool ran = false;
    sb_vthread *woken = NULL;
    for (uint64_t before = race_visits("queue.hand_off");
         race_visits("queue.hand_off") == before;) {
        if (woken)
            join(woken);
        ran = false;
        allow_hand_offs();
        woken = spawn(raise_flag, &ran);
    }
    CHECK(wakers_habit != BLOCKS || sb_blocking_begin() == 0);
    sb_pin_begin();
    if (wakers_habit != WAITS_PINNED)
        AWAIT(ran);
    return join(woken);
}

TEST(a_thread_that_was_handed_off_runs_though_its_waker_stays) {
    for (habit each = 0; each < HABITS; each++) {
        /* Only a waker that computes may leave it to a tick. */
        START(.parallelism = 2, .stuck_after_ns = each == COMPUTES ? MILLISECONDS : NEVER);
        join(spawn(hand_off_and_stay, &each));
        stop_scheduler();
    }
    assert_true(race_visits("watchdog.rescued") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        JDK(two_that_unpark_each_other_starve_an_outsider),
        GUARDED(an_outsider_runs_within_a_few_dispatches),
        GUARDED(a_backlog_runs_before_a_latecomer_from_another_inbox),
        GUARDED(so_does_a_crowd_of_sleepers),
        BOTH(two_yielders_starve_an_outsider_only_as_in_the_jdk),
        GUARDED(a_lone_yielder_starves_nobody),
        JDK(a_lone_yielder_starves_the_other_inboxes),
        BOTH(yielders_make_room_when_too_many_carriers_run),
        BOTH(a_thread_that_computes_starves_an_outsider_only_as_in_the_jdk),
        GUARDED(brief_blocking_calls_do_not_hide_a_thread_from_the_watchdog),
        BOTH(the_queue_of_a_stuck_or_blocked_carrier_is_served_by_busy_ones),
        GUARDED(a_thread_that_was_handed_off_runs_though_its_waker_stays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
