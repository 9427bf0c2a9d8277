/* No waiter is stranded, or woken wrongly, by what happens to its descriptor. */
#include "tests/vthread/io_fixtures.h"

enum { CROWD = 4 };

static void start_crowd(call *crowd, ssize_t (*body)(call *), sb_io io) {
    for (int i = 0; i < CROWD; i++) {
        crowd[i] = (call){.body = body, io};
        start_waiting(&crowd[i]);
    }
}

static void finish_crowd(call *crowd, ssize_t expected) {
    for (int i = 0; i < CROWD; i++)
        assert_int_equal(finish(&crowd[i]), expected);
}

/* Events then pile up, each descriptor's as one, until "poller.woken" is released. */
static void hold_poller(void) {
    race_trap("poller.woken");
    channel pair = pipe_pair();
    send_text(pair.out, "x", 1);
    race_await_trapped("poller.woken");
    close_both(pair);
}

/* Returns once the poller has handled all earlier events. */
static void flush_poller(void) {
    channel pair = pipe_pair();
    call *reader = start_waiting(CALL(reads, pair.in));
    send_text(pair.out, "x", 1);
    assert_int_equal(finish(reader), 1);
    close_both(pair);
}

TEST(a_close_ends_every_wait) {
    channel pair = local_pair();
    port server = listening_port(1);
    call readers[CROWD], writers[CROWD], acceptors[CROWD];
    fill(pair.in);
    start_crowd(readers, reads, pair.in);
    start_crowd(writers, writes, pair.in);
    start_crowd(acceptors, accepts, server.io);
    assert_int_equal(RESULT_OF(closes, pair.in), 0);
    close_io(server.io);
    finish_crowd(readers, -EBADF);
    finish_crowd(writers, -EBADF);
    finish_crowd(acceptors, -EBADF);
    close_io(pair.out);
}

TEST(a_close_keeps_the_number_until_a_system_call_on_it_is_over) {
    channel pair = local_pair();
    int number = sb_io_descriptor(pair.in);
    race_trap("io.before_attempt");
    call *reader = start(CALL(reads, pair.in));
    race_await_trapped("io.before_attempt");
    call *closer = start(CALL(closes, pair.in));
    TEST_AWAIT(race_visits("io.close_waits") > 0 || closer->done);
    assert_true(fcntl(number, F_GETFD) >= 0);
    assert_int_equal(sb_io_close(pair.in), -EBADF);
    race_release("io.before_attempt");
    assert_int_equal(finish(reader), -EBADF);
    assert_int_equal(finish(closer), 0);
    assert_int_equal(fcntl(number, F_GETFD), -1);
    close_io(pair.out);
}

TEST(a_late_waiter_leaves_the_next_owner_of_the_number_alone) {
    channel old = local_pair();
    int number = sb_io_descriptor(old.in);
    call *late = start_waiting(CALL(reads, old.in));
    race_trap("io.unparked");
    send_text(old.out, "o", 1);
    race_await_trapped("io.unparked");
    close_both(old);
    channel fresh = local_pair();
    assert_int_equal(sb_io_descriptor(fresh.in), number);
    send_text(fresh.out, "f", 1);
    race_release("io.unparked");
    assert_int_equal(finish(late), -EBADF);
    assert_int_equal(RESULT_OF(reads, old.in), -EBADF);
    assert_int_equal(sb_io_close(old.in), -EBADF);
    assert_int_equal(RESULT_OF(reads, fresh.in), 1);
    close_both(fresh);
}

TEST(a_stale_event_wakes_nobody) {
    channel old = pipe_pair();
    int number = sb_io_descriptor(old.in);
    flush_poller();
    race_trap("poller.woken");
    send_text(old.out, "x", 1);
    race_await_trapped("poller.woken");
    close_both(old);
    channel fresh = pipe_pair();
    assert_int_equal(sb_io_descriptor(fresh.in), number);
    call *reader = start_waiting(CALL(reads, fresh.in));
    uint64_t stale = race_visits("io.stale_event");
    race_release("poller.woken");
    flush_poller();
    assert_true(race_visits("io.stale_event") > stale);
    close_both(fresh);
    assert_int_equal(finish(reader), -EBADF);
}

