#include "tests/pool/fixtures.h"

static void start_blocker(sb_pool *pool, blocker *self) {
    assert_int_equal(submit_blocker(pool, self, false), 0);
    TEST_AWAIT(self->started);
}

static void block(blocker *self) {
    self->go = true;
    TEST_AWAIT(self->blocked);
}

TEST(compensation_first_wakes_an_idle_worker) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 3});
    gate busy, leaving;
    blocker task;
    occupy_worker(pool, &busy);
    occupy_worker(pool, &leaving);
    start_blocker(pool, &task);
    open_gate(&leaving);
    TEST_AWAIT(stats_of(pool).running == 2);
    race_reset(0);
    block(&task);
    assert_int_equal(race_visits("pool.wake"), 1);
    assert_int_equal(stats_of(pool).threads_started, 3);
    assert_int_equal(open_blocker(&task), 0);
    open_gate(&busy);
    sb_pool_destroy(pool);
}

TEST(a_spare_starts_only_when_none_is_idle_and_too_few_would_run) {
    const unsigned threads_after[3][3] = {{3, 3, 4}, {3, 4, 4}, {4, 4, 4}};
    for (unsigned min_runnable = 1; min_runnable <= 3; min_runnable++) {
        sb_pool *pool =
            make_pool((sb_pool_options){.parallelism = 3, .min_runnable = min_runnable});
        blocker tasks[3];
        for (int i = 0; i < 3; i++)
            start_blocker(pool, &tasks[i]);
        for (unsigned i = 0; i < 3; i++) {
            block(&tasks[i]);
            assert_int_equal(stats_of(pool).threads, threads_after[min_runnable - 1][i]);
            assert_int_equal(stats_of(pool).blocked, i + 1);
            TEST_AWAIT(stats_of(pool).running == 2 - i);
        }
        invoke_probe(pool);
        for (int i = 0; i < 3; i++)
            assert_int_equal(open_blocker(&tasks[i]), 0);
        sb_pool_destroy(pool);
    }
}

TEST(at_the_cap_a_caller_blocks_or_by_option_fails) {
    for (int fails = 0; fails <= 1; fails++) {
        sb_pool *pool = make_pool(
            (sb_pool_options){.parallelism = 1, .max_pool_size = 2, .fail_at_cap = fails});
        blocker first, second;
        start_blocker(pool, &first);
        block(&first);
        assert_int_equal(submit_blocker(pool, &second, true), 0);
        TEST_AWAIT(second.blocked || sb_task_done(&second.task));
        assert_int_equal(stats_of(pool).blocked, fails ? 1 : 2);
        assert_int_equal(open_blocker(&second), fails ? -EAGAIN : 0);
        assert_int_equal(open_blocker(&first), 0);
        invoke_probe(pool);
        assert_int_equal(stats_of(pool).peak_threads, 2);
        sb_pool_destroy(pool);
    }
}

/* Returns the blocked count after each step, as digits. The last end is one too many. */
static int nest_blocking(sb_worker *worker, sb_task *task) {
    (void)task;
    int digits = 0;
    for (int step = 0; step < 5; step++) {
        if (step >= 2)
            sb_blocking_end();
        else if (sb_blocking_begin() != 0)
            return -1;
        digits = digits * 10 + (int)stats_of(sb_worker_pool(worker)).blocked;
    }
    return digits;
}

TEST(nested_blocking_counts_once_and_outside_a_pool_not_at_all) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    assert_int_equal(sb_blocking_begin(), 0);
    assert_int_equal(run_in(pool, nest_blocking), 11100);
    sb_blocking_end();
    assert_int_equal(stats_of(pool).threads_started, 2);
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    sb_pool_destroy(pool);
}

enum { PARALLELISM = 3, CAP = 6 };

static void flood_with_blockers(sb_pool *pool) {
    static blocker tasks[10 * CAP];
    for (int i = 0; i < 10 * CAP; i++)
        assert_int_equal(submit_blocker(pool, &tasks[i], true), 0);
    TEST_AWAIT(stats_of(pool).blocked == CAP && stats_of(pool).running == 0);
    assert_int_equal(stats_of(pool).queued, 9 * CAP);
    for (int i = 0; i < 10 * CAP; i++)
        tasks[i].open = true;
    for (int i = 0; i < 10 * CAP; i++)
        assert_int_equal(open_blocker(&tasks[i]), 0);
    assert_int_equal(stats_of(pool).peak_threads, CAP);
}

static void assert_parallelism_is_exact(sb_pool *pool) {
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    gate busy[PARALLELISM];
    for (int i = 0; i < PARALLELISM; i++)
        occupy_worker(pool, &busy[i]);
    probe extra;
    assert_int_equal(sb_pool_submit(pool, init_probe(&extra)), 0);
    assert_int_equal(sb_task_wait(&extra.task, sb_after(5 * MILLISECONDS)), -ETIMEDOUT);
    for (int i = 0; i < PARALLELISM; i++)
        open_gate(&busy[i]);
    assert_int_equal(sb_task_wait(&extra.task, SB_FOREVER), 0);
}

TEST(after_ten_times_the_cap_have_blocked_parallelism_recovers_and_spares_retire) {
    race_reset(8);
    sb_pool *pool = make_pool((sb_pool_options){
        .parallelism = PARALLELISM, .max_pool_size = CAP, .keep_alive_ns = 30 * MILLISECONDS});
    for (int trickles = 0; trickles <= 1; trickles++) {
        flood_with_blockers(pool);
        assert_parallelism_is_exact(pool);
        for (; stats_of(pool).threads > (trickles ? PARALLELISM : 0); test_sleep(MILLISECONDS))
            if (trickles)
                invoke_probe(pool);
    }
    assert_true(race_visits("blocking.spare") > 0);
    sb_pool_destroy(pool);
    race_reset(0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compensation_first_wakes_an_idle_worker),
        cmocka_unit_test(a_spare_starts_only_when_none_is_idle_and_too_few_would_run),
        cmocka_unit_test(at_the_cap_a_caller_blocks_or_by_option_fails),
        cmocka_unit_test(nested_blocking_counts_once_and_outside_a_pool_not_at_all),
        cmocka_unit_test(
            after_ten_times_the_cap_have_blocked_parallelism_recovers_and_spares_retire)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
