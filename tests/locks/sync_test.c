/* The synchronizer through a user's own rules (a semaphore), and the reentrant lock's extras. */
#include <stealbench/lock.h>

#include "tests/support/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

static int take(const sb_sync *sync, sb_sync_mode mode, uint32_t *permits, uint32_t amount) {
    (void)sync, (void)mode;
    if (*permits < amount)
        return -EAGAIN;
    *permits -= amount;
    return 0;
}

static int give(const sb_sync *sync, sb_sync_mode mode, uint32_t *permits, uint32_t amount) {
    (void)sync, (void)mode;
    return __builtin_add_overflow(*permits, amount, permits) ? -EOVERFLOW : SB_SYNC_WAKE;
}

static const sb_sync_rules rules = {.try_acquire = take, .try_release = give};

typedef struct {
    sb_sync *sync;
    sb_sync_mode mode;
    pthread_t thread;
    sb_parker *parker;
    int result;
} waiter;

static void *take_one(void *argument) {
    waiter *self = argument;
    self->result = sb_sync_acquire_interruptibly(self->sync, self->mode, 1);
    return NULL;
}

enum { WAITERS = 4 };

/* Returns a semaphore without permits, with the waiters asleep in its queue. */
static sb_sync *line_up(waiter *waiters, size_t count, sb_sync_mode mode) {
    sb_sync *sync = malloc(sizeof *sync);
    assert_int_equal(sb_sync_init(sync, &rules, 0, SB_SYNC_BARGING, SB_WAIT_PARK), 0);
    race_reset(0);
    for (size_t i = 0; i < count; i++) {
        sb_parker *parkers[WAITERS];
        waiters[i] = (waiter){.sync = sync, .mode = mode};
        waiters[i].thread = start_thread(take_one, &waiters[i]);
        TEST_AWAIT(race_visits("park.before_sleep") > i &&
                   sb_sync_waiters(sync, parkers, WAITERS) > i);
        waiters[i].parker = parkers[i];
    }
    return sync;
}

static void expect_result(waiter *self, int result) {
    join_threads(&self->thread, 1);
    assert_int_equal(self->result, result);
}

static void free_sync(sb_sync *sync) {
    assert_false(sb_sync_has_waiters(sync));
    assert_int_equal(sb_sync_destroy(sync), 0);
    free(sync);
}

static void cancel_some(sb_sync_mode mode, unsigned leavers) {
    waiter waiters[WAITERS];
    sb_sync *sync = line_up(waiters, WAITERS, mode);
    assert_int_equal(sb_sync_destroy(sync), -EBUSY);
    race_reset(2);
    for (unsigned i = 0; i < WAITERS; i++)
        if (leavers >> i & 1)
            sb_interrupt(waiters[i].parker);
    for (unsigned i = 0; i < WAITERS; i++)
        if (leavers >> i & 1)
            expect_result(&waiters[i], -EINTR);
    unsigned staying = WAITERS - __builtin_popcount(leavers);
    assert_int_equal(sb_sync_statistics(sync).waiting[mode], staying);
    assert_int_equal(sb_sync_statistics(sync).cancellations, WAITERS - staying);
    assert_int_equal(sb_sync_release(sync, mode, staying), 0);
    for (unsigned i = 0; i < WAITERS; i++)
        if (!(leavers >> i & 1))
            expect_result(&waiters[i], 0);
    free_sync(sync);
}

TEST(any_waiters_may_leave_and_one_release_admits_the_rest) {
    for (unsigned leavers = 0; leavers < 1U << WAITERS; leavers++) {
        cancel_some(SB_SYNC_EXCLUSIVE, leavers);
        cancel_some(SB_SYNC_SHARED, leavers);
    }
}

TEST(a_cancelled_waiter_passes_on_the_release_meant_for_it) {
    waiter waiters[2];
    sb_sync *sync = line_up(waiters, 2, SB_SYNC_EXCLUSIVE);
    race_trap("sync.before_dequeue");
    sb_interrupt(waiters[0].parker);
    race_await_trapped("sync.before_dequeue");
    assert_int_equal(sb_sync_release(sync, SB_SYNC_EXCLUSIVE, 1), 0);
    race_release("sync.before_dequeue");
    expect_result(&waiters[0], -EINTR);
    expect_result(&waiters[1], 0);
    free_sync(sync);
}

static void *give_one(void *sync) {
    sb_sync_release(sync, SB_SYNC_EXCLUSIVE, 1);
    return NULL;
}

TEST(a_stalled_release_wakes_whoever_is_first_by_then) {
    waiter waiters[2];
    sb_sync *sync = line_up(waiters, 2, SB_SYNC_EXCLUSIVE);
    race_trap("sync.before_release");
    pthread_t releaser = start_thread(give_one, sync);
    race_await_trapped("sync.before_release");
    sb_interrupt(waiters[0].parker);
    expect_result(&waiters[0], -EINTR);
    race_release("sync.before_release");
    expect_result(&waiters[1], 0);
    join_threads(&releaser, 1);
    free_sync(sync);
}

TEST(a_barger_may_free_it_while_a_release_still_has_to_wake) {
    waiter sleeper;
    sb_sync *sync = line_up(&sleeper, 1, SB_SYNC_EXCLUSIVE);
    race_trap("lock.released");
    pthread_t releaser = start_thread(give_one, sync);
    race_await_trapped("lock.released");
    assert_int_equal(sb_sync_acquire(sync, SB_SYNC_EXCLUSIVE, 1), 0);
    sb_interrupt(sleeper.parker);
    expect_result(&sleeper, -EINTR);
    free_sync(sync);
    race_release("lock.released");
    join_threads(&releaser, 1);
}

