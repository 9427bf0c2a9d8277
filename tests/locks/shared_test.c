/* What is particular to the semaphore, the latch and the read-write lock. */
#include <stealbench/latch.h>
#include <stealbench/rwlock.h>
#include <stealbench/semaphore.h>

#include "tests/support/capture.h"
#include "tests/support/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static void await_queue(sb_sync *sync, size_t length) {
    TEST_AWAIT(sb_sync_waiters(sync, NULL, 0) == length);
}

static void *take_three(void *semaphore) {
    sb_semaphore_acquire(semaphore, 3);
    return NULL;
}

TEST(only_a_fair_semaphore_saves_permits_for_its_first_waiter) {
    for (sb_sync_order order = SB_SYNC_BARGING; order <= SB_SYNC_FAIR; order++) {
        sb_semaphore semaphore;
        assert_int_equal(sb_semaphore_init(&semaphore, 2, order, SB_WAIT_PARK), 0);
        pthread_t greedy = start_thread(take_three, &semaphore);
        await_queue(&semaphore.sync, 1);
        assert_int_equal(sb_semaphore_available(&semaphore), 2);
        assert_int_equal(sb_semaphore_release(&semaphore, UINT32_MAX), -EOVERFLOW);
        assert_int_equal(sb_semaphore_try_acquire(&semaphore, 3), -EBUSY);
        assert_int_equal(sb_semaphore_try_acquire(&semaphore, 1), 0);
        assert_int_equal(sb_semaphore_acquire_until(&semaphore, 1, 0),
                         order == SB_SYNC_FAIR ? -ETIMEDOUT : 0);
        assert_int_equal(sb_semaphore_release(&semaphore, order == SB_SYNC_FAIR ? 2 : 3), 0);
        join_threads(&greedy, 1);
        assert_int_equal(sb_semaphore_available(&semaphore), 0);
        assert_int_equal(sb_semaphore_destroy(&semaphore), 0);
    }
}

static void *count_down(void *latch) {
    sb_latch_count_down(latch);
    return NULL;
}

/* AddressSanitizer judges the freeing. */
TEST(a_latch_opens_at_zero_and_may_be_freed_at_once) {
    sb_latch *latch = malloc(sizeof *latch);
    assert_int_equal(sb_latch_init(latch, 2, SB_WAIT_ADAPTIVE), 0);
    assert_int_equal(sb_latch_count_down(latch), 0);
    assert_int_equal(sb_latch_wait_until(latch, sb_after(100000)), -ETIMEDOUT);
    race_trap("lock.released");
    pthread_t last = start_thread(count_down, latch);
    race_await_trapped("lock.released");
    assert_int_equal(sb_latch_wait(latch), 0);
    assert_int_equal(sb_latch_count_down(latch), -EALREADY);
    assert_int_equal(sb_latch_count(latch), 0);
    assert_int_equal(sb_latch_destroy(latch), 0);
    free(latch);
    race_release("lock.released");
    join_threads(&last, 1);
}

static void *start_reading(void *lock) {
    sb_rwlock_acquire_read(lock);
    return NULL;
}

static void *write_once(void *lock) {
    sb_rwlock_acquire_write(lock);
    sb_rwlock_release_write(lock);
    return NULL;
}

TEST(a_downgrade_admits_readers_up_to_the_next_writer) {
    for (sb_sync_order order = SB_SYNC_FAIR; order <= SB_SYNC_PREFER_EXCLUSIVE; order++) {
        sb_rwlock lock;
        pthread_t threads[3];
        assert_int_equal(sb_rwlock_init(&lock, order, SB_WAIT_PARK), 0);
        assert_int_equal(sb_rwlock_acquire_write(&lock), 0);
        for (size_t i = 0; i < COUNT(threads); i++) {
            threads[i] = start_thread(i < 2 ? start_reading : write_once, &lock);
            await_queue(&lock.sync, i + 1);
        }
        assert_int_equal(sb_rwlock_downgrade(&lock), 0);
        join_threads(threads, 2);
        assert_int_equal(sb_rwlock_readers(&lock), 3);
        assert_int_equal(sb_rwlock_acquire_read_until(&lock, 0), -ETIMEDOUT);
        assert_int_equal(sb_rwlock_try_acquire_read(&lock), 0);
        for (int readers = 4; readers > 0; readers--)
            assert_int_equal(sb_rwlock_release_read(&lock), 0);
        join_threads(&threads[2], 1);
        assert_int_equal(sb_rwlock_destroy(&lock), 0);
    }
}