TEST(duplicates_are_watched_and_closed_apart) {
    channel pair = pipe_pair();
    int number = sb_io_descriptor(pair.in);
    sb_io copy = adopt(dup(number));
    call *of_original = start_waiting(CALL(reads, pair.in));
    call *of_copy = start_waiting(CALL(reads, copy));
    close_io(pair.in);
    assert_int_equal(finish(of_original), -EBADF);
    send_text(pair.out, "x", 1);
    assert_int_equal(finish(of_copy), 1);
    /* A registration that had outlived the close would refuse this. */
    pair.in = adopt(dup2(sb_io_descriptor(copy), number));
    close_io(copy);
    close_both(pair);
}

TEST(a_number_closed_behind_its_handle_can_be_adopted_again) {
    channel old = pipe_pair(), fresh = pipe_pair();
    call *reader = start_waiting(CALL(reads, old.in));
    sb_io replacement = adopt(dup2(sb_io_descriptor(fresh.in), sb_io_descriptor(old.in)));
    assert_int_equal(finish(reader), -EBADF);
    reader = start_waiting(CALL(reads, replacement));
    send_text(fresh.out, "x", 1);
    assert_int_equal(finish(reader), 1);
    close_both((channel){replacement, old.out});
    close_both(fresh);
}

TEST(an_edge_between_the_attempt_and_the_wait_is_not_lost) {
    channel pair = pipe_pair();
    race_trap("io.after_attempt");
    call *reader = start(CALL(reads, pair.in));
    race_await_trapped("io.after_attempt");
    send_text(pair.out, "x", 1);
    flush_poller();
    race_release("io.after_attempt");
    assert_int_equal(finish(reader), 1);
    close_both(pair);
}

TEST(one_edge_serves_as_many_waiters_as_it_can) {
    channel pair = pipe_pair();
    port server = listening_port(CROWD);
    call readers[CROWD], acceptors[CROWD];
    sb_io clients[CROWD];
    start_crowd(readers, reads, pair.in);
    start_crowd(acceptors, accepts, server.io);
    hold_poller();
    send_text(pair.out, "abcd", CROWD);
    for (int i = 0; i < CROWD; i++) {
        call client = {.io = clients[i] = tcp_socket(), .address = server.address};
        assert_true(connects(&client) == -ETIMEDOUT);
    }
    race_release("poller.woken");
    finish_crowd(readers, 1);
    finish_crowd(acceptors, 0);
    for (int i = 0; i < CROWD; i++) {
        assert_int_equal(readers[i].byte, 'a' + i);
        close_both((channel){clients[i], acceptors[i].accepted});
    }
    close_both(pair);
    close_io(server.io);
}

/* The first waiter's park has failed, and the edge reaches it before it has left the queue. */
static void race_readiness_with(bool interrupt) {
    channel pair = pipe_pair();
    race_trap("io.unparked");
    call first;
    for (int64_t patience = MILLISECONDS;; patience *= 2) { /* until it is in time to queue */
        uint64_t queued = race_visits("io.queued");
        first = (call){.body = reads, pair.in, .deadline = interrupt ? 0 : sb_after(patience)};
        start(&first);
        TEST_AWAIT(race_visits("io.queued") > queued || first.done);
        if (!first.done)
            break;
        assert_int_equal(finish(&first), -ETIMEDOUT);
    }
    if (interrupt)
        sb_interrupt(first.parker);
    race_await_trapped("io.unparked");
    call *second = start_waiting(CALL(reads, pair.in));
    send_text(pair.out, "xy", interrupt ? 1 : 2);
    flush_poller();
    race_release("io.unparked");
    assert_int_equal(finish(&first), interrupt ? -EINTR : 1);
    assert_int_equal(finish(second), 1);
    close_both(pair);
}

