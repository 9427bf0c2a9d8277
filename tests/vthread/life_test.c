/* Spawn, join, detach, park, interrupt, sleep and locals, and a scheduler's beginning and end. */
#include "tests/vthread/fixtures.h"

static void *add_up_a_tree(void *argument) {
    uintptr_t size = (uintptr_t)argument;
    if (size == 1)
        return argument;
    sb_vthread *left = spawn(add_up_a_tree, (void *)(size / 2));
    sb_vthread *right = spawn(add_up_a_tree, (void *)(size - size / 2));
    return (void *)((uintptr_t)join(left) + (uintptr_t)join(right));
}

TEST(results_reach_joiners_of_either_kind) {
    const uintptr_t leaves = SCALED(4000);
    START(.parallelism = 2, .stack_size = SB_MIN_STACK_SIZE);
    assert_int_equal(join(spawn(add_up_a_tree, (void *)leaves)), leaves);
    assert_int_equal(stats().spawned, 2 * leaves - 1);
    assert_int_equal(stats().alive, 0);
}

static void *tell_own_id(void *unused) {
    (void)unused;
    return (void *)(uintptr_t)sb_vthread_id(sb_vthread_self());
}

static int compare_ids(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

enum { IDS = SCALED(1500) };

static void *collect_ids(void *argument) {
    for (uint64_t *id = argument; id < (uint64_t *)argument + IDS; id++) {
        sb_vthread *thread = spawn(tell_own_id, NULL);
        *id = sb_vthread_id(thread);
        CHECK((uintptr_t)join(thread) == *id);
    }
    return NULL;
}

TEST(ids_are_not_used_again) {
    static uint64_t ids[3 * IDS];
    START(.parallelism = 2);
    sb_vthread *collectors[] = {spawn(collect_ids, ids), spawn(collect_ids, ids + IDS)};
    collect_ids(ids + 2 * IDS);
    join_all(collectors, 2);
    qsort(ids, COUNT(ids), sizeof *ids, compare_ids);
    for (size_t i = 0; i < COUNT(ids); i++)
        assert_true(ids[i] > (i ? ids[i - 1] : 0));
    assert_null(sb_vthread_self());
}

TEST(a_thread_is_detached_at_birth_while_it_runs_or_after_its_end) {
    START(.parallelism = 1);
    atomic_bool ran = false;
    assert_int_equal(sb_vthread_spawn(scheduler, NULL, raise_flag, &ran), 0);
    AWAIT(ran);

    stop at = {0};
    sb_vthread *running = spawn(stay_yielding, &at);
    assert_int_equal(sb_vthread_detach(running), 0);
    at.open = true;
    sb_vthread *ended = spawn(echo, NULL);
    AWAIT(stats().alive == 0 && stats().carriers.running == 0);
    assert_int_equal(sb_vthread_detach(ended), 0);
    sb_vthread *next = spawn(echo, NULL);
    assert_ptr_equal(next, ended); /* its block was given back */
    join(next);
}

static void *give_up_joining(void *thread) {
    int64_t deadline = sb_after(2 * MILLISECONDS);
    CHECK(sb_vthread_join_until(thread, NULL, deadline) == -ETIMEDOUT && sb_now() >= deadline);
    CHECK(sb_vthread_join_until(thread, NULL, 0) == -ETIMEDOUT);
    sb_interrupt(sb_parker_self());
    CHECK(sb_vthread_join_until(thread, NULL, SB_FOREVER) == -EINTR);
    CHECK(sb_interrupted());
    return NULL;
}

TEST(a_join_that_times_out_or_is_interrupted_keeps_the_handle) {
    START(.parallelism = 1);
    stop at = {0};
    sb_vthread *thread = spawn(stay_parked, &at);
    give_up_joining(thread);
    join(spawn(give_up_joining, thread));
    let_go(&at, &thread, 1);
}

static void *join_despite_an_interrupt(void *thread) {
    sb_interrupt(sb_parker_self());
    join(thread);
    CHECK(sb_interrupted());
    return NULL;
}

static void *misuse_itself(void *unused) {
    CHECK(sb_vthread_join(sb_vthread_self(), NULL) == -EDEADLK);
    CHECK(sb_scheduler_destroy(scheduler) == -EDEADLK);
    CHECK(sb_pin_end() == -EPERM);
    return unused;
}

TEST(misuse_is_an_error) {
    START(.parallelism = 1);
    sb_vthread *thread;
    assert_int_equal(sb_vthread_spawn(scheduler, &thread, NULL, NULL), -EINVAL);
    assert_null(thread);
    join(spawn(misuse_itself, NULL));

    stop at = {0};
    thread = spawn(stay_parked, &at);
    sb_vthread *joiner = spawn(join_despite_an_interrupt, thread);
    AWAIT(stats().carriers.running == 0);
    assert_int_equal(sb_vthread_join(thread, NULL), -EINVAL);
    assert_int_equal(sb_vthread_detach(thread), -EINVAL);
    at.open = true;
    sb_unpark(sb_vthread_parker(thread));
    join(joiner);
}

TEST(bad_options_are_refused) {
    const sb_scheduler_options bad[] = {{.policy = SB_POLICY_JDK + 1},
                                        {.parallelism = 3, .max_pool_size = 2},
                                        {.parallelism = 2, .min_runnable = 3},
                                        {.max_pool_size = SB_POOL_MAX_SIZE + 1},
                                        {.stack_size = SB_MIN_STACK_SIZE - 1},
                                        {.stack_size = SB_MAX_STACK_SIZE + 1},
                                        {.stuck_after_ns = -1},
                                        {.keep_alive_ns = -1}};
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_int_equal(sb_scheduler_create(&scheduler, &bad[i]), -EINVAL);
        assert_null(scheduler);
    }
}

