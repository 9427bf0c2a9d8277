/* Tasks that wait for other tasks behind a backlog, and how submitters share a pool. */
#include "tests/pool/fixtures.h"
#include "tests/support/capture.h"

#include <stealbench/future.h>

#include <string.h>

enum { REQUESTS = 600, SMALL_CAP = 16 };

static sb_pool *pool;

static int pass_on(sb_worker *worker, void *promise, int error, void **value) {
    (void)worker, (void)value;
    return promise ? sb_future_complete(promise, 0, NULL) : error;
}

static int await_task(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    probe child;
    sb_pool_submit(pool, init_probe(&child));
    return sb_task_wait(&child.task, SB_FOREVER);
}

static int await_future(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    sb_future child;
    sb_future_run(&child, pool, pass_on, NULL);
    return sb_future_await(&child, SB_FOREVER, NULL);
}

/* What it awaits is in no queue, so only the order of the inboxes can help it. */
static int await_indirectly(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    sb_future promise, steps[3];
    sb_future_init(&promise);
    sb_future_run(&steps[0], pool, pass_on, NULL);
    sb_future_then(&steps[1], &steps[0], pool, pass_on, NULL);
    sb_future_then(&steps[2], &steps[1], pool, pass_on, &promise);
    int error = sb_future_await(&promise, sb_after(60000 * MILLISECONDS), NULL);
    return error ? error : sb_future_await(&steps[2], SB_FOREVER, NULL);
}

static unsigned serve_backlog(sb_task_fn *request, unsigned cap) {
    static sb_task requests[REQUESTS];
    pool = make_pool((sb_pool_options){.parallelism = 1, .max_pool_size = cap});
    gate busy;
    occupy_worker(pool, &busy);
    for (int i = 0; i < REQUESTS; i++) {
        sb_task_init(&requests[i], request);
        assert_int_equal(sb_pool_submit(pool, &requests[i]), 0);
    }
    open_gate(&busy);
    for (int i = 0; i < REQUESTS; i++)
        assert_int_equal(sb_task_wait(&requests[i], sb_after(30000 * MILLISECONDS)), 0);
    unsigned peak = stats_of(pool).peak_threads;
    sb_pool_destroy(pool);
    return peak;
}

TEST(a_worker_runs_the_submission_that_it_awaits) {
    assert_int_equal(serve_backlog(await_task, 1), 1);
    assert_int_equal(serve_backlog(await_future, 1), 1);
}

TEST(replacements_serve_the_blocked_before_the_backlog) {
    race_reset(50);
    assert_in_range(serve_backlog(await_indirectly, SMALL_CAP), 2, SMALL_CAP);
    race_reset(0);
}

static int go_deeper(sb_worker *worker, void *depth, int error, void **value) {
    (void)worker, (void)value;
    volatile char frame[2048] = {0};
    if (!depth)
        return error;
    sb_future child;
    sb_future_run(&child, pool, go_deeper, (void *)((uintptr_t)depth - 1));
    return sb_future_await(&child, SB_FOREVER, NULL) + frame[0];
}

TEST(a_long_chain_of_awaits_does_not_overflow_a_stack) {
    pool = make_pool((sb_pool_options){.parallelism = 1, .stack_size = 2 << 20});
    sb_future root;
    sb_future_run(&root, pool, go_deeper, (void *)2000);
    assert_int_equal(sb_future_await(&root, SB_FOREVER, NULL), 0);
    assert_in_range(stats_of(pool).peak_threads, 2, 100);
    sb_pool_destroy(pool);
}

static int await_continuation(sb_worker *worker, void *promise, int error, void **value) {
    (void)worker, (void)error, (void)value;
    sb_future next;
    sb_future_then(&next, promise, pool, pass_on, NULL);
    return sb_future_await(&next, SB_FOREVER, NULL);
}

