/* Typed tasks with the rest of the library. typed_races_test.c has the deque's own races. */
#include "tests/pool/typed_fixtures.h"
#include "tests/support/faults.h"

#include <stealbench/lock.h>
#include <stealbench/vthread.h>

static const subtree mixed = {.size = 500, .ordinary_percent = 30};
static sb_pool *pools[2];
static atomic_int failures;

static void invoke_in_both_pools(sb_worker *worker) {
    errand pending; /* which the invoke must not overwrite */
    fork_errand(worker, &pending, true, do_nothing);
    for (int i = 0; i < 2; i++)
        failures += check_tree(pools[i], mixed) != 0;
    join_errand(worker, &pending);
}

static void *invoke_from_a_virtual_thread(void *pool) {
    failures += check_tree(pool, mixed) != 0;
    return NULL;
}

TEST(an_invoke_works_from_outside_from_any_worker_and_from_a_virtual_thread) {
    race_reset(8);
    failures = 0;
    for (int i = 0; i < 2; i++)
        pools[i] = make_pool((sb_pool_options){.parallelism = 3});
    sb_scheduler *scheduler;
    assert_int_equal(sb_scheduler_create(&scheduler, NULL), 0);
    sb_vthread *threads[8];
    for (int i = 0; i < 8; i++)
        assert_int_equal(
            sb_vthread_spawn(scheduler, &threads[i], invoke_from_a_virtual_thread, pools[i % 2]),
            0);
    for (int i = 0; i < 8; i++) {
        assert_int_equal(check_tree(pools[0], mixed), 0);
        perform_in(pools[i % 2], invoke_in_both_pools);
    }
    for (int i = 0; i < 8; i++)
        assert_int_equal(sb_vthread_join(threads[i], NULL), 0);
    assert_int_equal(failures, 0);
    assert_int_equal(sb_scheduler_destroy(scheduler), 0);
    for (int i = 0; i < 2; i++)
        sb_pool_destroy(pools[i]);
}

TEST(an_invoke_that_is_refused_leaves_the_result_alone) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    sb_pool_shutdown(pool);
    int result = 7;
    assert_int_equal(perform_invoke(pool, do_nothing, &result), -ESHUTDOWN);
    assert_int_equal(result, 7);
    sb_pool_destroy(pool);
}

enum { MANY = 40 };
static action *each_child;

static void fork_many(sb_worker *worker) {
    errand children[MANY];
    for (int i = 0; i < MANY; i++)
        fork_errand(worker, &children[i], test_random() % 4, each_child);
    for (int i = MANY - 1; i >= 0; i--)
        join_errand(worker, &children[i]);
}

static sb_lock lock;
static int trees_under_lock;

static void walk_under_lock(sb_worker *worker) {
    sb_lock_acquire(&lock);
    subtree nodes = {.size = 200, .ordinary_percent = test_random() % 2 * 50};
    trees_under_lock += sb_lock_holds(&lock) == 1 && check_tree(sb_worker_pool(worker), nodes) == 0;
    sb_lock_release(&lock);
}

TEST(tasks_that_fork_and_join_under_one_lock_all_finish_and_never_share_it) {
    race_reset(4);
    assert_int_equal(sb_lock_init(&lock, SB_SYNC_BARGING, SB_WAIT_PARK), 0);
    each_child = walk_under_lock;
    for (unsigned round = 0; round < 6 || race_visits("join.helped") == 0; round++) {
        sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2 + round % 3 * 4});
        trees_under_lock = 0;
        perform_in(pool, fork_many);
        assert_int_equal(trees_under_lock, MANY);
        sb_pool_destroy(pool);
    }
}

static atomic_int sleepers;
static int sleepers_at_once;

static void block_until_enough_do(sb_worker *worker) {
    (void)worker;
    failures += sb_blocking_begin() != 0;
    sleepers++;
    TEST_AWAIT(sleepers >= sleepers_at_once);
    sb_blocking_end();
}

