#include "tests/pool/fixtures.h"
#include "tests/support/child.h"

#include <stealbench/future.h>

#include <unistd.h>

static int add_one(sb_worker *worker, void *context, int error, void **value) {
    (void)worker, (void)context;
    *value = (void *)((uintptr_t)*value + 1);
    return error;
}

static uintptr_t value_of(sb_future *future) {
    void *value = NULL;
    return sb_future_await(future, SB_FOREVER, &value) == 0 ? (uintptr_t)value : 0;
}

TEST(a_value_and_an_error_pass_down_continuations_added_before_or_after) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2});
    for (int error = 0; error >= -EIO; error -= EIO) {
        sb_future promise, early, late;
        sb_future_init(&promise);
        sb_future_then(&early, &promise, pool, add_one, NULL);
        assert_int_equal(sb_future_await(&early, sb_after(MILLISECONDS), NULL), -ETIMEDOUT);
        assert_int_equal(sb_future_complete(&early, 0, NULL), -EINVAL);
        assert_int_equal(sb_future_complete(&promise, error, (void *)40), 0);
        assert_int_equal(sb_future_complete(&promise, 0, NULL), -EALREADY);
        assert_int_equal(sb_future_await(&early, SB_FOREVER, NULL), error);
        sb_future_then(&late, &early, pool, add_one, NULL);
        void *value;
        assert_int_equal(sb_future_await(&late, SB_FOREVER, &value), error);
        assert_ptr_equal(value, 42);
    }
    sb_pool_destroy(pool);
}

TEST(a_cancelled_future_does_not_run) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    gate busy;
    occupy_worker(pool, &busy);
    sb_future queued, promise;
    assert_int_equal(sb_future_run(&queued, pool, add_one, NULL), 0);
    sb_future_cancel(&queued);
    open_gate(&busy);
    void *value;
    assert_int_equal(sb_future_await(&queued, SB_FOREVER, &value), -ECANCELED);
    assert_null(value);
    sb_future_init(&promise);
    sb_future_cancel(&promise);
    assert_int_equal(sb_future_await(&promise, 0, NULL), -ECANCELED);
    sb_pool_destroy(pool);
}

TEST(an_interrupt_ends_an_await) {
    sb_future promise;
    sb_future_init(&promise);
    sb_interrupt(sb_parker_self());
    assert_int_equal(sb_future_await(&promise, SB_FOREVER, NULL), -EINTR);
    assert_true(sb_interrupted());
    assert_int_equal(sb_future_complete(&promise, 0, NULL), 0);
}

TEST(a_long_chain_runs_or_is_refused_without_using_up_the_stack) {
    enum { LENGTH = 200000 };
    sb_future *chain = malloc(LENGTH * sizeof *chain);
    for (int refuse = 0; refuse < 2; refuse++) {
        sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1, .stack_size = 1 << 20});
        sb_future_init(&chain[0]);
        for (int i = 1; i < LENGTH; i++)
            sb_future_then(&chain[i], &chain[i - 1], pool, add_one, NULL);
        if (refuse)
            sb_pool_shutdown(pool);
        sb_future_complete(&chain[0], 0, (void *)1);
        assert_int_equal(sb_future_await(&chain[LENGTH - 1], SB_FOREVER, NULL),
                         refuse ? -ESHUTDOWN : 0);
        assert_int_equal(value_of(&chain[LENGTH - 1]), refuse ? 0 : LENGTH);
        sb_pool_destroy(pool);
    }
    free(chain);
}

static int await_another(sb_worker *worker, sb_task *task) {
    (void)task;
    sb_future *future = malloc(sizeof *future);
    sb_future_run(future, sb_worker_pool(worker), add_one, NULL);
    int value = (int)value_of(future);
    free(future);
    return value;
}

TEST(the_only_worker_can_await_a_future_of_its_own_pool_and_free_it_at_once) {
    race_reset(3);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    for (int round = 0; round < 1000; round++)
        assert_int_equal(run_in(pool, await_another), 1);
    sb_pool_destroy(pool);
    race_reset(0);
}

static void *await_impatiently(void *future) {
    void *value = NULL;
    while (sb_future_await(future, sb_after(test_random() % 200000), &value) == -ETIMEDOUT) {
    }
    return value;
}

TEST(waiters_that_time_out_as_the_future_ends_all_get_its_value) {
    for (int round = 0; round < 100; round++) {
        race_reset(2);
        sb_future promise, follower;
        sb_future_init(&promise);
        sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
        sb_future_then(&follower, &promise, pool, add_one, NULL);
        pthread_t waiters[4];
        for (int i = 0; i < 4; i++)
            assert_int_equal(pthread_create(&waiters[i], NULL, await_impatiently, &promise), 0);
        test_sleep(test_random() % MILLISECONDS);
        sb_future_complete(&promise, 0, (void *)7);
        for (int i = 0; i < 4; i++) {
            void *value;
            pthread_join(waiters[i], &value);
            assert_ptr_equal(value, 7);
        }
        assert_int_equal(value_of(&follower), 8);
        sb_pool_destroy(pool);
    }
    race_reset(0);
}

