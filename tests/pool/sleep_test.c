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

static void close_everything(sb_wait_policy wait) {
    is_open = false;
    sb_latch_init(&latch, 1, wait);
    sb_semaphore_init(&semaphore, 0, SB_SYNC_FAIR, wait);
    sb_mutex_init(&mutex, wait);
    sb_mutex_init(&flag_mutex, wait);
    sb_condition_init_mutex(&opened, &flag_mutex);
    sb_lock_init(&lock, SB_SYNC_BARGING, wait);
    sb_rwlock_init(&rwlock, SB_SYNC_FAIR, wait);
    sb_clh_init(&clh, wait);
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

static void wait_in_every_way(sb_wait_policy wait) {
    sb_task_fn *const ways[] = {on_a_latch, in_short_timed_waits, on_a_semaphore, on_a_mutex,
                                on_a_lock,  on_a_rwlock,          on_a_clh_lock,  on_a_condition};
    for (size_t way = 0; way < COUNT(ways); way++) {
        sb_pool *pool = make_pool((sb_pool_options){.parallelism = WORKERS});
        sb_task tasks[WAITERS];
        close_everything(wait);
        submit_all(pool, tasks, WAITERS, ways[way]);
        TEST_AWAIT(stats_of(pool).queued == 0);
        invoke_probe(pool);
        open_and_finish(pool, tasks, WAITERS);
    }
}

TEST(more_waiters_than_workers_leave_the_pool_running) {
    wait_in_every_way(SB_WAIT_ADAPTIVE);
    wait_in_every_way(SB_WAIT_PARK);
}

TEST(so_do_waiters_whose_policy_is_never_to_sleep) {
    wait_in_every_way(SB_WAIT_SPIN);
    wait_in_every_way(SB_WAIT_PAUSE);
    wait_in_every_way(SB_WAIT_YIELD);
}

TEST(at_the_cap_the_waiters_report_the_stall) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = WORKERS, .max_pool_size = 3});
    sb_task tasks[WAITERS];
    close_everything(SB_WAIT_ADAPTIVE);
    capture errors = capture_errors();
    submit_all(pool, tasks, WAITERS, on_a_latch);
    TEST_AWAIT(stats_of(pool).stalls > 0);
    assert_non_null(strstr(end_capture(errors), "a pool is stuck"));
    open_and_finish(pool, tasks, WAITERS);
}

WAITER(is_trapped_as_it_sleeps) {
    race_trap("park.before_sleep");
    return sb_semaphore_acquire(&semaphore, 1);
}

/* Or a lock that keeps changing hands would fill the pool with spares. */
TEST(a_worker_that_is_always_woken_never_counts_as_blocked) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    sb_semaphore_init(&semaphore, 0, SB_SYNC_FAIR, SB_WAIT_PARK);
    for (int round = 0; round < 3; round++) {
        sb_task task;
        race_reset(0);
        submit_all(pool, &task, 1, is_trapped_as_it_sleeps);
        race_await_trapped("park.before_sleep");
        unsigned blocked = stats_of(pool).blocked;
        sb_semaphore_release(&semaphore, 1);
        race_release("park.before_sleep");
        TEST_AWAIT(sb_task_done(&task));
        assert_int_equal(blocked, 0);
    }
    assert_int_equal(sb_pool_destroy(pool), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_waiters_than_workers_leave_the_pool_running),
        cmocka_unit_test(at_the_cap_the_waiters_report_the_stall),
        cmocka_unit_test(so_do_waiters_whose_policy_is_never_to_sleep),
        cmocka_unit_test(a_worker_that_is_always_woken_never_counts_as_blocked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
