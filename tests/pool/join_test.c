#include "tests/pool/fixtures.h"

#include <stealbench/lock.h>

TEST(a_task_cancelled_in_a_queue_never_runs_and_one_that_runs_can_tell) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    gate running;
    probe queued;
    occupy_worker(pool, &running);
    assert_int_equal(sb_pool_submit(pool, init_probe(&queued)), 0);
    assert_true(sb_task_cancel(&queued.task));
    assert_false(sb_task_cancelled(&running.task));
    assert_true(sb_task_cancel(&running.task));
    assert_true(sb_task_cancelled(&running.task));
    open_gate(&running);
    assert_int_equal(sb_task_wait(&queued.task, SB_FOREVER), -ECANCELED);
    assert_int_equal(queued.runs, 0);
    assert_false(sb_task_cancel(&running.task));
    sb_pool_destroy(pool);
}

/* Returns how many joins disagreed with what had happened to their task. */
static int cancel_under_thieves(sb_worker *worker, sb_task *task) {
    (void)task;
    int wrong = 0;
    for (int ran = 0, cancelled = 0; ran < 200 || cancelled < 200;) {
        probe child;
        sb_fork(worker, init_probe(&child));
        if (test_random() % 2)
            test_sleep(1000);
        bool in_time = sb_task_cancel(&child.task);
        int result = sb_join(worker, &child.task);
        wrong += child.runs != (result == 0) || (result != 0 && (result != -ECANCELED || !in_time));
        ran += result == 0;
        cancelled += result != 0;
    }
    return wrong;
}

TEST(a_cancel_that_races_with_a_thief_has_one_outcome) {
    race_reset(4);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 4});
    assert_int_equal(run_in(pool, cancel_under_thieves), 0);
    sb_pool_destroy(pool);
    race_reset(0);
}

static int unfork_in_and_out_of_order(sb_worker *worker, sb_task *task) {
    (void)task;
    probe older, newer;
    sb_fork(worker, init_probe(&older));
    sb_fork(worker, init_probe(&newer));
    bool right = !sb_try_unfork(worker, &older.task);
    right &= sb_try_unfork(worker, &newer.task);
    right &= !sb_try_unfork(worker, &newer.task);
    right &= sb_join_until(worker, &older.task, sb_now()) == 0;
    return right && older.runs == 1 && newer.runs == 0;
}

TEST(only_the_newest_fork_comes_back_and_a_late_join_still_runs_a_local_task) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    assert_int_equal(run_in(pool, unfork_in_and_out_of_order), true);
    sb_pool_destroy(pool);
}

static int time_out_on_a_stolen_task(sb_worker *worker, sb_task *task) {
    (void)task;
    gate child;
    sb_fork(worker, init_gate(&child));
    TEST_AWAIT(child.entered);
    bool right = !sb_try_unfork(worker, &child.task);
    int64_t deadline = sb_after(2 * MILLISECONDS);
    right &= sb_join_until(worker, &child.task, deadline) == -ETIMEDOUT && sb_now() >= deadline;
    child.open = true;
    return sb_join(worker, &child.task) == 0 && right;
}

TEST(a_stolen_task_stays_stolen_and_can_be_joined_again_after_a_timeout) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2});
    assert_int_equal(run_in(pool, time_out_on_a_stolen_task), true);
    assert_int_equal(stats_of(pool).blocked, 0);
    sb_pool_destroy(pool);
}

/* Three workers each hold one link, and each link but the last joins the next. */
static struct {
    sb_task links[3];
    atomic_bool last_started, may_join, may_fork;
    probe descendant;
} chain;

static int run_link(sb_worker *worker, sb_task *task) {
    if (task == &chain.links[2]) {
        chain.last_started = true;
        TEST_AWAIT(chain.may_fork);
        sb_fork(worker, init_probe(&chain.descendant));
        TEST_AWAIT(chain.descendant.runs == 1);
        return sb_join(worker, &chain.descendant.task);
    }
    sb_task_init(task + 1, run_link);
    sb_fork(worker, task + 1);
    TEST_AWAIT(task == &chain.links[0] ? chain.may_join : chain.last_started);
    return sb_join(worker, task + 1);
}

TEST(a_join_helps_down_the_chain_of_thieves_and_with_nothing_else) {
    race_reset(0);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 3, .max_pool_size = 3});
    race_trap("join.blocked"); /* keeps the middle link from helping */
    sb_task_init(&chain.links[0], run_link);
    assert_int_equal(sb_pool_submit(pool, &chain.links[0]), 0);
    race_await_trapped("join.blocked");
    probe unrelated;
    assert_int_equal(sb_pool_submit(pool, init_probe(&unrelated)), 0);
    chain.may_join = true;
    TEST_AWAIT(stats_of(pool).blocked == 1);
    assert_int_equal(unrelated.runs, 0);
    chain.may_fork = true;
    TEST_AWAIT(sb_task_done(&chain.links[2]));
    assert_true(race_visits("join.down_the_chain") > 0);
    race_release("join.blocked");
    assert_int_equal(sb_task_wait(&chain.links[0], SB_FOREVER), 0);
    assert_int_equal(sb_task_wait(&unrelated.task, SB_FOREVER), 0);
    sb_pool_destroy(pool);
}

enum { LOCKERS = 24, TREE_SIZE = 200 };
static sb_lock lock;
static int counted_under_lock;

static int count_under_lock(sb_worker *worker, sb_task *task) {
    (void)task;
    sb_lock_acquire(&lock);
    int error = sb_lock_holds(&lock) == 1 ? 0 : -EDEADLK;
    counted_under_lock += count_tree(sb_worker_pool(worker), TREE_SIZE);
    sb_lock_release(&lock);
    return error;
}

static int fork_lockers(sb_worker *worker, sb_task *task) {
    (void)task;
    sb_task lockers[LOCKERS], *all[LOCKERS];
    for (int i = 0; i < LOCKERS; i++)
        sb_task_init(all[i] = &lockers[i], count_under_lock);
    return sb_invoke_all(worker, all, LOCKERS);
}

TEST(tasks_that_fork_and_join_under_one_lock_all_finish_and_never_share_it) {
    race_reset(4);
    assert_int_equal(sb_lock_init(&lock, SB_SYNC_BARGING, SB_WAIT_PARK), 0);
    for (unsigned round = 0; round < 6 || race_visits("join.helped") == 0; round++) {
        sb_pool *pool = make_pool(
            (sb_pool_options){.parallelism = 2 + round % 3 * 4, .order = (sb_order)(round % 2)});
        counted_under_lock = 0;
        assert_int_equal(run_in(pool, fork_lockers), 0);
        assert_int_equal(counted_under_lock, LOCKERS * TREE_SIZE);
        sb_pool_destroy(pool);
    }
    race_reset(0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_cancelled_in_a_queue_never_runs_and_one_that_runs_can_tell),
        cmocka_unit_test(a_cancel_that_races_with_a_thief_has_one_outcome),
        cmocka_unit_test(only_the_newest_fork_comes_back_and_a_late_join_still_runs_a_local_task),
        cmocka_unit_test(a_stolen_task_stays_stolen_and_can_be_joined_again_after_a_timeout),
        cmocka_unit_test(a_join_helps_down_the_chain_of_thieves_and_with_nothing_else),
        cmocka_unit_test(tasks_that_fork_and_join_under_one_lock_all_finish_and_never_share_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
