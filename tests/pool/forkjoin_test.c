#include "pool/system/barrier.h"
#include "tests/pool/fixtures.h"
#include "tests/support/child.h"
#include "tests/support/seccomp.h"

TEST(random_trees_are_counted_right_under_every_order_and_wait_policy) {
    race_reset(16);
    for (sb_order order = SB_ORDER_LIFO; order <= SB_ORDER_FIFO; order++)
        for (sb_wait_policy wait = SB_WAIT_ADAPTIVE; wait <= SB_WAIT_PARK; wait++)
            for (unsigned workers = 1; workers <= 9; workers *= 3) {
                bool only_spins = wait == SB_WAIT_SPIN || wait == SB_WAIT_PAUSE;
                if (only_spins && workers > 3)
                    continue;
                sb_pool *pool = make_pool(
                    (sb_pool_options){.parallelism = workers, .order = order, .wait = wait});
                for (int round = 0; round < 4; round++)
                    assert_int_equal(count_tree(pool, 3000), 3000);
                assert_int_equal(sb_pool_destroy(pool), 0);
            }
    assert_true(race_visits("join.helped") > 0);
    assert_true(race_visits("join.blocked") > 0);
    assert_true(race_visits("deque.remove") > 0);
    race_reset(0);
}

static sb_job jobs[4];
static int sequence;

static void append_digit(sb_worker *worker, sb_job *job) {
    (void)worker;
    sequence = sequence * 10 + (int)(job - jobs) + 1;
}

static int fork_jobs(sb_worker *worker, sb_task *task) {
    (void)task;
    for (int i = 0; i < 4; i++) {
        sb_job_init(&jobs[i], append_digit, NULL);
        sb_fork(worker, &jobs[i].task);
    }
    return 0;
}

TEST(a_worker_takes_its_own_jobs_in_the_chosen_order) {
    for (sb_order order = SB_ORDER_LIFO; order <= SB_ORDER_FIFO; order++) {
        sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1, .order = order});
        sequence = 0;
        run_in(pool, fork_jobs);
        assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
        assert_int_equal(sequence, order == SB_ORDER_LIFO ? 4321 : 1234);
        assert_int_equal(stats_of(pool).peak_queue, 4);
        assert_int_equal(stats_of(pool).steals, 0);
        sb_pool_destroy(pool);
    }
}

/* Returns how many times its children ran. They can end only if all eight run at once. */
static int fork_eight_and_sleep(sb_worker *worker, sb_task *task) {
    (void)task;
    gate children[8];
    for (int i = 0; i < 8; i++)
        sb_fork(worker, init_gate(&children[i]));
    for (int i = 0; i < 8; i++)
        TEST_AWAIT(children[i].entered);
    int ran = 0;
    for (int i = 0; i < 8; i++) {
        children[i].open = true;
        ran += sb_join(worker, &children[i].task) == 0;
    }
    return ran;
}

TEST(other_workers_run_all_that_a_sleeping_task_has_forked) {
    race_reset(4);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 9, .wait = SB_WAIT_PARK});
    for (int round = 0; round < 100; round++)
        assert_int_equal(run_in(pool, fork_eight_and_sleep), 8);
    assert_int_equal(stats_of(pool).steals, 800);
    sb_pool_destroy(pool);
    race_reset(0);
}

static gate other_worker;

/* Forks long enough beside a busy worker to lose its fence, then lets that worker go to sleep. */
static int fork_after_a_busy_spell(sb_worker *worker, sb_task *task) {
    (void)task;
    probe child;
    for (int i = 0; i < 2000; i++) {
        sb_fork(worker, init_probe(&child));
        sb_join(worker, &child.task);
    }
    other_worker.open = true;
    test_sleep(test_random() % (2 * MILLISECONDS));
    sb_fork(worker, init_probe(&child));
    TEST_AWAIT(child.runs == 1);
    return sb_join(worker, &child.task);
}

TEST(a_fork_wakes_a_worker_that_went_to_sleep_while_forks_ran_unfenced) {
    race_reset(0);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2, .wait = SB_WAIT_PARK});
    for (int round = 0; round < 50; round++) {
        occupy_worker(pool, &other_worker);
        assert_int_equal(run_in(pool, fork_after_a_busy_spell), 0);
        open_gate(&other_worker);
    }
    assert_int_equal(race_visits("pool.barrier") > 0, sb_process_barrier_enable());
    sb_pool_destroy(pool);
}

static int fork_without_membarrier(void *unused) {
    (void)unused;
    sb_pool_options options = {.parallelism = 2, .wait = SB_WAIT_PARK};
    bool had_barrier = sb_process_barrier_enable();
    sb_pool *made_before = make_pool(options);
    forbid_membarrier();
    sb_pool *pools[] = {made_before, make_pool(options)};
    for (int i = 0; i < 2; i++) {
        race_reset(16);
        for (int round = 0; round < 8; round++) {
            occupy_worker(pools[i], &other_worker);
            assert_int_equal(run_in(pools[i], fork_after_a_busy_spell), 0);
            open_gate(&other_worker);
            assert_int_equal(count_tree(pools[i], 500), 500);
        }
        sb_pool_destroy(pools[i]);
        assert_int_equal(race_visits("fork.unfenced") > 0, i == 0 && had_barrier);
    }
    return 0;
}

