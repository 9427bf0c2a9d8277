/* Threads that keep their carrier: pinned, declared blocking, or computing. */
#include "pool/vthread/internal.h"
#include "tests/support/capture.h"
#include "tests/vthread/fixtures.h"

#include <stealbench/lock.h>

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static atomic_uint events[SB_EVENT_STALL + 1];
static _Atomic int64_t longest_pinned_wait;

static void count_event(void *context, const sb_scheduler_event *event) {
    (void)context;
    if (event->kind == SB_EVENT_PINNED_WAIT && event->duration_ns > longest_pinned_wait)
        longest_pinned_wait = event->duration_ns;
    events[event->kind]++;
}

static void forget_events(void) {
    for (size_t i = 0; i < COUNT(events); i++)
        events[i] = 0;
    longest_pinned_wait = 0;
}

TEST(pinning_starts_no_compensation) {
    forget_events();
    START(.parallelism = 2, .on_event = count_event);
    stop at = {0};
    sb_vthread *threads[5];
    spawn_all(threads, COUNT(threads), stay_pinned, &at);
    AWAIT(stats().pinned_waits >= 2);
    test_sleep(20 * MILLISECONDS);
    assert_int_equal(at.arrived, 2);
    let_go(&at, threads, COUNT(threads));
    assert_int_equal(stats().carriers.peak_threads, 2);
    assert_int_equal(events[SB_EVENT_PINNED_WAIT], stats().pinned_waits);
    assert_true(longest_pinned_wait >= 20 * MILLISECONDS);
    assert_int_equal(events[SB_EVENT_MOUNT] + events[SB_EVENT_STUCK], 0);
}

static void *wait_in_nested_pins(void *unused) {
    atomic_bool neighbour_ran = false;
    sb_vthread *neighbour = spawn(raise_flag, &neighbour_ran);
    sb_pin_begin();
    sb_pin_begin();
    CHECK(sb_pin_end() == 0);
    sb_yield();
    int64_t deadline = sb_after(3 * MILLISECONDS);
    CHECK(sb_sleep_until(deadline) == 0 && sb_now() >= deadline);
    CHECK(!neighbour_ran && sb_pin_end() == 0);
    sb_yield();
    CHECK(neighbour_ran);
    join(neighbour);
    return unused;
}

TEST(a_thread_keeps_its_carrier_until_the_outermost_pin_ends) {
    START(.parallelism = 1, .max_pool_size = 1);
    join(spawn(wait_in_nested_pins, NULL));
}

static void assert_parallelism_is(unsigned parallelism) {
    AWAIT(stats().carriers.running == 0 && stats().carriers.blocked == 0);
    stop at = {0};
    sb_vthread *threads[8];
    spawn_all(threads, COUNT(threads), stay_yielding, &at);
    AWAIT(stats().carriers.running == parallelism);
    let_go(&at, threads, COUNT(threads));
}

static void fill_the_pool_and_recover(sb_vthread_fn *stay) {
    enum { CAP = 6 };
    START(.parallelism = 2, .max_pool_size = CAP, .keep_alive_ns = 20 * MILLISECONDS);
    stop at = {0};
    sb_vthread *threads[10 * CAP];
    spawn_all(threads, COUNT(threads), stay, &at);
    AWAIT(at.arrived == CAP && stats().carriers.blocked == CAP && stats().carriers.running == 0);
    test_sleep(10 * MILLISECONDS);
    assert_int_equal(at.arrived, CAP);
    let_go(&at, threads, COUNT(threads));
    assert_int_equal(stats().carriers.peak_threads, CAP);
    assert_parallelism_is(2);
    AWAIT(stats().carriers.threads == 0);
    assert_parallelism_is(2);
}

TEST(declared_blocking_grows_the_pool_to_its_cap_and_spares_retire) {
    fill_the_pool_and_recover(stay_blocked);
}

TEST(so_does_pinning_under_the_watchdog) {
    fill_the_pool_and_recover(stay_pinned);
}

TEST(so_does_computing_under_the_watchdog) {
    fill_the_pool_and_recover(stay_running);
}