TEST(shared_arrivals_can_yield_to_an_exclusive_waiter) {
    sb_sync sync;
    assert_int_equal(sb_sync_init(&sync, &rules, 0, SB_SYNC_PREFER_EXCLUSIVE, SB_WAIT_PARK), 0);
    waiter writer = {.sync = &sync, .mode = SB_SYNC_EXCLUSIVE};
    writer.thread = start_thread(take_one, &writer);
    TEST_AWAIT(sb_sync_has_waiters(&sync));
    assert_int_equal(sb_sync_acquire_until(&sync, SB_SYNC_SHARED, 0, 0), -ETIMEDOUT);
    assert_int_equal(sb_sync_acquire_until(&sync, SB_SYNC_EXCLUSIVE, 0, 0), 0);
    assert_int_equal(sb_sync_try_acquire(&sync, SB_SYNC_SHARED, 0), 0);
    give_one(&sync);
    expect_result(&writer, 0);
}

TEST(every_policy_times_out_and_no_sooner) {
    for (int wait = 0; wait <= SB_WAIT_PARK; wait++) {
        sb_sync sync;
        assert_int_equal(sb_sync_init(&sync, &rules, 1, SB_SYNC_BARGING, (sb_wait_policy)wait), 0);
        int64_t deadline = sb_after(2000000);
        assert_int_equal(sb_sync_acquire_until(&sync, SB_SYNC_SHARED, 2, deadline), -ETIMEDOUT);
        assert_true(sb_now() >= deadline);
        assert_int_equal(sb_sync_release(&sync, SB_SYNC_SHARED, UINT32_MAX), -EOVERFLOW);
        assert_int_equal(sb_sync_state(&sync), 1);
        assert_int_equal(sb_sync_destroy(&sync), 0);
    }
}

static void *intrude(void *lock) {
    bool refused = sb_lock_try_acquire(lock) == -EBUSY && sb_lock_release(lock) == -EPERM &&
                   sb_lock_acquire_until(lock, sb_after(100000)) == -ETIMEDOUT &&
                   sb_lock_holds(lock) == 0;
    return refused ? lock : NULL;
}

TEST(only_the_owner_reenters) {
    sb_lock lock;
    assert_int_equal(sb_lock_init(&lock, SB_SYNC_FAIR, SB_WAIT_ADAPTIVE), 0);
    sb_interrupt(sb_parker_self());
    assert_int_equal(sb_lock_acquire_interruptibly(&lock), -EINTR);
    assert_int_equal(sb_lock_acquire(&lock), 0);
    assert_true(sb_interrupted());
    assert_int_equal(sb_lock_try_acquire(&lock), 0);
    assert_int_equal(sb_lock_acquire(&lock), 0);
    for (uint32_t holds = 3; holds > 0; holds--) {
        void *refused = NULL;
        pthread_join(start_thread(intrude, &lock), &refused);
        assert_non_null(refused);
        assert_int_equal(sb_lock_holds(&lock), holds);
        assert_int_equal(sb_lock_release(&lock), 0);
    }
    assert_false(sb_lock_is_locked(&lock));
}

typedef struct {
    sb_sync sync;
    atomic_bool stop;
    _Atomic uint64_t passes;
    uint64_t guarded;
} storm;

static void *churn(void *argument) {
    storm *shared = argument;
    while (!atomic_load_explicit(&shared->stop, memory_order_relaxed)) {
        sb_sync_mode mode = (sb_sync_mode)(test_random() % 2);
        int64_t deadline = test_random() % 4 ? sb_after(test_random() % 100000) : SB_FOREVER;
        if (sb_sync_acquire_until(&shared->sync, mode, 1, deadline) != 0)
            continue;
        shared->guarded++;
        sb_sync_release(&shared->sync, mode, 1);
        atomic_fetch_add_explicit(&shared->passes, 1, memory_order_relaxed);
    }
    return NULL;
}

static void run_storm(sb_sync_order order, sb_wait_policy wait) {
    storm shared = {0};
    pthread_t threads[8];
    assert_int_equal(sb_sync_init(&shared.sync, &rules, 1, order, wait), 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(churn, &shared);
    test_sleep(50000000);
    shared.stop = true;
    join_threads(threads, COUNT(threads));
    assert_int_equal(shared.guarded, shared.passes);
    assert_int_equal(sb_sync_state(&shared.sync), 1);
    assert_int_equal(sb_sync_destroy(&shared.sync), 0);
}

static bool rare_paths_ran(void) {
    return race_visits("sync.wake_passed_on") && race_visits("sync.left_from_behind") &&
           race_visits("sync.released_before_announce") && race_visits("word_lock.sleep");
}

TEST(timeouts_racing_with_releases_strand_nobody) {
    race_reset(4);
    int64_t give_up = sb_after(60000000000);
    do {
        for (int order = 0; order <= SB_SYNC_PREFER_EXCLUSIVE; order++) {
            run_storm((sb_sync_order)order, SB_WAIT_PARK);
            run_storm((sb_sync_order)order, SB_WAIT_ADAPTIVE);
        }
    } while (!rare_paths_ran() && sb_now() < give_up);
    assert_true(rare_paths_ran());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_waiters_may_leave_and_one_release_admits_the_rest),
        cmocka_unit_test(a_cancelled_waiter_passes_on_the_release_meant_for_it),
        cmocka_unit_test(a_stalled_release_wakes_whoever_is_first_by_then),
        cmocka_unit_test(a_barger_may_free_it_while_a_release_still_has_to_wake),
        cmocka_unit_test(shared_arrivals_can_yield_to_an_exclusive_waiter),
        cmocka_unit_test(every_policy_times_out_and_no_sooner),
        cmocka_unit_test(only_the_owner_reenters),
        cmocka_unit_test(timeouts_racing_with_releases_strand_nobody)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
