/* The tests' copy of the library runs its checks: a broken invariant aborts the process. */
#include "locks/waiter_list.h"
#include "locks/word_lock.h"
#include "tests/support/child.h"
#include "tests/support/test.h"

#include <signal.h>

static int unlock_a_free_word_lock(void *unused) {
    (void)unused;
    uint32_t word = 0;
    sb_word_unlock(&word);
    return 0;
}

typedef struct waiter {
    struct waiter *previous, *next;
} waiter;

static int remove_a_waiter(void *times) {
    struct {
        waiter *first, *last;
    } list = {0};
    waiter leaving, staying;
    SB_WAITERS_APPEND(&list, &leaving);
    SB_WAITERS_APPEND(&list, &staying);
    for (int i = 0; i < *(int *)times; i++)
        SB_WAITERS_REMOVE(&list, &leaving);
    return list.first == &staying && list.last == &staying && !staying.previous ? 0 : 1;
}

TEST(unlocking_a_free_word_lock_aborts) {
    assert_int_equal(run_in_child(unlock_a_free_word_lock, NULL), 128 + SIGABRT);
}

TEST(removing_a_waiter_twice_aborts) {
    assert_int_equal(run_in_child(remove_a_waiter, &(int){1}), 0);
    assert_int_equal(run_in_child(remove_a_waiter, &(int){2}), 128 + SIGABRT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(unlocking_a_free_word_lock_aborts),
                                       cmocka_unit_test(removing_a_waiter_twice_aborts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