TEST(the_default_cap_is_256) {
    START(.parallelism = 2);
    stop at = {0};
    sb_vthread *threads[400];
    spawn_all(threads, COUNT(threads), stay_blocked, &at);
    AWAIT(at.arrived == 256);
    let_go(&at, threads, COUNT(threads));
    assert_int_equal(stats().carriers.peak_threads, 256);
}

static void *fail_in_a_blocking_call(void *unused) {
    pid_t carrier = gettid();
    CHECK(sb_blocking_begin() == 0 && sb_blocking_begin() == 0);
    sb_blocking_end();
    CHECK(stats().carriers.blocked == 1);
    join(spawn(echo, NULL));
    CHECK(close(-1) == -1);
    sb_blocking_end();
    CHECK(sb_errno == EBADF && gettid() == carrier);
    sb_blocking_end(); /* one too many does nothing */
    return unused;
}

TEST(blocking_calls_nest_keep_errno_and_let_their_own_queue_run) {
    START(.parallelism = 1, .stuck_after_ns = 3600 * SECONDS);
    join(spawn(fail_in_a_blocking_call, NULL));
    assert_int_equal(stats().pinned_waits, 0);
}

static sb_lock lock;

static void *pass_the_lock(void *pinned) {
    if (pinned)
        sb_pin_begin();
    int error = sb_lock_acquire_interruptibly(&lock);
    return (void *)(intptr_t)(error ? error : sb_lock_release(&lock));
}

/* Returns the unmounted next owner and two pinned waiters, with the lock released. */
static void pin_every_carrier_behind_the_next_owner(sb_vthread **threads) {
    sb_lock_init(&lock, SB_SYNC_FAIR, SB_WAIT_ADAPTIVE);
    assert_int_equal(sb_lock_acquire(&lock), 0);
    threads[0] = spawn(pass_the_lock, NULL);
    AWAIT(sb_sync_waiters(&lock.sync, NULL, 0) == 1 && stats().carriers.running == 0);
    spawn_all(threads + 1, 2, pass_the_lock, &lock);
    AWAIT(sb_sync_waiters(&lock.sync, NULL, 0) == 3);
    assert_int_equal(sb_lock_release(&lock), 0);
}

TEST(pinned_waiters_on_every_carrier_do_not_stop_the_next_owner) {
    forget_events();
    START(.parallelism = 2, .on_event = count_event);
    sb_vthread *threads[3];
    pin_every_carrier_behind_the_next_owner(threads);
    for (int i = 0; i < 3; i++)
        assert_null(join(threads[i]));
    assert_int_equal(stats().stalls, 0);
    AWAIT(events[SB_EVENT_STUCK] > 0 && events[SB_EVENT_STUCK] == stats().stuck_carriers);
}

static void stall_until_diagnosed(void) {
    sb_vthread *threads[3];
    pin_every_carrier_behind_the_next_owner(threads);
    AWAIT(stats().stalls > 0);
    assert_int_equal(stats().alive, 3);
    sb_interrupt(sb_vthread_parker(threads[1])); /* one free carrier ends it */
    join_all(threads, 3);
    assert_int_equal(stats().stalls, 1);
}

TEST(without_the_watchdog_that_is_a_deadlock_and_said_so) {
    START(.parallelism = 2);
    capture errors = capture_errors();
    stall_until_diagnosed();
    assert_non_null(strstr(end_capture(errors), "hold every carrier"));
}

TEST(at_the_cap_it_is_one_with_the_watchdog_too) {
    forget_events();
    START(.parallelism = 2, .max_pool_size = 2, .on_event = count_event);
    stall_until_diagnosed();
    assert_int_equal(events[SB_EVENT_STALL], 1);
}

