#include "tests/pool/fixtures.h"
#include "tests/support/child.h"
#include "tests/support/faults.h"

#include <stealbench/future.h>

enum { MAX_WORKERS = 3, OVERFLOWING = 600 }; /* tasks: a queue has to grow twice */

static unsigned workers;
static probe probes[OVERFLOWING];

static bool is_shortage(int result) {
    return result == -ENOMEM || result == -EAGAIN;
}

static bool ran_or_was_refused(int result, int runs) {
    return result == 0 ? runs == 1 : is_shortage(result) && runs == 0;
}

static void overflow_an_inbox(sb_pool *pool) {
    gate busy[MAX_WORKERS];
    int refusals[OVERFLOWING];
    for (unsigned i = 0; i < workers; i++)
        sb_pool_submit(pool, init_gate(&busy[i]));
    for (int i = 0; i < OVERFLOWING; i++)
        refusals[i] = sb_pool_submit(pool, init_probe(&probes[i]));
    for (unsigned i = 0; i < workers; i++)
        busy[i].open = true;
    for (unsigned i = 0; i < workers; i++) {
        int result = sb_task_wait(&busy[i].task, SB_FOREVER);
        assert_true(ran_or_was_refused(result, busy[i].entered));
    }
    for (int i = 0; i < OVERFLOWING; i++) {
        assert_int_equal(sb_task_wait(&probes[i].task, SB_FOREVER), refusals[i]);
        assert_true(ran_or_was_refused(refusals[i], probes[i].runs));
    }
}

/* Returns how many children were lost. */
static int overflow_a_deque(sb_worker *worker, sb_task *task) {
    (void)task;
    int refusals[OVERFLOWING], lost = 0;
    for (int i = 0; i < OVERFLOWING; i++)
        refusals[i] = sb_fork(worker, init_probe(&probes[i]));
    for (int i = 0; i < OVERFLOWING; i++)
        lost += sb_join(worker, &probes[i].task) != refusals[i] ||
                !ran_or_was_refused(refusals[i], probes[i].runs);
    return lost;
}

static void block_every_worker(sb_pool *pool) {
    blocker tasks[MAX_WORKERS];
    for (unsigned i = 0; i < workers; i++) {
        submit_blocker(pool, &tasks[i], true);
        /* Without a new thread, a task has to wait for a blocked one. */
        for (int64_t patience = sb_after(20 * MILLISECONDS); sb_now() < patience;)
            if (tasks[i].blocked || sb_task_wait(&tasks[i].task, sb_after(100000)) != -ETIMEDOUT)
                break;
    }
    for (unsigned i = 0; i < workers; i++)
        tasks[i].open = true;
    for (unsigned i = 0; i < workers; i++) {
        int result = open_blocker(&tasks[i]);
        assert_true(ran_or_was_refused(result, tasks[i].blocked));
    }
}

static int count_run(sb_worker *worker, void *runs, int error, void **value) {
    (void)worker, (void)error, (void)value;
    ++*(int *)runs;
    return 0;
}

static void chain_futures(sb_pool *pool) {
    sb_future futures[2];
    int runs[2] = {0};
    sb_future_run(&futures[0], pool, count_run, &runs[0]);
    sb_future_then(&futures[1], &futures[0], pool, count_run, &runs[1]);
    for (int i = 0; i < 2; i++) {
        int result = sb_future_await(&futures[i], SB_FOREVER, NULL);
        assert_true(ran_or_was_refused(result, runs[i]));
    }
}

static void assert_recovers(sb_pool *pool, unsigned parallelism) {
    faults_end();
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    gate busy[MAX_WORKERS];
    for (unsigned i = 0; i < parallelism; i++)
        occupy_worker(pool, &busy[i]);
    for (unsigned i = 0; i < parallelism; i++)
        open_gate(&busy[i]);
    assert_int_equal(count_tree(pool, 100), 100);
}

static void use_a_pool(void) {
    sb_pool *pool;
    int error = sb_pool_create(&pool, &(sb_pool_options){.parallelism = workers});
    if (error) {
        assert_int_equal(error, -ENOMEM);
        assert_null(pool);
        return;
    }
    chain_futures(pool);
    overflow_an_inbox(pool);
    error = run_in(pool, overflow_a_deque);
    assert_true(error == 0 || is_shortage(error));
    block_every_worker(pool);
    assert_recovers(pool, workers);
    assert_int_equal(sb_pool_destroy(pool), 0);
    assert_int_equal(faults_live_threads(), 0);
}

