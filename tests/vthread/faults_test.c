/* Each allocation and thread creation fails in turn. */
#include "tests/support/faults.h"
#include "tests/vthread/fixtures.h"

enum { CROWD = SCALED(270) }; /* more than a queue holds at first */

static sb_vthread *crowd[CROWD];
static stop meeting;

static bool is_shortage(int error) {
    return error == -ENOMEM || error == -EAGAIN;
}

static const sb_local_key key;

static void *use_what_may_fail(void *unused) {
    int error = sb_local_set(&key, &meeting);
    CHECK(sb_local_get(&key) == (error ? NULL : &meeting) && (!error || error == -ENOMEM));
    error = sb_blocking_begin();
    CHECK(!error || is_shortage(error));
    sb_blocking_end();
    sb_sleep_until(sb_after(100000));
    return unused;
}

static size_t spawn_what_can_be(sb_vthread **threads, size_t wanted, sb_vthread_fn *run) {
    size_t count = 0;
    for (size_t i = 0; i < wanted; i++) {
        int error = sb_vthread_spawn(scheduler, &threads[count], run, &meeting);
        CHECK(error ? is_shortage(error) && !threads[count] : threads[count] != NULL);
        count += !error;
    }
    return count;
}

static size_t gathered;

static void *gather(void *unused) {
    gathered = spawn_what_can_be(crowd, CROWD, stay_parked);
    return unused;
}

/* A thread that no queue can take waits until memory is back. */
static void await_or_end_the_shortage(atomic_uint *count, size_t goal) {
    for (int64_t patience = sb_after(30 * SECONDS); *count < goal; test_sleep(100000)) {
        if (race_visits("timer_thread.adopted") > 0)
            faults_end();
        CHECK(sb_now() < patience);
    }
}

static void use_a_scheduler(void) {
    sb_scheduler_options options = {.parallelism = 1, .max_pool_size = 2, .policy = policy};
    int error = sb_scheduler_create(&scheduler, &options);
    if (error) {
        CHECK(is_shortage(error) && !scheduler && faults_live_threads() == 0);
        faults_end();
        start_scheduler(options);
    }
    sb_vthread *one;
    if (spawn_what_can_be(&one, 1, use_what_may_fail))
        join(one);
    if (spawn_what_can_be(&one, 1, gather))
        join(one);
    await_or_end_the_shortage(&meeting.arrived, gathered);

    /* Every carrier is held, so that the whole crowd has to fit into one inbox. */
    stop at = {0};
    sb_vthread *holders[2];
    size_t held = 0;
    for (int i = 0; i < 2; i++)
        held += sb_vthread_spawn(scheduler, &holders[held], stay_running, &at) == 0;
    await_or_end_the_shortage(&at.arrived, held > 0);
    meeting.open = true;
    for (size_t i = 0; i < gathered; i++)
        sb_unpark(sb_vthread_parker(crowd[i]));
    faults_end();
    let_go(&at, holders, held);
    join_all(crowd, gathered);

    join(spawn(echo, NULL));
    end_test(NULL);
    CHECK(faults_live_threads() == 0);
}

TEST(any_failure_is_an_error_or_a_delay_and_loses_no_thread) {
    assert_true(faults_sweep(NULL, use_a_scheduler) >= 2 * 15);
}

TEST(a_thread_woken_while_no_carrier_can_start_runs_later) {
    START(.parallelism = 1, .keep_alive_ns = MILLISECONDS);
    stop at = {0};
    sb_vthread *thread = spawn(stay_parked, &at);
    AWAIT(at.arrived == 1 && stats().carriers.threads == 0);
    faults_begin(1, true);
    sb_vthread *refused;
    assert_int_equal(sb_vthread_spawn(scheduler, &refused, echo, NULL), -EAGAIN);
    at.open = true;
    sb_unpark(sb_vthread_parker(thread));
    AWAIT(race_visits("timer_thread.adopted") >= 3);
    faults_end();
    join(thread);
}

TEST(a_replacement_that_fails_to_start_is_tried_again) {
    START(.parallelism = 1);
    stop at = {0};
    sb_vthread *hog = spawn(stay_running, &at);
    AWAIT(stats().carriers.blocked == 1 && stats().carriers.running == 0);
    faults_begin(1, true);
    atomic_bool ran = false;
    sb_vthread *waiting = spawn(raise_flag, &ran);
    test_sleep(5 * MILLISECONDS);
    assert_false(ran);
    assert_true(faults_end());
    AWAIT(ran);
    join(waiting);
    let_go(&at, &hog, 1);
}

int main(void) {
    /* The sweeps come first: their children need a process that has no stacks in stock. */
    const struct CMUnitTest tests[] = {BOTH(any_failure_is_an_error_or_a_delay_and_loses_no_thread),
                                       BOTH(a_thread_woken_while_no_carrier_can_start_runs_later),
                                       GUARDED(a_replacement_that_fails_to_start_is_tried_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
