/* O_NONBLOCK is borrowed, and given back. */
#include "tests/support/child.h"
#include "tests/vthread/io_fixtures.h"

#include <sys/eventfd.h>

static int ends[2];

static bool is_nonblocking(int descriptor) {
    int flags = fcntl(descriptor, F_GETFL);
    assert_false(flags & O_APPEND);
    return flags & O_NONBLOCK;
}

static int open_pipe(void **unused __attribute__((unused))) {
    return pipe(ends);
}

static int close_pipe(void **unused __attribute__((unused))) {
    return close(ends[0]) || close(ends[1]);
}

static int adopt_and_exit(void *unused __attribute__((unused))) {
    adopt(ends[0]);
    return !is_nonblocking(ends[0]);
}

/* It comes first, since a child may start threads only while its parent has none. */
TEST(a_process_that_exits_with_a_handle_open_clears_the_flag) {
    assert_int_equal(run_in_child(adopt_and_exit, NULL), 0);
    assert_false(is_nonblocking(ends[0]));
}

TEST(the_last_of_the_duplicates_clears_the_flag) {
    for (int first = 0; first < 2; first++) {
        sb_io handles[] = {adopt(dup(ends[0])), adopt(dup(ends[0]))};
        close_io(handles[first]);
        assert_true(is_nonblocking(ends[0]));
        close_io(handles[!first]);
        assert_false(is_nonblocking(ends[0]));
    }
}

/* All eventfds have one inode. */
TEST(a_flag_that_was_set_already_stays) {
    int blocking = eventfd(0, 0), nonblocking = eventfd(0, EFD_NONBLOCK);
    sb_io borrowed = adopt(dup(blocking)), found = adopt(dup(nonblocking));
    close_io(borrowed);
    assert_false(is_nonblocking(blocking));
    close_io(found);
    assert_true(is_nonblocking(nonblocking));
    close(blocking);
    close(nonblocking);
}

TEST(a_deadline_holds_after_another_process_has_cleared_the_flag) {
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    sb_io io = adopt(dup(ends[0]));
    fcntl(ends[0], F_SETFL, 0);
    assert_int_equal(sb_io_read(io, &(char){0}, 1, sb_after(MILLISECONDS)), -ETIMEDOUT);
    close_io(io);
    assert_false(is_nonblocking(ends[0]));
}

static int just_exit(void *unused __attribute__((unused))) {
    return 0;
}

TEST(a_child_leaves_its_parents_flag_alone) {
    sb_io io = adopt(dup(ends[0]));
    assert_int_equal(run_in_child(just_exit, NULL), 0);
    assert_true(is_nonblocking(ends[0]));
    close_io(io);
}

#define WITH_A_PIPE(test) cmocka_unit_test_setup_teardown(test, open_pipe, close_pipe)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_A_PIPE(a_process_that_exits_with_a_handle_open_clears_the_flag),
        WITH_A_PIPE(the_last_of_the_duplicates_clears_the_flag),
        cmocka_unit_test(a_flag_that_was_set_already_stays),
        WITH_A_PIPE(a_deadline_holds_after_another_process_has_cleared_the_flag),
        WITH_A_PIPE(a_child_leaves_its_parents_flag_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