TEST(a_reader_reads_again_past_a_queued_writer) {
    for (sb_sync_order order = SB_SYNC_FAIR; order <= SB_SYNC_PREFER_EXCLUSIVE; order++) {
        sb_rwlock lock;
        assert_int_equal(sb_rwlock_init(&lock, order, SB_WAIT_PARK), 0);
        assert_int_equal(sb_rwlock_acquire_read(&lock), 0);
        pthread_t writer = start_thread(write_once, &lock);
        await_queue(&lock.sync, 1);
        assert_int_equal(sb_rwlock_acquire_read(&lock), 0);
        for (int holds = 2; holds > 0; holds--)
            assert_int_equal(sb_rwlock_release_read(&lock), 0);
        join_threads(&writer, 1);
    }
}

static void *read_and_then_write(void *lock) {
    start_reading(lock);
    return write_once(lock);
}

TEST(a_reader_that_waits_to_write_says_so_and_goes_on_once_it_is_released) {
    sb_rwlock lock;
    assert_int_equal(sb_rwlock_init(&lock, SB_SYNC_FAIR, SB_WAIT_PARK), 0);
    capture errors = capture_errors();
    pthread_t thread = start_thread(read_and_then_write, &lock);
    TEST_AWAIT(sb_sync_statistics(&lock.sync).waits == 2);
    assert_non_null(strstr(end_capture(errors), "waits to write"));
    assert_int_equal(sb_rwlock_release_read(&lock), 0);
    join_threads(&thread, 1);
}

TEST(the_read_write_lock_refuses_misuse) {
    sb_rwlock lock;
    assert_int_equal(sb_rwlock_init(&lock, SB_SYNC_BARGING, SB_WAIT_PARK), -EINVAL);
    assert_int_equal(sb_rwlock_init(&lock, SB_SYNC_FAIR, SB_WAIT_PARK), 0);
    assert_int_equal(sb_rwlock_release_read(&lock), -EPERM);
    assert_int_equal(sb_rwlock_try_acquire_write(&lock), 0);
    assert_int_equal(sb_rwlock_acquire_write(&lock), -EDEADLK);
    assert_int_equal(sb_rwlock_acquire_read(&lock), -EDEADLK);
    assert_int_equal(sb_rwlock_try_acquire_read(&lock), -EBUSY);
    assert_int_equal(sb_rwlock_release_read(&lock), -EPERM);
    assert_int_equal(sb_rwlock_downgrade(&lock), 0);
    assert_int_equal(sb_rwlock_downgrade(&lock), -EPERM);
    assert_int_equal(sb_rwlock_try_acquire_write(&lock), -EBUSY);
    assert_int_equal(sb_rwlock_destroy(&lock), -EBUSY);
    assert_int_equal(sb_rwlock_release_read(&lock), 0);
}

typedef struct {
    sb_rwlock lock;
    int64_t end;
    volatile uint64_t version; /* odd in the middle of a write */
    atomic_uint torn_reads;
} record;

static void *read_and_write(void *argument) {
    record *shared = argument;
    while (sb_now() < shared->end) {
        int64_t deadline = test_random() % 2 ? sb_after(test_random() % 100000) : SB_FOREVER;
        if (test_random() % 4 == 0) {
            if (sb_rwlock_acquire_write_until(&shared->lock, deadline) != 0)
                continue;
            shared->version++;
            test_sleep(1000);
            shared->version++;
            sb_rwlock_downgrade(&shared->lock);
        } else if (sb_rwlock_acquire_read_until(&shared->lock, deadline) != 0) {
            continue;
        }
        if (shared->version % 2)
            shared->torn_reads++;
        sb_rwlock_release_read(&shared->lock);
    }
    return NULL;
}

TEST(readers_never_meet_a_writer) {
    race_reset(8);
    for (sb_sync_order order = SB_SYNC_FAIR; order <= SB_SYNC_PREFER_EXCLUSIVE; order++)
        for (sb_wait_policy wait = 0; wait <= SB_WAIT_PARK; wait++) {
            record shared = {.end = sb_after(20000000)};
            pthread_t threads[4];
            assert_int_equal(sb_rwlock_init(&shared.lock, order, wait), 0);
            for (size_t i = 0; i < COUNT(threads); i++)
                threads[i] = start_thread(read_and_write, &shared);
            join_threads(threads, COUNT(threads));
            assert_int_equal(shared.torn_reads, 0);
            assert_int_equal(sb_rwlock_destroy(&shared.lock), 0);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_fair_semaphore_saves_permits_for_its_first_waiter),
        cmocka_unit_test(a_latch_opens_at_zero_and_may_be_freed_at_once),
        cmocka_unit_test(a_downgrade_admits_readers_up_to_the_next_writer),
        cmocka_unit_test(a_reader_reads_again_past_a_queued_writer),
        cmocka_unit_test(a_reader_that_waits_to_write_says_so_and_goes_on_once_it_is_released),
        cmocka_unit_test(the_read_write_lock_refuses_misuse),
        cmocka_unit_test(readers_never_meet_a_writer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