TEST(a_pool_that_is_stuck_at_its_cap_says_so_and_recovers) {
    pool = make_pool((sb_pool_options){.parallelism = 1, .max_pool_size = 1});
    sb_future promise, waiter;
    probe queued;
    capture errors = capture_errors();
    sb_future_init(&promise);
    sb_future_run(&waiter, pool, await_continuation, &promise);
    sb_pool_submit(pool, init_probe(&queued));
    TEST_AWAIT(stats_of(pool).stalls == 1);
    assert_non_null(strstr(end_capture(errors), "max_pool_size"));
    sb_future_complete(&promise, 0, NULL);
    assert_int_equal(sb_future_await(&waiter, SB_FOREVER, NULL), 0);
    sb_pool_destroy(pool);
    assert_int_equal(queued.runs, 1);
}

enum { SUBMITTERS = 3, EACH = 300 };

typedef struct {
    sb_task task;
    int turn;
} entry;

static entry entries[SUBMITTERS][EACH];
static int turns;

static int note_turn(sb_worker *worker, sb_task *task) {
    (void)worker;
    ((entry *)task)->turn = turns++;
    return 0;
}

static void *submit_entries(void *row) {
    for (entry *each = row; each < (entry *)row + EACH; each++) {
        sb_task_init(&each->task, note_turn);
        sb_pool_submit(pool, &each->task);
    }
    return NULL;
}

static void use_many_spares(void) {
    static blocker crowd[40];
    for (size_t i = 0; i < COUNT(crowd); i++) {
        submit_blocker(pool, &crowd[i], true);
        TEST_AWAIT(crowd[i].blocked);
    }
    for (size_t i = 0; i < COUNT(crowd); i++)
        open_blocker(&crowd[i]);
    sb_pool_await_quiescence(pool, SB_FOREVER);
}

TEST(equal_submitters_take_turns_also_after_many_spares) {
    pool = make_pool((sb_pool_options){.parallelism = 1});
    use_many_spares();
    gate busy;
    occupy_worker(pool, &busy);
    for (int i = 0; i < SUBMITTERS; i++)
        join_threads(&(pthread_t){start_thread(submit_entries, entries[i])}, 1);
    turns = 0;
    open_gate(&busy);
    sb_pool_destroy(pool);
    for (int i = 0; i < SUBMITTERS; i++)
        for (int j = 0; j < EACH; j++)
            assert_int_equal(entries[i][j].turn / SUBMITTERS, j);
}

static int await_oldest_but_one(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    submit_entries(entries[0]);
    return sb_task_wait(&entries[0][1].task, SB_FOREVER);
}

TEST(the_other_submissions_keep_their_order) {
    pool = make_pool((sb_pool_options){.parallelism = 1, .max_pool_size = 1});
    turns = 0;
    assert_int_equal(run_in(pool, await_oldest_but_one), 0);
    sb_pool_destroy(pool);
    for (int i = 0; i < EACH; i++)
        assert_int_equal(entries[0][i].turn, i < 2 ? 1 - i : i);
}

TEST(an_awaited_submission_runs_once_whoever_gets_it) {
    pool = make_pool((sb_pool_options){.parallelism = 3});
    race_reset(3);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(run_in(pool, i % 2 ? await_task : await_future), 0);
    assert_true(race_visits("submit.withdrawing") > 0);
    race_reset(0);
    sb_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_runs_the_submission_that_it_awaits),
        cmocka_unit_test(replacements_serve_the_blocked_before_the_backlog),
        cmocka_unit_test(a_long_chain_of_awaits_does_not_overflow_a_stack),
        cmocka_unit_test(a_pool_that_is_stuck_at_its_cap_says_so_and_recovers),
        cmocka_unit_test(equal_submitters_take_turns_also_after_many_spares),
        cmocka_unit_test(the_other_submissions_keep_their_order),
        cmocka_unit_test(an_awaited_submission_runs_once_whoever_gets_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