static void *use_the_permit(void *unused) {
    sb_unpark(sb_parker_self());
    sb_unpark(sb_parker_self());
    CHECK(sb_sleep_until(sb_after(MILLISECONDS)) == 0);
    CHECK(sb_park(0) == 0);
    int64_t deadline = sb_after(MILLISECONDS);
    CHECK(sb_park(deadline) == -ETIMEDOUT && sb_now() >= deadline);
    return unused;
}

TEST(there_is_one_permit_and_a_sleep_leaves_it_alone) {
    START(.parallelism = 1);
    join(spawn(use_the_permit, NULL));
}

static void *sleep_for_ever(void *deadline) {
    CHECK(sb_sleep_until(*(int64_t *)deadline) == -EINTR);
    CHECK(sb_park(SB_FOREVER) == -EINTR);
    CHECK(sb_interrupted() && !sb_interrupted());
    return NULL;
}

TEST(an_interrupt_ends_a_sleep_and_an_unpark_does_not) {
    START(.parallelism = 1);
    int64_t deadlines[] = {SB_FOREVER, sb_after(3600 * SECONDS)};
    for (size_t i = 0; i < COUNT(deadlines); i++) {
        sb_vthread *thread = spawn(sleep_for_ever, &deadlines[i]);
        for (int unparks = 0; unparks < 2; unparks++) {
            sb_unpark(sb_vthread_parker(thread));
            AWAIT(stats().carriers.running == 0 && stats().carriers.blocked == 0);
        }
        assert_int_equal(stats().alive, 1);
        sb_interrupt(sb_vthread_parker(thread));
        join(thread);
    }
}

static void *leave_a_mess(void *unused) {
    CHECK(!sb_interrupted() && sb_park(0) == -ETIMEDOUT && sb_pin_end() == -EPERM);
    sb_interrupt(sb_parker_self());
    sb_unpark(sb_parker_self());
    sb_pin_begin();
    CHECK(sb_blocking_begin() == 0 && sb_blocking_begin() == 0);
    return unused;
}

TEST(a_thread_inherits_nothing_from_one_that_has_ended) {
    START(.parallelism = 1, .max_pool_size = 1);
    for (int i = 0; i < 3; i++)
        join(spawn(leave_a_mess, NULL));
}

static void *sleep_at_random(void *unused) {
    for (int i = 0; i < 3; i++) {
        int64_t deadline = sb_after(test_random() % (10 * MILLISECONDS));
        CHECK(sb_sleep_until(deadline) == 0 && sb_now() >= deadline);
    }
    return unused;
}

TEST(sleepers_wake_no_sooner_than_asked_though_a_later_timer_is_set) {
    static sb_vthread *sleepers[SCALED(1000)];
    START(.parallelism = 1, .max_pool_size = 1);
    int64_t later = sb_after(3600 * SECONDS);
    sb_vthread *last = spawn(sleep_for_ever, &later);
    spawn_all(sleepers, COUNT(sleepers), sleep_at_random, NULL);
    join_all(sleepers, COUNT(sleepers));
    sb_interrupt(sb_vthread_parker(last));
    join(last);
}

static void count_and_set_again(void *count);
static const sb_local_key plain_key, stubborn_key = {.destroy = count_and_set_again};

static void count_and_set_again(void *count) {
    CHECK(sb_local_get(&stubborn_key) == NULL && sb_local_get(&plain_key) == count);
    sb_sleep_until(sb_after(10000));
    ++*(int *)count;
    CHECK(sb_local_set(&stubborn_key, count) == 0);
}

static void *use_locals(void *count) {
    CHECK(sb_local_get(&plain_key) == NULL);
    CHECK(sb_local_set(&plain_key, &count) == 0 && sb_local_set(&plain_key, count) == 0);
    CHECK(sb_local_set(&stubborn_key, count) == 0);
    sb_yield();
    CHECK(sb_local_get(&plain_key) == count);
    return NULL;
}

TEST(locals_are_private_and_destroyed_before_the_join_returns) {
    START(.parallelism = 1);
    for (int round = 0; round < 2; round++) {
        int counts[2] = {0};
        join_all((sb_vthread *[]){spawn(use_locals, counts), spawn(use_locals, counts + 1)}, 2);
        assert_true(counts[0] == 4 && counts[1] == 4);
    }
    assert_int_equal(sb_local_set(&plain_key, &scheduler), -EPERM);
    assert_null(sb_local_get(&plain_key));
}

static char order[16];
static size_t steps;

