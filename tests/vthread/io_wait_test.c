/* sb_io_wait, reads that follow a short read, and carriers that poll. */
#include "tests/vthread/io_fixtures.h"

#include <netinet/tcp.h>

static ssize_t awaits_input(call *self) {
    return sb_io_wait(self->io, POLLIN, self->deadline);
}

static ssize_t awaits_room(call *self) {
    return sb_io_wait(self->io, POLLOUT, self->deadline);
}

static ssize_t awaits_either(call *self) {
    return sb_io_wait(self->io, POLLIN | POLLOUT, self->deadline);
}

TEST(a_wait_for_input_wakes_every_waiter_and_takes_nothing) {
    channel pair = tcp_pair();
    assert_int_equal(RESULT_OF(awaits_input, pair.in, .deadline = 1), -ETIMEDOUT);
    call *first = start_waiting(CALL(awaits_input, pair.in));
    call *second = start_waiting(CALL(awaits_input, pair.in));
    send_text(pair.out, "x", 1);
    assert_int_equal(finish(first), POLLIN);
    assert_int_equal(finish(second), POLLIN);
    char bytes[8];
    assert_int_equal(recv(sb_io_descriptor(pair.in), bytes, sizeof bytes, 0), 1);
    assert_int_equal(sb_io_wait(pair.in, 0, SB_FOREVER), -EINVAL);
    assert_int_equal(sb_io_wait(pair.in, POLLPRI, SB_FOREVER), -EINVAL);
    close_both(pair);
    assert_int_equal(sb_io_wait(pair.in, POLLIN, SB_FOREVER), -EBADF);
}

TEST(a_wait_for_either_ends_with_whichever_comes) {
    channel pair = local_pair();
    size_t filled = fill(pair.out);
    call *either = start_waiting(CALL(awaits_either, pair.out));
    send_text(pair.in, "x", 1);
    assert_int_equal(finish(either), POLLIN);
    drain(pair.out, 1);

    either = start_waiting(CALL(awaits_either, pair.out));
    call *room = start_waiting(CALL(awaits_room, pair.out));
    drain(pair.in, filled);
    assert_int_equal(finish(either), POLLOUT);
    assert_int_equal(finish(room), POLLOUT);

    fill(pair.out);
    either = start_waiting(CALL(awaits_either, pair.out));
    close_io(pair.out);
    assert_int_equal(finish(either), -EBADF);
    assert_true(RESULT_OF(awaits_input, pair.in) & POLLHUP);
    close_io(pair.in);
}

TEST(data_that_comes_during_a_short_read_is_not_missed) {
    channel pair = tcp_pair();
    char bytes[8];
    call *reader = start_waiting(CALL(reads, pair.in, .bytes = bytes, .size = sizeof bytes));
    race_trap("io.after_attempt");
    assert_int_equal(write(sb_io_descriptor(pair.out), "a", 1), 1);
    race_await_trapped("io.after_attempt");
    uint64_t events = race_visits("io.event_noted");
    assert_int_equal(write(sb_io_descriptor(pair.out), "b", 1), 1);
    TEST_AWAIT(race_visits("io.event_noted") > events);
    race_release("io.after_attempt");
    assert_int_equal(finish(reader), 1);
    assert_int_equal(RESULT_OF(reads, pair.in, .bytes = bytes, .size = sizeof bytes), 1);
    assert_int_equal(bytes[0], 'b');
    close_both(pair);
}

TEST(an_end_that_came_with_the_last_data_is_not_missed) {
    channel pair = tcp_pair();
    char bytes[8];
    send_text(pair.out, "a", 1);
    shutdown(sb_io_descriptor(pair.out), SHUT_WR);
    test_sleep(5 * MILLISECONDS); /* so that both events are past, as a rule */
    assert_int_equal(RESULT_OF(reads, pair.in, .bytes = bytes, .size = sizeof bytes), 1);
    assert_int_equal(RESULT_OF(reads, pair.in, .bytes = bytes, .size = sizeof bytes), 0);
    close_both(pair);
}

/* The byte is taken before the handle exists, so the poller cannot have heard of it. */
TEST(a_read_that_stops_at_the_urgent_mark_is_not_the_last) {
    channel pair = tcp_pair();
    int in = dup(sb_io_descriptor(pair.in)), out = sb_io_descriptor(pair.out);
    char bytes[8];
    close_io(pair.in);
    setsockopt(out, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    assert_int_equal(send(out, "ab!", 3, MSG_OOB), 3);
    assert_int_equal(send(out, "cde", 3, 0), 3);
    TEST_AWAIT(recv(in, bytes, 1, MSG_OOB | MSG_DONTWAIT) == 1);
    pair.in = adopt(in);
    test_sleep(5 * MILLISECONDS); /* so that the first event is past, as a rule */
    assert_int_equal(RESULT_OF(reads, pair.in, .bytes = bytes, .size = sizeof bytes), 2);
    assert_int_equal(RESULT_OF(reads, pair.in, .bytes = bytes, .size = sizeof bytes), 3);
    close_both(pair);
}

static ssize_t echoes(call *self) {
    char bytes[8];
    ssize_t count;
    while ((count = sb_io_read(self->io, bytes, sizeof bytes, SB_FOREVER)) > 0)
        sb_io_write(self->io, bytes, (size_t)count, NULL, SB_FOREVER);
    return count;
}

static atomic_bool is_holding, may_let_go;

/* Its exchanges make its carrier poll in place of the poller, and it then keeps that carrier. */
static ssize_t talks_and_holds_carrier(call *self) {
    for (int i = 0; i < 200; i++) {
        sb_io_write(self->io, "x", 1, NULL, SB_FOREVER);
        sb_io_read(self->io, self->bytes, 1, SB_FOREVER);
    }
    is_holding = true;
    TEST_AWAIT(may_let_go);
    return shutdown(sb_io_descriptor(self->io), SHUT_WR);
}

TEST(events_come_while_the_carrier_that_polled_is_held) {
    assert_int_equal(sb_scheduler_create(
                         &scheduler, &(sb_scheduler_options){.parallelism = 1, .max_pool_size = 1}),
                     0);
    channel busy = local_pair(), quiet = local_pair();
    call *echo = start(CALL(echoes, busy.in));
    call *talker = start(CALL(talks_and_holds_carrier, busy.out));
    TEST_AWAIT(is_holding);
    for (int i = 0; i < 3; i++) {
        call reader = {reads, quiet.in, .deadline = SB_FOREVER, .size = 1};
        reader.bytes = &reader.byte;
        uint64_t queued = race_visits("io.queued");
        reader.os_thread = start_thread(run_call, &reader);
        TEST_AWAIT(race_visits("io.queued") > queued);
        send_text(quiet.out, "x", 1);
        assert_int_equal(finish(&reader), 1);
    }
    may_let_go = true;
    assert_int_equal(finish(talker), 0);
    assert_int_equal(finish(echo), 0);
    close_both(busy);
    close_both(quiet);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_ALL_THREADS(a_wait_for_input_wakes_every_waiter_and_takes_nothing),
        ON_ALL_THREADS(a_wait_for_either_ends_with_whichever_comes),
        ON_ALL_THREADS(data_that_comes_during_a_short_read_is_not_missed),
        ON_ALL_THREADS(an_end_that_came_with_the_last_data_is_not_missed),
        ON_ALL_THREADS(a_read_that_stops_at_the_urgent_mark_is_not_the_last),
        cmocka_unit_test_teardown(events_come_while_the_carrier_that_polled_is_held, end_test)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