/* The library sees no wait here, as with a pthread mutex or a long computation. */
TEST(so_is_any_other_way_to_hold_every_carrier) {
    enum { WAYS = 4 };
    sb_scheduler *schedulers[WAYS];
    sb_vthread *threads[WAYS][2];
    stop at = {0};
    capture errors = capture_errors();
    for (int way = 0; way < WAYS; way++) {
        policy = way / 2 ? SB_POLICY_JDK : SB_POLICY_GUARDED;
        START(.parallelism = 1, .max_pool_size = 1);
        schedulers[way] = scheduler;
        spawn_all(threads[way], 2, way % 2 ? stay_blocked : stay_running, &at);
    }
    for (int way = 0; way < WAYS; way++) {
        scheduler = schedulers[way];
        AWAIT(stats().stalls == 1);
    }
    assert_int_equal(at.arrived, WAYS);
    for (int way = 0; way < WAYS; way++) {
        scheduler = schedulers[way];
        let_go(&at, threads[way], 2);
        stop_scheduler();
    }
    int reports = 0;
    for (const char *said = end_capture(errors); (said = strstr(said, "every carrier")); said++)
        reports++;
    assert_int_equal(reports, WAYS);
}

static void *block_briefly_and_then_for_long(void *at) {
    while (!sb_carrier_self()->blocking.is_uncompensated || stats().carriers.blocked) {
        sb_blocking_end();
        sb_yield();
        CHECK(sb_blocking_begin() == 0);
    }
    stay_running(at);
    sb_blocking_end();
    return NULL;
}

TEST(the_watchdog_replaces_a_carrier_that_wrongly_expected_a_brief_call) {
    START(.parallelism = 1);
    stop at = {0};
    sb_vthread *thread = spawn(block_briefly_and_then_for_long, &at);
    AWAIT(at.arrived);
    join(spawn(echo, NULL));
    assert_true(stats().stuck_carriers > 0);
    let_go(&at, &thread, 1);
}

/* The slice of the kernel's struct sched_attr. Before Linux 6.12 it is always 0. */
static uint64_t slice_ns(void) {
    uint64_t attributes[6] = {0};
    syscall(SYS_sched_getattr, 0, attributes, sizeof attributes, 0);
    return attributes[3];
}

static bool is_demoted(void) {
    return slice_ns() > 50 * MILLISECONDS;
}

static bool can_demote(void) {
    return sched_getscheduler(0) == SCHED_OTHER && slice_ns() != 0;
}

/* A carrier that loses its CPU is demoted again, so each way out gets several tries. */
static void *get_demoted_and_restored(void *unused) {
    for (int way = 0; way < 2; way++) {
        AWAIT(is_demoted());
        for (int tries = 0; is_demoted(); tries++) {
            CHECK(tries < 100);
            if (way == 0)
                sb_yield();
            else
                sb_sleep_until(sb_after(100000));
        }
    }
    AWAIT(is_demoted());
    return unused;
}

static void check_not_demoted(void *context, unsigned index) {
    (void)context, (void)index;
    CHECK(!is_demoted() && slice_ns() > 100000);
}

static void *start_a_spare_while_demoted(void *unused) {
    AWAIT(is_demoted() && stats().carriers.running == 0);
    atomic_bool ran = false;
    sb_vthread *thread = spawn(raise_flag, &ran);
    AWAIT(ran);
    join(thread);
    return unused;
}

TEST(demotion_is_undone_and_spares_do_not_inherit_it) {
    if (!can_demote())
        skip();
    START(.parallelism = 1, .on_start = check_not_demoted, .on_stop = check_not_demoted);
    join(spawn(start_a_spare_while_demoted, NULL));
    join(spawn(get_demoted_and_restored, NULL));
}

static int tell_if_demoted(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    return is_demoted();
}

static void *start_a_worker_while_demoted(void *pool) {
    AWAIT(is_demoted() && stats().carriers.running == 0);
    sb_task task;
    sb_task_init(&task, tell_if_demoted);
    CHECK(sb_pool_invoke(pool, &task) == false);
    AWAIT(is_demoted());
    pid_t child = fork();
    if (child == 0)
        _exit(is_demoted() || sched_getscheduler(0) != SCHED_OTHER);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return NULL;
}