TEST(a_wake_up_that_meets_an_interrupt_is_passed_on) {
    race_readiness_with(true);
}

TEST(a_wake_up_that_meets_a_timeout_is_used_and_passed_on) {
    race_readiness_with(false);
}

/* Returns how many bytes it took. With a deadline, it gives up again and again. */
static ssize_t takes_bytes(call *self) {
    for (ssize_t taken = 0, round = 0;; round++) {
        int64_t deadline = self->deadline == SB_FOREVER ? SB_FOREVER : sb_after(round % 64 * 2000);
        ssize_t count = sb_io_read(self->io, &self->byte, 1, deadline);
        if (count == 0)
            return taken;
        if (count == 1 &&
            write(sb_io_descriptor(self->io), "k", 1) == 1) /* no interrupt stops it */
            taken++;
        else if (count != -ETIMEDOUT && !(count == -EINTR && sb_interrupted()))
            return -1;
    }
}

TEST(each_byte_reaches_one_reader_amid_timeouts_and_interrupts) {
    enum { ROUNDS = 1000 };
    channel pair = local_pair();
    race_reset(4);
    call readers[CROWD];
    for (int i = 0; i < CROWD; i++) {
        readers[i] = (call){.body = takes_bytes, pair.in, .deadline = i % 2};
        start(&readers[i]);
        TEST_AWAIT(readers[i].parker);
    }
    ssize_t untaken = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = 1 + test_random() % 3;
        sb_interrupt(readers[test_random() % CROWD].parker);
        send_text(pair.out, "abc", size);
        drain(pair.out, size);
        untaken += (ssize_t)size;
    }
    assert_int_equal(shutdown(sb_io_descriptor(pair.out), SHUT_WR), 0);
    for (int i = 0; i < CROWD; i++)
        untaken -= finish(&readers[i]);
    assert_int_equal(untaken, 0);
    close_both(pair);
}

/* Each round reuses the numbers while the last round's readers may still be on their way. */
TEST(a_close_at_any_moment_never_lets_a_reader_see_another_stream) {
    enum { ROUNDS = 300 };
    race_reset(3);
    call readers[2][2];
    for (int round = 0; round <= ROUNDS; round++) {
        if (round < ROUNDS) {
            channel pair = local_pair();
            for (int i = 0; i < 2; i++) {
                readers[round % 2][i] = (call){.body = reads, pair.in};
                start(&readers[round % 2][i]);
            }
            send_text(pair.out, &(char){(char)round}, 1);
            if (round % 3 == 0)
                test_sleep(1000);
            close_both(pair);
        }
        for (int i = 0; i < 2 && round > 0; i++) {
            call *reader = &readers[(round - 1) % 2][i];
            if (finish(reader) == 1)
                assert_int_equal(reader->byte, (char)(round - 1));
            else
                assert_int_equal(reader->result, -EBADF);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_ALL_THREADS(a_close_ends_every_wait),
        ON_ALL_THREADS(a_close_keeps_the_number_until_a_system_call_on_it_is_over),
        ON_ALL_THREADS(a_late_waiter_leaves_the_next_owner_of_the_number_alone),
        ON_ALL_THREADS(a_stale_event_wakes_nobody),
        ON_ALL_THREADS(duplicates_are_watched_and_closed_apart),
        ON_OS_THREADS(a_number_closed_behind_its_handle_can_be_adopted_again),
        ON_ALL_THREADS(an_edge_between_the_attempt_and_the_wait_is_not_lost),
        ON_ALL_THREADS(one_edge_serves_as_many_waiters_as_it_can),
        ON_ALL_THREADS(a_wake_up_that_meets_an_interrupt_is_passed_on),
        ON_ALL_THREADS(a_wake_up_that_meets_a_timeout_is_used_and_passed_on),
        ON_ALL_THREADS(each_byte_reaches_one_reader_amid_timeouts_and_interrupts),
        ON_ALL_THREADS(a_close_at_any_moment_never_lets_a_reader_see_another_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
