#include "locks/parker.h"
#include "locks/spinner.h"
#include "tests/support/threads.h"

#include <errno.h>

TEST(permits_do_not_add_up) {
    sb_unpark(sb_parker_self());
    sb_unpark(sb_parker_self());
    assert_int_equal(sb_park(SB_FOREVER), 0);
    int64_t deadline = sb_after(1000000);
    assert_int_equal(sb_park(deadline), -ETIMEDOUT);
    assert_true(sb_now() >= deadline);
}

TEST(an_interrupt_stays_until_it_is_cleared) {
    sb_interrupt(sb_parker_self());
    assert_int_equal(sb_park(SB_FOREVER), -EINTR);
    assert_int_equal(sb_park_uninterruptibly(sb_after(1000000)), -ETIMEDOUT);
    assert_true(sb_interrupted());
    assert_false(sb_interrupted());
}

static void *unpark_at_the_last_moment(void *parker) {
    race_await_trapped("park.before_sleep");
    sb_unpark(parker);
    race_release("park.before_sleep");
    return NULL;
}

TEST(an_unpark_just_before_the_sleep_is_not_lost) {
    race_trap("park.before_sleep");
    pthread_t waker = start_thread(unpark_at_the_last_moment, sb_parker_self());
    assert_int_equal(sb_park(SB_FOREVER), 0);
    join_threads(&waker, 1);
}

static void *return_clean_parker(void *unused) {
    (void)unused;
    sb_parker *self = sb_parker_self();
    return sb_park(0) == -ETIMEDOUT ? self : NULL;
}

TEST(a_parker_is_recycled_clean) {
    void *first = NULL, *second = NULL;
    pthread_join(start_thread(return_clean_parker, NULL), &first);
    assert_non_null(first);
    sb_unpark(first);
    pthread_join(start_thread(return_clean_parker, NULL), &second);
    assert_ptr_equal(first, second);
}

static int guest_wakes, guest_yields;

static void guest_park(sb_parker *self, unsigned state, int64_t deadline) {
    (void)deadline;
    assert_true(sb_parker_mark_unmounted(self, state));
    sb_unpark(self);
}

static void guest_unpark(sb_parker *parker) {
    (void)parker;
    guest_wakes++;
}

static void guest_yield(void) {
    guest_yields++;
}

TEST(an_installed_parker_takes_over_waiting_and_identity) {
    static const sb_parker_ops ops = {guest_park, guest_unpark, guest_yield, NULL, NULL};
    static sb_parker guest = {.ops = &ops, .spinning_is_useless = true};
    const void *carrier = sb_thread_identity();
    sb_parker *previous = sb_parker_install(&guest);
    assert_ptr_not_equal(sb_thread_identity(), carrier);
    assert_int_equal(sb_park(SB_FOREVER), 0);
    assert_int_equal(sb_parker_parks(), 1);
    assert_int_equal(guest_wakes, 1);
    sb_spinner spinner = sb_spinner_start(SB_WAIT_ADAPTIVE, SB_FOREVER);
    assert_false(sb_spinner_step(&spinner));
    spinner = sb_spinner_start(SB_WAIT_YIELD, SB_FOREVER);
    assert_true(sb_spinner_step(&spinner));
    assert_int_equal(guest_yields, 1);
    sb_parker_install(previous);
    assert_ptr_equal(sb_thread_identity(), carrier);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(permits_do_not_add_up),
        cmocka_unit_test(an_interrupt_stays_until_it_is_cleared),
        cmocka_unit_test(an_unpark_just_before_the_sleep_is_not_lost),
        cmocka_unit_test(a_parker_is_recycled_clean),
        cmocka_unit_test(an_installed_parker_takes_over_waiting_and_identity)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