TEST(neither_a_pool_nor_a_process_inherits_a_demotion) {
    if (!can_demote())
        skip();
    START(.parallelism = 1);
    sb_pool *pool;
    assert_int_equal(sb_pool_create(&pool, NULL), 0);
    join(spawn(start_a_worker_while_demoted, pool));
    sb_pool_destroy(pool);
}

TEST(a_demotion_that_comes_too_late_is_undone) {
    if (!can_demote())
        skip();
    START(.parallelism = 1, .on_stop = check_not_demoted);
    stop at = {0};
    race_trap("watchdog.suspected");
    sb_vthread *thread = spawn(stay_running, &at);
    race_await_trapped("watchdog.suspected");
    let_go(&at, &thread, 1);
    AWAIT(stats().carriers.running == 0);
    race_release("watchdog.suspected");
    AWAIT(stats().carriers.blocked == 0);
    assert_int_equal(stats().stuck_carriers, 0);
}

TEST(a_carrier_may_count_itself_in_before_it_is_counted_out) {
    START(.parallelism = 1);
    stop at = {0};
    race_trap("watchdog.counted_out");
    sb_vthread *thread = spawn(stay_running, &at);
    race_await_trapped("watchdog.counted_out");
    let_go(&at, &thread, 1);
    AWAIT(race_visits("watchdog.counted_in") == 1 && stats().carriers.parks > 0);
    thread = spawn(echo, NULL); /* nobody is woken, as one seems to run */
    race_release("watchdog.counted_out");
    join(thread);
}

TEST(a_carrier_that_is_slow_to_count_itself_in_is_not_counted_out_twice) {
    START(.parallelism = 1);
    stop at = {0};
    sb_vthread *thread = spawn(stay_running, &at);
    AWAIT(stats().stuck_carriers == 1 && stats().carriers.running == 0);
    race_trap("watchdog.counted_in");
    let_go(&at, &thread, 1);
    race_await_trapped("watchdog.counted_in");
    uint64_t ticks = race_visits("watchdog.tick");
    AWAIT(race_visits("watchdog.tick") >= ticks + 4);
    sb_scheduler_stats meanwhile = stats();
    race_release("watchdog.counted_in");
    assert_int_equal(meanwhile.stuck_carriers, 1);
    assert_int_equal(meanwhile.carriers.running, 0);
}

static void choose_batch_policy(void *context, unsigned index) {
    (void)context, (void)index;
    CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
}

static void *get_stuck_and_yield(void *unused) {
    AWAIT(stats().stuck_carriers > 0);
    sb_yield();
    CHECK(sched_getscheduler(0) == SCHED_BATCH);
    return unused;
}

TEST(a_policy_that_the_user_chose_stays) {
    START(.parallelism = 1, .on_start = choose_batch_policy);
    join(spawn(get_stuck_and_yield, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        JDK(pinning_starts_no_compensation),
        BOTH(a_thread_keeps_its_carrier_until_the_outermost_pin_ends),
        BOTH(declared_blocking_grows_the_pool_to_its_cap_and_spares_retire),
        GUARDED(so_does_pinning_under_the_watchdog),
        GUARDED(so_does_computing_under_the_watchdog),
        JDK(the_default_cap_is_256),
        BOTH(blocking_calls_nest_keep_errno_and_let_their_own_queue_run),
        GUARDED(pinned_waiters_on_every_carrier_do_not_stop_the_next_owner),
        JDK(without_the_watchdog_that_is_a_deadlock_and_said_so),
        GUARDED(at_the_cap_it_is_one_with_the_watchdog_too),
        GUARDED(so_is_any_other_way_to_hold_every_carrier),
        GUARDED(the_watchdog_replaces_a_carrier_that_wrongly_expected_a_brief_call),
        GUARDED(demotion_is_undone_and_spares_do_not_inherit_it),
        GUARDED(neither_a_pool_nor_a_process_inherits_a_demotion),
        GUARDED(a_demotion_that_comes_too_late_is_undone),
        GUARDED(a_carrier_may_count_itself_in_before_it_is_counted_out),
        GUARDED(a_carrier_that_is_slow_to_count_itself_in_is_not_counted_out_twice),
        GUARDED(a_policy_that_the_user_chose_stays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