TEST(spares_take_the_forks_of_a_task_that_blocks_up_to_the_cap_and_then_retire) {
    race_reset(4);
    failures = 0;
    each_child = block_until_enough_do;
    for (unsigned cap = 4; cap <= MANY; cap *= 10) {
        sb_pool *pool = make_pool((sb_pool_options){
            .parallelism = 1, .max_pool_size = cap, .keep_alive_ns = 5 * MILLISECONDS});
        sleepers = 0;
        sleepers_at_once = (int)cap;
        perform_in(pool, fork_many);
        assert_int_equal(sleepers, MANY);
        assert_int_equal(stats_of(pool).peak_threads, cap);
        TEST_AWAIT(stats_of(pool).threads == 0);
        assert_int_equal(check_tree(pool, mixed), 0);
        sb_pool_destroy(pool);
    }
    assert_int_equal(failures, 0);
}

static atomic_int nodes_until_shutdown;

static void count_down_to_shutdown(void) {
    if (atomic_fetch_sub_explicit(&nodes_until_shutdown, 1, memory_order_relaxed) == 0)
        sb_pool_shutdown_now(pools[0]);
}

TEST(after_shutdown_now_typed_tasks_still_run_once_and_ordinary_ones_are_cancelled) {
    race_reset(8);
    int cancelled = 0;
    for (unsigned round = 0; round < 60; round++) {
        pools[0] = make_pool((sb_pool_options){.parallelism = 2 + round % 5});
        subtree nodes = {
            .size = 2000, .ordinary_percent = round % 2 * 20, .at_node = count_down_to_shutdown};
        nodes_until_shutdown = (int)(test_random() % 1500);
        int result = check_tree(pools[0], nodes);
        assert_true(result == 0 || (result == -ECANCELED && nodes.ordinary_percent));
        cancelled += result != 0;
        assert_int_equal(sb_pool_await_termination(pools[0], SB_FOREVER), 0);
        sb_pool_destroy(pools[0]);
    }
    assert_true(cancelled > 0);
}

static gate thief;
static atomic_int runs;

static void count_run(sb_worker *worker) {
    (void)worker;
    runs++;
}

static void join_what_a_thief_has_dropped(sb_worker *worker) {
    sb_pool *pool = sb_worker_pool(worker);
    errand child;
    fork_errand(worker, &child, true, count_run);
    failures += stats_of(pool).queued != 1;
    sb_pool_shutdown_now(pool);
    thief.open = true;
    TEST_AWAIT(stats_of(pool).steals == 1 && stats_of(pool).running == 1);
    failures += runs != 0;
    join_errand(worker, &child);
}

TEST(a_task_stolen_after_shutdown_now_runs_at_its_join) {
    race_reset(0);
    failures = 0;
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2});
    occupy_worker(pool, &thief);
    perform_in(pool, join_what_a_thief_has_dropped);
    open_gate(&thief);
    assert_int_equal(runs, 1);
    assert_int_equal(failures, 0);
    sb_pool_destroy(pool);
}

static void use_a_pool(void) {
    sb_pool *pool;
    if (sb_pool_create(&pool, &(sb_pool_options){.parallelism = 3}) == 0) {
        int result = check_tree(pool, mixed);
        assert_true(result == 0 || result == -ENOMEM || result == -EAGAIN);
        faults_end();
        assert_int_equal(check_tree(pool, mixed), 0);
        assert_int_equal(sb_pool_destroy(pool), 0);
    }
    assert_int_equal(faults_live_blocks(), 0);
    assert_int_equal(faults_live_threads(), 0);
}

TEST(a_failed_allocation_refuses_the_invoke_or_does_no_harm) {
    assert_true(faults_sweep(faults_stock_parkers, use_a_pool) >= 2 * 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_refuses_the_invoke_or_does_no_harm),
        cmocka_unit_test(an_invoke_works_from_outside_from_any_worker_and_from_a_virtual_thread),
        cmocka_unit_test(an_invoke_that_is_refused_leaves_the_result_alone),
        cmocka_unit_test(tasks_that_fork_and_join_under_one_lock_all_finish_and_never_share_it),
        cmocka_unit_test(spares_take_the_forks_of_a_task_that_blocks_up_to_the_cap_and_then_retire),
        cmocka_unit_test(
            after_shutdown_now_typed_tasks_still_run_once_and_ordinary_ones_are_cancelled),
        cmocka_unit_test(a_task_stolen_after_shutdown_now_runs_at_its_join)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