static void use_a_pool_without_leaks(void) {
    use_a_pool();
    assert_int_equal(faults_live_blocks(), 0);
}

TEST(any_failure_is_an_error_that_loses_no_task_and_leaks_nothing) {
    for (workers = 1; workers <= MAX_WORKERS; workers += 2)
        assert_true(faults_sweep(faults_stock_parkers, use_a_pool_without_leaks) >= 2 * 15);
}

TEST(threads_that_get_no_parker_still_work) {
    workers = 2;
    assert_true(faults_sweep(NULL, use_a_pool) >= 2 * 15);
}

static void use_the_common_pool(void) {
    sb_pool *pool;
    int error = sb_pool_common(&pool);
    if (error) {
        assert_int_equal(error, -ENOMEM);
        assert_int_equal(faults_live_blocks(), 0);
        faults_end();
        assert_int_equal(sb_pool_common(&pool), 0);
    }
    chain_futures(pool);
    assert_recovers(pool, 1);
}

TEST(the_common_pool_works_after_a_failed_first_use) {
    assert_true(faults_sweep(NULL, use_the_common_pool) >= 2 * 8);
}

static int attempt_many_starts(void *unused) {
    (void)unused;
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2});
    gate busy;
    occupy_worker(pool, &busy);
    faults_begin(1, true);
    int64_t began = sb_now();
    for (int i = 0; i < 200; i++)
        assert_int_equal(sb_pool_submit(pool, init_probe(&probes[i])), 0);
    assert_in_range(faults_calls(), 1, 2 + (sb_now() - began) / MILLISECONDS);
    faults_end();
    open_gate(&busy);
    assert_recovers(pool, 2);
    return sb_pool_destroy(pool);
}

TEST(a_thread_that_could_not_start_is_not_tried_again_at_each_task) {
    assert_int_equal(run_in_child(attempt_many_starts, NULL), 0);
}

typedef struct {
    sb_pool *pool;
    bool is_cancelled;
    probe work;
    atomic_bool is_accepted, has_returned;
} submitter;

static void *submit_one(void *argument) {
    submitter *self = argument;
    if (self->is_cancelled)
        pthread_cancel(pthread_self());
    self->is_accepted = sb_pool_submit(self->pool, init_probe(&self->work)) == 0;
    self->has_returned = true;
    return NULL;
}

typedef struct {
    unsigned parallelism;
    bool is_short, is_cancelled; /* of the second submitter: it gets no thread; it is cancelled */
} start_race;

/* Submits while the pool's first thread is being started. */
static int submit_during_a_start(void *argument) {
    const start_race *race = argument;
    race_reset(0);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = race->parallelism});
    submitter first = {.pool = pool}, second = {.pool = pool, .is_cancelled = race->is_cancelled};
    race_trap("pool.starting");
    pthread_t threads[2] = {start_thread(submit_one, &first)};
    race_await_trapped("pool.starting");
    faults_begin(race->is_short ? 2 : 0, true); /* the first call starts the submitter */
    threads[1] = start_thread(submit_one, &second);
    TEST_AWAIT(second.has_returned || race_visits("pool.awaits_start"));
    assert_int_equal(faults_end(), race->is_short);
    race_release("pool.starting");
    join_threads(threads, 2);
    assert_true(first.is_accepted && second.is_accepted);
    assert_int_equal(sb_task_wait(&first.work.task, SB_FOREVER), 0);
    assert_int_equal(sb_task_wait(&second.work.task, SB_FOREVER), 0);
    return sb_pool_destroy(pool);
}

TEST(a_task_is_accepted_if_another_submitter_gets_the_last_thread) {
    start_race race = {.parallelism = 2, .is_short = true};
    assert_int_equal(run_in_child(submit_during_a_start, &race), 0);
}

TEST(a_submitter_is_not_cancelled_while_it_waits_for_a_start) {
    start_race race = {.parallelism = 1, .is_cancelled = true};
    assert_int_equal(run_in_child(submit_during_a_start, &race), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_failure_is_an_error_that_loses_no_task_and_leaks_nothing),
        cmocka_unit_test(a_thread_that_could_not_start_is_not_tried_again_at_each_task),
        cmocka_unit_test(a_task_is_accepted_if_another_submitter_gets_the_last_thread),
        cmocka_unit_test(a_submitter_is_not_cancelled_while_it_waits_for_a_start),
        cmocka_unit_test(threads_that_get_no_parker_still_work),
        cmocka_unit_test(the_common_pool_works_after_a_failed_first_use)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