static void *take_three_steps(void *name) {
    for (int i = 0; i < 3; i++, sb_yield())
        order[steps++] = *(char *)name;
    return NULL;
}

static void *start_three(void *unused) {
    sb_vthread *threads[3];
    for (int i = 0; i < 3; i++)
        threads[i] = spawn(take_three_steps, &"abc"[i]);
    join_all(threads, 3);
    return unused;
}

TEST(yielders_take_turns_in_order) {
    START(.parallelism = 1, .max_pool_size = 1);
    steps = 0;
    join(spawn(start_three, NULL));
    assert_string_equal(order, "abcabcabc");
}

static void *beget(void *argument) {
    atomic_int *left = argument;
    sb_sleep_until(sb_after(200000));
    if (--*left > 0)
        CHECK(sb_vthread_spawn(NULL, NULL, beget, left) == 0);
    return left;
}

TEST(destroy_waits_for_descendants_and_handles_outlive_it) {
    START(.parallelism = 2);
    atomic_int left = 20;
    sb_vthread *first = spawn(beget, &left);
    stop_scheduler();
    assert_int_equal(left, 0);
    assert_ptr_equal(join(first), &left);
}

static void *unpark(void *parker) {
    sb_unpark(parker);
    return NULL;
}

static void *park_once(void *unused) {
    sb_park(SB_FOREVER);
    return unused;
}

static void *use_a_scheduler_briefly(void *unused) {
    for (int i = 0; i < 60; i++) {
        sb_scheduler *brief;
        sb_scheduler_options options = {
            .parallelism = 2, .max_pool_size = 4, .policy = policy, .stack_size = 40000};
        sb_vthread *thread;
        CHECK(sb_scheduler_create(&brief, &options) == 0);
        CHECK(sb_vthread_spawn(brief, &thread, park_once, NULL) == 0);
        pthread_t waker = start_thread(unpark, sb_vthread_parker(thread));
        join(thread);
        CHECK(sb_scheduler_destroy(brief) == 0);
        pthread_join(waker, NULL);
    }
    return unused;
}

TEST(a_scheduler_is_destroyed_right_after_an_outside_unpark_and_a_join) {
    START(.parallelism = 1);
    race_reset(3);
    use_a_scheduler_briefly(NULL);
    join(spawn(use_a_scheduler_briefly, NULL));
}

enum { MAX_CARRIERS = 4 };
static uint64_t mounted_on[MAX_CARRIERS];
static atomic_uint mounts, starts, stops;

static void follow_mounts(void *context, const sb_scheduler_event *event) {
    CHECK(context == mounted_on && event->carrier < MAX_CARRIERS && event->time <= sb_now());
    if (event->kind == SB_EVENT_MOUNT) {
        CHECK(mounted_on[event->carrier] == 0);
        mounted_on[event->carrier] = event->thread;
        mounts++;
    } else if (event->kind == SB_EVENT_UNMOUNT) {
        CHECK(mounted_on[event->carrier] == event->thread);
        mounted_on[event->carrier] = 0;
    }
}

static void count_start(void *context, unsigned index) {
    starts += context == mounted_on && index < MAX_CARRIERS;
}

static void count_stop(void *context, unsigned index) {
    stops += context == mounted_on && mounted_on[index] == 0;
}

TEST(hooks_see_each_carrier_and_each_mount) {
    mounts = 0;
    starts = 0;
    stops = 0;
    START(.parallelism = 2, .max_pool_size = MAX_CARRIERS, .trace_mounts = true,
          .on_event = follow_mounts, .on_start = count_start, .on_stop = count_stop,
          .hook_context = mounted_on);
    join(spawn(add_up_a_tree, (void *)50));
    assert_true(mounts > 99);
    assert_int_equal(mounts, stats().mounts);
    stop_scheduler();
    assert_true(starts > 0 && starts == stops);
}

TEST(an_os_thread_needs_no_scheduler_of_its_own) {
    assert_int_equal(join(spawn(add_up_a_tree, (void *)10)), 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BOTH(results_reach_joiners_of_either_kind),
        GUARDED(ids_are_not_used_again),
        BOTH(a_thread_is_detached_at_birth_while_it_runs_or_after_its_end),
        BOTH(a_join_that_times_out_or_is_interrupted_keeps_the_handle),
        JDK(misuse_is_an_error),
        GUARDED(bad_options_are_refused),
        BOTH(there_is_one_permit_and_a_sleep_leaves_it_alone),
        BOTH(an_interrupt_ends_a_sleep_and_an_unpark_does_not),
        BOTH(a_thread_inherits_nothing_from_one_that_has_ended),
        BOTH(sleepers_wake_no_sooner_than_asked_though_a_later_timer_is_set),
        BOTH(locals_are_private_and_destroyed_before_the_join_returns),
        BOTH(yielders_take_turns_in_order),
        BOTH(destroy_waits_for_descendants_and_handles_outlive_it),
        BOTH(a_scheduler_is_destroyed_right_after_an_outside_unpark_and_a_join),
        BOTH(hooks_see_each_carrier_and_each_mount),
        GUARDED(an_os_thread_needs_no_scheduler_of_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