TEST(forks_wake_workers_where_membarrier_is_forbidden_from_the_start_or_later) {
    int status = run_in_child(fork_without_membarrier, NULL);
    if (status == EXIT_NO_SECCOMP)
        skip();
    assert_int_equal(status, 0);
}

static void *submit_one_at_a_time(void *pool) {
    for (int i = 0; i < 1500; i++) {
        probe *task = malloc(sizeof *task);
        bool ran = sb_pool_invoke(pool, init_probe(task)) == 0 && task->runs == 1;
        free(task);
        if (!ran)
            return NULL;
    }
    return pool;
}

TEST(submissions_run_while_one_worker_is_busy_and_the_rest_fall_asleep) {
    race_reset(3);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2, .wait = SB_WAIT_PARK});
    gate busy;
    occupy_worker(pool, &busy);
    pthread_t submitters[10]; /* more than there are inboxes */
    for (int count = 1; count <= 10; count += 9) {
        for (int i = 0; i < count; i++)
            assert_int_equal(pthread_create(&submitters[i], NULL, submit_one_at_a_time, pool), 0);
        for (int i = 0; i < count; i++) {
            void *all_ran;
            pthread_join(submitters[i], &all_ran);
            assert_non_null(all_ran);
        }
    }
    assert_true(race_visits("pool.work_found_late") > 0);
    assert_true(race_visits("submit.contended") > 0);
    open_gate(&busy);
    sb_pool_destroy(pool);
    race_reset(0);
}

static int fail_with_eio(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    return -EIO;
}

static int invoke_three(sb_worker *worker, sb_task *task) {
    (void)task;
    probe first, last;
    sb_task failing;
    sb_task_init(&failing, fail_with_eio);
    sb_task *all[] = {init_probe(&first), &failing, init_probe(&last)};
    int result = sb_invoke_all(worker, all, 3);
    return first.runs == 1 && last.runs == 1 && sb_join(worker, &failing) == result ? result : 1;
}

TEST(an_error_reaches_the_joiner_after_the_other_tasks_have_run) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2});
    assert_int_equal(run_in(pool, invoke_three), -EIO);
    sb_pool_destroy(pool);
}

TEST(contradictory_options_are_refused) {
    const sb_pool_options bad[] = {{.parallelism = 4, .max_pool_size = 3},
                                   {.parallelism = 2, .min_runnable = 3},
                                   {.parallelism = SB_POOL_MAX_SIZE + 1},
                                   {.wait = (sb_wait_policy)99},
                                   {.order = (sb_order)2},
                                   {.keep_alive_ns = -1},
                                   {.stack_size = 1},
                                   {.caller = (sb_caller_role)3}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        sb_pool *pool;
        assert_int_equal(sb_pool_create(&pool, &bad[i]), -EINVAL);
        assert_null(pool);
    }
}

TEST(a_shutdown_finishes_what_it_accepted_and_rejects_the_rest) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    gate busy;
    occupy_worker(pool, &busy);
    probe accepted, late;
    assert_int_equal(sb_pool_submit(pool, init_probe(&accepted)), 0);
    assert_int_equal(sb_pool_shutdown(pool), 0);
    assert_int_equal(sb_pool_submit(pool, init_probe(&late)), -ESHUTDOWN);
    assert_int_equal(sb_task_wait(&late.task, SB_FOREVER), -ESHUTDOWN);
    assert_int_equal(sb_pool_await_termination(pool, sb_after(MILLISECONDS)), -ETIMEDOUT);
    open_gate(&busy);
    assert_int_equal(sb_pool_await_termination(pool, SB_FOREVER), 0);
    assert_int_equal(accepted.runs, 1);
    assert_int_equal(late.runs, 0);
    assert_int_equal(stats_of(pool).threads, 0);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_trees_are_counted_right_under_every_order_and_wait_policy),
        cmocka_unit_test(a_worker_takes_its_own_jobs_in_the_chosen_order),
        cmocka_unit_test(other_workers_run_all_that_a_sleeping_task_has_forked),
        cmocka_unit_test(a_fork_wakes_a_worker_that_went_to_sleep_while_forks_ran_unfenced),
        cmocka_unit_test(forks_wake_workers_where_membarrier_is_forbidden_from_the_start_or_later),
        cmocka_unit_test(submissions_run_while_one_worker_is_busy_and_the_rest_fall_asleep),
        cmocka_unit_test(an_error_reaches_the_joiner_after_the_other_tasks_have_run),
        cmocka_unit_test(contradictory_options_are_refused),
        cmocka_unit_test(a_shutdown_finishes_what_it_accepted_and_rejects_the_rest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
