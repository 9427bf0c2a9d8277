/* The waits that an interrupt ends and that have no deadline, and the questions about ownership. */
#include <stealbench/latch.h>
#include <stealbench/mutex.h>
#include <stealbench/rwlock.h>
#include <stealbench/semaphore.h>

#include "tests/support/threads.h"

#include <errno.h>

static sb_latch latch;
static sb_semaphore semaphore;
static sb_rwlock rwlock;
static sb_mutex mutex;

typedef struct {
    int (*wait)(void);
    int result;
    bool flag_was_set; /* after the wait */
} waiter;

static void *run_waiter(void *argument) {
    waiter *self = argument;
    self->result = self->wait();
    self->flag_was_set = sb_interrupted();
    return NULL;
}

/* `wait` must queue on `sync` until `open` has been called. */
static void check_wait(sb_sync *sync, int (*wait)(void), int (*open)(void)) {
    sb_parker *parker;
    waiter interrupted = {.wait = wait}, admitted = {.wait = wait};

    pthread_t thread = start_thread(run_waiter, &interrupted);
    TEST_AWAIT(sb_sync_waiters(sync, &parker, 1) == 1);
    sb_interrupt(parker);
    join_threads(&thread, 1);
    assert_int_equal(interrupted.result, -EINTR);
    assert_true(interrupted.flag_was_set);
    assert_false(sb_sync_has_waiters(sync));

    thread = start_thread(run_waiter, &admitted);
    TEST_AWAIT(sb_sync_waiters(sync, NULL, 0) == 1);
    assert_int_equal(open(), 0);
    join_threads(&thread, 1);
    assert_int_equal(admitted.result, 0);
    assert_false(admitted.flag_was_set);

    /* A flag that is set on entry fails the call even if it would not have to wait. */
    sb_interrupt(sb_parker_self());
    assert_int_equal(wait(), -EINTR);
    assert_true(sb_interrupted());
    assert_int_equal(wait(), 0);
}

static int wait_for_latch(void) {
    return sb_latch_wait_interruptibly(&latch);
}

static int open_latch(void) {
    return sb_latch_count_down(&latch);
}

TEST(an_interrupt_ends_the_wait_for_a_latch) {
    assert_int_equal(sb_latch_init(&latch, 1, SB_WAIT_PARK), 0);
    check_wait(&latch.sync, wait_for_latch, open_latch);
    assert_int_equal(sb_latch_destroy(&latch), 0);
}

static int take_two_permits(void) {
    return sb_semaphore_acquire_interruptibly(&semaphore, 2);
}

static int give_four_permits(void) {
    return sb_semaphore_release(&semaphore, 4);
}

TEST(an_interrupted_acquire_takes_no_permits) {
    assert_int_equal(sb_semaphore_init(&semaphore, 1, SB_SYNC_FAIR, SB_WAIT_PARK), 0);
    check_wait(&semaphore.sync, take_two_permits, give_four_permits);
    assert_int_equal(sb_semaphore_available(&semaphore), 1);
    assert_int_equal(sb_semaphore_destroy(&semaphore), 0);
}

static int stop_reading(void) {
    return sb_rwlock_release_read(&rwlock);
}

static int stop_writing(void) {
    return sb_rwlock_release_write(&rwlock);
}

static int read_once(void) {
    int error = sb_rwlock_acquire_read_interruptibly(&rwlock);
    return error ? error : stop_reading();
}

static int write_once(void) {
    int error = sb_rwlock_acquire_write_interruptibly(&rwlock);
    return error ? error : stop_writing();
}

TEST(an_interrupt_ends_the_wait_for_either_side_of_a_rwlock) {
    assert_int_equal(sb_rwlock_init(&rwlock, SB_SYNC_FAIR, SB_WAIT_PARK), 0);
    assert_int_equal(sb_rwlock_acquire_write(&rwlock), 0);
    check_wait(&rwlock.sync, read_once, stop_writing);
    assert_int_equal(sb_rwlock_acquire_read(&rwlock), 0);
    check_wait(&rwlock.sync, write_once, stop_reading);
    assert_int_equal(sb_rwlock_destroy(&rwlock), 0);
}

static int owns_mutex(void) {
    return sb_mutex_is_held(&mutex);
}

static int is_writer(void) {
    return sb_rwlock_is_writer(&rwlock);
}

static int on_another_thread(int (*question)(void)) {
    waiter other = {.wait = question};
    pthread_t thread = start_thread(run_waiter, &other);
    join_threads(&thread, 1);
    return other.result;
}

TEST(only_the_owner_holds_a_mutex) {
    assert_false(owns_mutex());
    assert_int_equal(sb_mutex_acquire(&mutex), 0);
    assert_true(owns_mutex());
    assert_false(on_another_thread(owns_mutex));
    assert_int_equal(sb_mutex_release(&mutex), 0);
    assert_false(owns_mutex());
}

TEST(a_thread_is_the_writer_until_it_downgrades) {
    assert_int_equal(sb_rwlock_init(&rwlock, SB_SYNC_FAIR, SB_WAIT_PARK), 0);
    assert_false(is_writer());
    assert_int_equal(sb_rwlock_acquire_write(&rwlock), 0);
    assert_true(is_writer());
    assert_false(on_another_thread(is_writer));
    assert_int_equal(sb_rwlock_downgrade(&rwlock), 0);
    assert_false(is_writer());
    assert_int_equal(stop_reading(), 0);
    assert_int_equal(sb_rwlock_destroy(&rwlock), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupt_ends_the_wait_for_a_latch),
        cmocka_unit_test(an_interrupted_acquire_takes_no_permits),
        cmocka_unit_test(an_interrupt_ends_the_wait_for_either_side_of_a_rwlock),
        cmocka_unit_test(only_the_owner_holds_a_mutex),
        cmocka_unit_test(a_thread_is_the_writer_until_it_downgrades)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
