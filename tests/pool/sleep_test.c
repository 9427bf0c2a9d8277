/* Tasks that wait through the parker, and do not declare it. */
#include "tests/pool/fixtures.h"
#include "tests/support/capture.h"

#include <stealbench/clh.h>
#include <stealbench/condition.h>
#include <stealbench/latch.h>
#include <stealbench/semaphore.h>

#include <string.h>

enum { WORKERS = 2, WAITERS = 6 };

/* All are closed until open_everything. */
static sb_latch latch;
static sb_semaphore semaphore;
static sb_mutex mutex, flag_mutex;
static sb_lock lock;
static sb_rwlock rwlock;
static sb_clh clh;
static sb_clh_handle clh_holder;
static sb_condition opened;
static bool is_open;

static void close_everything(void) {
    is_open = false;
    sb_latch_init(&latch, 1, SB_WAIT_ADAPTIVE);
    sb_semaphore_init(&semaphore, 0, SB_SYNC_FAIR, SB_WAIT_ADAPTIVE);
    sb_condition_init_mutex(&opened, &flag_mutex);
    sb_lock_init(&lock, SB_SYNC_FAIR, SB_WAIT_PARK);
    sb_rwlock_init(&rwlock, SB_SYNC_FAIR, SB_WAIT_ADAPTIVE);
    sb_clh_init(&clh, SB_WAIT_ADAPTIVE);
    sb_clh_handle_init(&clh_holder);
    sb_mutex_acquire(&mutex);
    sb_lock_acquire(&lock);
    sb_rwlock_acquire_write(&rwlock);
    sb_clh_lock(&clh, &clh_holder);
}

static void open_everything(void) {
    sb_latch_count_down(&latch);
    sb_semaphore_release(&semaphore, WAITERS);
    sb_mutex_release(&mutex);
    sb_lock_release(&lock);
    sb_rwlock_release_write(&rwlock);
    sb_clh_unlock(&clh, &clh_holder);
    sb_mutex_acquire(&flag_mutex);
    is_open = true;
    sb_condition_broadcast(&opened);
    sb_mutex_release(&flag_mutex);
}

#define WAITER(name)                                                                               \
    static int name(sb_worker *worker __attribute__((unused)),                                     \
                    sb_task *task __attribute__((unused)))

WAITER(on_a_latch) {
    return sb_latch_wait(&latch);
}

WAITER(in_short_timed_waits) {
    while (sb_latch_wait_until(&latch, sb_after(MILLISECONDS / 5)) != 0) {
    }
    return 0;
}

WAITER(on_a_semaphore) {
    return sb_semaphore_acquire(&semaphore, 1);
}

WAITER(on_a_mutex) {
    return sb_mutex_acquire(&mutex) || sb_mutex_release(&mutex);
}

WAITER(on_a_lock) {
    return sb_lock_acquire(&lock) || sb_lock_release(&lock);
}

WAITER(on_a_rwlock) {
    return sb_rwlock_acquire_read(&rwlock) || sb_rwlock_release_read(&rwlock);
}

WAITER(on_a_clh_lock) {
    sb_clh_handle own;
    return sb_clh_handle_init(&own) || sb_clh_lock(&clh, &own) || sb_clh_unlock(&clh, &own) ||
           sb_clh_handle_destroy(&own);
}

WAITER(on_a_condition) {
    sb_mutex_acquire(&flag_mutex);
    while (!is_open)
        sb_condition_wait(&opened);
    return sb_mutex_release(&flag_mutex);
}

static void submit_all(sb_pool *pool, sb_task *tasks, size_t count, sb_task_fn *body) {
    for (size_t i = 0; i < count; i++) {
        sb_task_init(&tasks[i], body);
        assert_int_equal(sb_pool_submit(pool, &tasks[i]), 0);
    }
}

static void open_and_finish(sb_pool *pool, sb_task *tasks, size_t count) {
    open_everything();
    for (size_t i = 0; i < count; i++)
        assert_int_equal(sb_task_wait(&tasks[i], SB_FOREVER), 0);
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    assert_int_equal(sb_pool_destroy(pool), 0);
    assert_int_equal(sb_clh_handle_destroy(&clh_holder) || sb_clh_destroy(&clh), 0);
}

TEST(more_waiters_than_workers_leave_the_pool_running) {
    sb_task_fn *const ways[] = {on_a_latch, in_short_timed_waits, on_a_semaphore, on_a_mutex,
                                on_a_lock,  on_a_rwlock,          on_a_clh_lock,  on_a_condition};
    for (size_t way = 0; way < COUNT(ways); way++) {
        sb_pool *pool = make_pool((sb_pool_options){.parallelism = WORKERS});
        sb_task tasks[WAITERS];
        close_everything();
        submit_all(pool, tasks, WAITERS, ways[way]);
        TEST_AWAIT(stats_of(pool).queued == 0);
        invoke_probe(pool);
        open_and_finish(pool, tasks, WAITERS);
    }
}

TEST(at_the_cap_the_waiters_report_the_stall) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = WORKERS, .max_pool_size = 3});
    sb_task tasks[WAITERS];
    close_everything();
    capture errors = capture_errors();
    submit_all(pool, tasks, WAITERS, on_a_latch);
    TEST_AWAIT(stats_of(pool).stalls > 0);
    assert_non_null(strstr(end_capture(errors), "a pool is stuck"));
    open_and_finish(pool, tasks, WAITERS);
}

WAITER(takes_the_lock_often) {
    int error = 0;
    for (int i = 0; i < 20 && !error; i++) {
        error = sb_lock_acquire(&lock);
        for (int64_t end = sb_after(5000); sb_now() < end;) {
        }
        error = error || sb_lock_release(&lock);
    }
    return error;
}

/* A spare is in order whenever the holder loses its CPU for long, so a few may start. */
TEST(a_lock_that_keeps_changing_hands_does_not_fill_the_pool_with_spares) {
    sb_task tasks[300];
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = WORKERS});
    sb_lock_init(&lock, SB_SYNC_FAIR, SB_WAIT_PARK);
    submit_all(pool, tasks, COUNT(tasks), takes_the_lock_often);
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    assert_in_range(stats_of(pool).peak_threads, 1, 128);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_waiters_than_workers_leave_the_pool_running),
        cmocka_unit_test(at_the_cap_the_waiters_report_the_stall),
        cmocka_unit_test(a_lock_that_keeps_changing_hands_does_not_fill_the_pool_with_spares)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