static _Atomic(sb_parker *) waiter_parker;

static void *await_once(void *future) {
    waiter_parker = sb_parker_self();
    return (void *)value_of(future);
}

static void *complete_with_seven(void *future) {
    sb_future_complete(future, 0, (void *)7);
    return NULL;
}

TEST(a_waiter_that_gives_up_too_late_stays_for_its_notification) {
    race_reset(0);
    sb_future promise;
    sb_future_init(&promise);
    pthread_t waiter, completer;
    assert_int_equal(pthread_create(&waiter, NULL, await_once, &promise), 0);
    TEST_AWAIT(__atomic_load_n(&promise.state, __ATOMIC_RELAXED) != 0);
    race_trap("future.notify");
    assert_int_equal(pthread_create(&completer, NULL, complete_with_seven, &promise), 0);
    race_await_trapped("future.notify");
    sb_interrupt(waiter_parker);
    TEST_AWAIT(race_visits("future.gave_up_late") > 0);
    race_release("future.notify");
    void *value;
    pthread_join(waiter, &value);
    pthread_join(completer, NULL);
    assert_ptr_equal(value, 7);
}

TEST(a_promise_is_done_once_it_is_completed_or_cancelled) {
    sb_future completed, cancelled;
    sb_future_init(&completed);
    sb_future_init(&cancelled);
    assert_int_equal(sb_future_await(&completed, sb_now(), NULL), -ETIMEDOUT);
    assert_false(sb_future_done(&completed));
    assert_false(sb_future_done(&cancelled));
    assert_int_equal(sb_future_complete(&completed, -EIO, NULL), 0);
    sb_future_cancel(&cancelled);
    assert_true(sb_future_done(&completed));
    assert_true(sb_future_done(&cancelled));
}

static void *complete_promise(void *promise) {
    sb_future_complete(promise, 0, NULL);
    return NULL;
}

/* A second pool takes the first one's memory if that has been freed, and would run the step. */
TEST(a_continuation_that_outlives_its_pool_is_refused) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    sb_future promise, first, second;
    sb_future_init(&promise);
    sb_future_then(&first, &promise, pool, add_one, NULL);
    sb_future_then(&second, &first, pool, add_one, NULL);
    race_trap("future.notify");
    pthread_t completer = start_thread(complete_promise, &promise);
    race_await_trapped("future.notify");
    assert_int_equal(sb_pool_destroy(pool), 0);
    sb_pool *next = make_pool((sb_pool_options){.parallelism = 1});
    race_release("future.notify");
    join_threads(&completer, 1);
    assert_int_equal(sb_future_await(&first, SB_FOREVER, NULL), -ESHUTDOWN);
    assert_int_equal(sb_future_await(&second, SB_FOREVER, NULL), -ESHUTDOWN);
    assert_int_equal(sb_pool_destroy(next), 0);
}

static int await_in_child(void *future) {
    _exit(sb_future_await(future, SB_FOREVER, NULL) != -ESHUTDOWN);
}

static int wait_in_child(void *task) {
    _exit(sb_task_wait(task, sb_after(5000 * MILLISECONDS)) != -ESHUTDOWN);
}

TEST(the_child_of_a_fork_does_not_wait_for_its_parents_work) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    gate busy;
    sb_future queued;
    occupy_worker(pool, &busy);
    assert_int_equal(sb_future_run(&queued, pool, add_one, NULL), 0);
    assert_int_equal(run_in_child(await_in_child, &queued), 0);
    probe task;
    assert_int_equal(sb_pool_submit(pool, init_probe(&task)), 0);
    assert_int_equal(sb_task_wait(&task.task, 0), -ETIMEDOUT);
    assert_int_equal(run_in_child(wait_in_child, &task.task), 0);
    assert_int_equal(run_in_child(wait_in_child, &busy.task), 0);
    open_gate(&busy);
    assert_int_equal(value_of(&queued), 1);
    assert_int_equal(sb_task_wait(&task.task, SB_FOREVER), 0);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_and_an_error_pass_down_continuations_added_before_or_after),
        cmocka_unit_test(a_continuation_that_outlives_its_pool_is_refused),
        cmocka_unit_test(the_child_of_a_fork_does_not_wait_for_its_parents_work),
        cmocka_unit_test(a_cancelled_future_does_not_run),
        cmocka_unit_test(an_interrupt_ends_an_await),
        cmocka_unit_test(a_long_chain_runs_or_is_refused_without_using_up_the_stack),
        cmocka_unit_test(the_only_worker_can_await_a_future_of_its_own_pool_and_free_it_at_once),
        cmocka_unit_test(waiters_that_time_out_as_the_future_ends_all_get_its_value),
        cmocka_unit_test(a_waiter_that_gives_up_too_late_stays_for_its_notification),
        cmocka_unit_test(a_promise_is_done_once_it_is_completed_or_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
