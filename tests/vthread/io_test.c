/* What each call returns, on each kind of descriptor and thread. */
#include "tests/vthread/io_fixtures.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>

static channel (*const make_channel[])(void) = {pipe_pair, local_pair, tcp_pair};
enum { KINDS = sizeof make_channel / sizeof *make_channel };

static char sent[FLOOD], received[FLOOD];

static ssize_t reads_to_the_end(call *self) {
    size_t total = 0;
    ssize_t count;
    while ((count = sb_io_read(self->io, received + total, FLOOD - total, SB_FOREVER)) > 0)
        total += (size_t)count;
    return count < 0 ? count : (ssize_t)total;
}

TEST(a_flood_arrives_whole_and_in_order) {
    for (int kind = 0; kind < KINDS; kind++) {
        channel pair = make_channel[kind]();
        memset(received, 0, FLOOD);
        call *reader = start_waiting(CALL(reads_to_the_end, pair.in));
        call *writer = start(CALL(writes, pair.out, .bytes = sent, .size = FLOOD - 1));
        assert_int_equal(finish(writer), 0);
        assert_int_equal(writer->written, FLOOD - 1);
        close_io(pair.out);
        assert_int_equal(finish(reader), FLOOD - 1);
        assert_int_equal(memcmp(sent, received, FLOOD - 1), 0);
        close_io(pair.in);
    }
}

TEST(a_deadline_ends_a_wait_but_not_a_call_that_is_ready) {
    channel pair = pipe_pair();
    port server = listening_port(1);
    int64_t deadline = sb_after(5 * MILLISECONDS);
    assert_int_equal(RESULT_OF(reads, pair.in, .deadline = deadline), -ETIMEDOUT);
    assert_true(sb_now() >= deadline);
    assert_int_equal(RESULT_OF(accepts, server.io, .deadline = sb_after(MILLISECONDS)), -ETIMEDOUT);
    assert_int_equal(RESULT_OF(writes, pair.out, .deadline = deadline), 0);
    assert_int_equal(RESULT_OF(reads, pair.in, .deadline = deadline), 1);
    close_both(pair);
    close_io(server.io);
}

TEST(a_write_that_times_out_tells_how_much_went) {
    for (int kind = 0; kind < KINDS; kind++) {
        channel pair = make_channel[kind]();
        call *writer = start(CALL(writes, pair.out, .bytes = sent, .size = FLOOD,
                                  .deadline = sb_after(5 * MILLISECONDS)));
        assert_int_equal(finish(writer), -ETIMEDOUT);
        assert_in_range(writer->written, 1, FLOOD - 1);
        close_io(pair.out);
        assert_int_equal(RESULT_OF(reads_to_the_end, pair.in), writer->written);
        assert_int_equal(memcmp(sent, received, writer->written), 0);
        close_io(pair.in);
    }
}

static ssize_t reads_while_interrupted(call *self) {
    sb_interrupt(sb_parker_self());
    ssize_t result = reads(self);
    return sb_interrupted() ? result : 0;
}

TEST(an_interrupt_ends_a_call_and_an_unpark_does_not) {
    channel pair = local_pair();
    call *reader = start_waiting(CALL(reads, pair.in));
    sb_unpark(reader->parker);
    TEST_AWAIT(race_visits("io.queued") >= 2);
    sb_interrupt(reader->parker);
    assert_int_equal(finish(reader), -EINTR);
    send_text(pair.out, "x", 1);
    assert_int_equal(RESULT_OF(reads_while_interrupted, pair.in), -EINTR);
    assert_int_equal(RESULT_OF(reads, pair.in), 1);
    close_both(pair);
}

TEST(a_reader_and_a_writer_wait_apart_on_one_socket) {
    channel pair = local_pair();
    size_t filled = fill(pair.in);
    call *reader = start_waiting(CALL(reads, pair.in));
    call *writer = start_waiting(CALL(writes, pair.in));
    send_text(pair.out, "x", 1);
    assert_int_equal(finish(reader), 1);
    assert_false(writer->done);
    reader = start_waiting(CALL(reads, pair.in));
    drain(pair.out, filled);
    assert_int_equal(finish(writer), 0);
    assert_false(reader->done);
    close_io(pair.out); /* with the writer's byte unread */
    assert_int_equal(finish(reader), -ECONNRESET);
    close_io(pair.in);
}

/* A SIGPIPE would end the test. */
TEST(a_hang_up_reaches_every_reader_and_writer) {
    for (int kind = 0; kind < KINDS; kind++) {
        channel pair = make_channel[kind]();
        call *first = start_waiting(CALL(reads, pair.in));
        call *second = start_waiting(CALL(reads, pair.in));
        close_io(pair.out);
        assert_int_equal(finish(first), 0);
        assert_int_equal(finish(second), 0);
        close_io(pair.in);

        pair = make_channel[kind]();
        first = start_waiting(CALL(writes, pair.out, .bytes = sent, .size = FLOOD));
        second = start_waiting(CALL(writes, pair.out, .bytes = sent, .size = FLOOD));
        close_io(pair.in);
        assert_true(finish(first) == -EPIPE || first->result == -ECONNRESET);
        assert_true(finish(second) == -EPIPE || second->result == -ECONNRESET);
        assert_int_equal(RESULT_OF(writes, pair.out), -EPIPE);
        close_io(pair.out);
    }
}

TEST(a_broken_pipe_leaves_the_callers_signals_as_they_were) {
    channel pair = pipe_pair();
    close_io(pair.in);
    sigset_t sigpipe, mask;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    assert_int_equal(sb_io_write(pair.out, "x", 1, NULL, SB_FOREVER), -EPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &mask);
    assert_false(sigismember(&mask, SIGPIPE));
    for (int is_pending = 0; is_pending <= 1; is_pending++) {
        if (is_pending)
            raise(SIGPIPE);
        assert_int_equal(sb_io_write(pair.out, "x", 1, NULL, SB_FOREVER), -EPIPE);
        assert_int_equal(sigtimedwait(&sigpipe, NULL, &(struct timespec){0}) > 0, is_pending);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    close_io(pair.out);
}

TEST(a_reset_is_an_error_and_a_half_close_is_not) {
    channel pair = tcp_pair();
    call *reader = start_waiting(CALL(reads, pair.in));
    call *peer = start_waiting(CALL(reads, pair.out));
    assert_int_equal(shutdown(sb_io_descriptor(pair.out), SHUT_WR), 0);
    assert_int_equal(finish(reader), 0);
    assert_int_equal(RESULT_OF(writes, pair.in, .byte = 'x'), 0);
    assert_int_equal(finish(peer), 1);
    assert_int_equal(peer->byte, 'x');

    peer = start_waiting(CALL(reads, pair.out));
    struct linger abortive = {.l_onoff = 1};
    assert_int_equal(
        setsockopt(sb_io_descriptor(pair.in), SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive),
        0);
    close_io(pair.in);
    assert_int_equal(finish(peer), -ECONNRESET);
    close_io(pair.out);
}

/* Bound to a name that the kernel picks. */
static sb_io local_listener(void) {
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)),
                     0);
    assert_int_equal(listen(listener, 0), 0);
    return adopt(listener);
}

TEST(a_shutdown_ends_a_wait_as_it_would_a_blocking_call) {
    call *waiters[] = {CALL(accepts, listening_port(1).io), CALL(accepts, local_listener()),
                       CALL(reads, adopt(socket(AF_UNIX, SOCK_DGRAM, 0)))};
    for (int i = 0; i < 3; i++) {
        start_waiting(waiters[i]);
        assert_int_equal(shutdown(sb_io_descriptor(waiters[i]->io), SHUT_RD), 0);
        assert_int_equal(finish(waiters[i]), waiters[i]->body == accepts ? -EINVAL : 0);
        close_io(waiters[i]->io);
    }
}

TEST(a_refused_connect_can_be_tried_again) {
    port server = bound_port();
    sb_io client = tcp_socket();
    assert_int_equal(RESULT_OF(connects, client, .address = server.address), -ECONNREFUSED);
    assert_int_equal(listen(sb_io_descriptor(server.io), 1), 0);
    assert_int_equal(RESULT_OF(connects, client, .address = server.address), 0);
    assert_int_equal(RESULT_OF(reads, client, .deadline = sb_after(MILLISECONDS)), -ETIMEDOUT);
    close_io(client);
    close_io(server.io);
}

/* A listener whose queue is full ignores a connection until TCP asks again, a second later. */
TEST(a_connect_waits_until_its_deadline_a_close_or_an_answer) {
    port server = listening_port(0);
    sb_io queued = connect_to(server), client = tcp_socket(), accepted;
    call *abandoned = start_waiting(CALL(connects, tcp_socket(), .address = server.address));
    close_io(abandoned->io);
    assert_int_equal(finish(abandoned), -EBADF);
    assert_int_equal(RESULT_OF(connects, client, .address = server.address,
                               .deadline = sb_after(5 * MILLISECONDS)),
                     -ETIMEDOUT);
    call *resumed = start_waiting(CALL(connects, client, .address = server.address));
    assert_int_equal(sb_io_accept(server.io, &accepted, SB_FOREVER), 0);
    assert_int_equal(finish(resumed), 0);
    close_both((channel){queued, accepted});
    close_both((channel){client, server.io});
}

TEST(a_full_local_listener_is_an_error_and_not_an_endless_wait) {
    sb_io listener = local_listener();
    struct sockaddr_un name;
    struct sockaddr *address = (struct sockaddr *)&name;
    socklen_t length = sizeof name;
    assert_int_equal(getsockname(sb_io_descriptor(listener), address, &length), 0);
    for (int i = 0; i < 2; i++) {
        sb_io client = adopt(socket(AF_UNIX, SOCK_STREAM, 0));
        assert_int_equal(sb_io_connect(client, address, length, SB_FOREVER), i ? -EAGAIN : 0);
        close_io(client);
    }
    close_io(listener);
}

TEST(a_regular_file_is_read_and_written_as_a_blocking_call) {
    int descriptor = memfd_create("file", 0);
    sb_io file = adopt(descriptor), again;
    assert_int_equal(sb_io_adopt(&again, descriptor), -EEXIST);
    assert_false(fcntl(descriptor, F_GETFL) & O_NONBLOCK);
    assert_int_equal(RESULT_OF(writes, file, .bytes = sent, .size = 1000), 0);
    assert_int_equal(lseek(descriptor, 0, SEEK_SET), 0);
    assert_int_equal(RESULT_OF(reads_to_the_end, file), 1000);
    assert_int_equal(memcmp(sent, received, 1000), 0);
    assert_int_equal(RESULT_OF(closes, file), 0);
    /* Compensations would be the wrong count: a carrier that was found stuck needs no more. */
    uint64_t calls = race_visits("blocking.declared") + race_visits("io.read_cached");
    assert_int_equal(calls >= 4, scheduler != NULL);
}

TEST(misuse_is_an_error) {
    channel pair = pipe_pair();
    sb_io io = pair.in;
    assert_int_equal(sb_io_adopt(&io, -1), -EBADF);
    assert_int_equal(sb_io_adopt(&io, sb_io_descriptor(pair.in)), -EEXIST);
    assert_int_equal(sb_io_close(io), -EBADF);
    assert_int_equal(sb_io_descriptor((sb_io){UINT64_MAX}), -EBADF);
    assert_int_equal(RESULT_OF(reads, pair.out), -EBADF);
    assert_int_equal(RESULT_OF(accepts, pair.in), -ENOTSOCK);
    assert_int_equal(sb_io_read(pair.in, received, 0, SB_FOREVER), 0);
    assert_int_equal(sb_io_write(pair.out, sent, 0, NULL, SB_FOREVER), 0);
    close_both(pair);
    assert_int_equal(sb_io_close(pair.in), -EBADF);
}

TEST(waiters_hold_no_carrier) {
    enum { READERS = 100 };
    static call readers[READERS];
    channel pair = pipe_pair();
    for (int i = 0; i < READERS; i++) {
        readers[i] = (call){.body = reads, pair.in};
        start_waiting(&readers[i]);
    }
    sb_scheduler_stats stats;
    sb_scheduler_get_stats(scheduler, &stats);
    assert_int_equal(stats.pinned_waits, 0);
    assert_int_equal(RESULT_OF(writes, pair.out, .bytes = sent, .size = READERS), 0);
    for (int i = 0; i < READERS; i++)
        assert_int_equal(finish(&readers[i]), 1);
    close_both(pair);
}

static ssize_t reads_pinned(call *self) {
    sb_pin_begin();
    ssize_t result = reads(self);
    return sb_pin_end() == 0 ? result : 0;
}

TEST(pinned_waiters_on_every_carrier_are_still_woken) {
    channel pair = pipe_pair();
    call *first = start_waiting(CALL(reads_pinned, pair.in));
    call *second = start_waiting(CALL(reads_pinned, pair.in));
    send_text(pair.out, "x", 1);
    assert_int_equal(finish(first), 1);
    close_both(pair);
    assert_int_equal(finish(second), -EBADF);
}

/* Returns how many bytes it sent back. */
static ssize_t returns_bytes(call *self) {
    ssize_t count = 0;
    while (count < 100 && reads(self) == 1 && writes(self) == 0)
        count++;
    return count;
}

TEST(many_rallies_at_once_all_finish) {
    enum { PLAYERS = 100 };
    static call players[PLAYERS];
    race_reset(16);
    for (int i = 0; i < PLAYERS; i += 2) {
        channel pair = i % 4 ? local_pair() : tcp_pair();
        send_text(pair.out, "x", 1);
        players[i] = (call){.body = returns_bytes, pair.in};
        players[i + 1] = (call){.body = returns_bytes, pair.out};
    }
    for (int i = 0; i < PLAYERS; i++)
        start(&players[i]);
    for (int i = 0; i < PLAYERS; i++)
        assert_int_equal(finish(&players[i]), 100);
    for (int i = 0; i < PLAYERS; i++)
        close_io(players[i].io);
}

int main(void) {
    signal(SIGPIPE, SIG_DFL);
    for (size_t i = 0; i < FLOOD; i++)
        sent[i] = (char)(i % 251);
    const struct CMUnitTest tests[] = {
        ON_ALL_THREADS(a_flood_arrives_whole_and_in_order),
        ON_ALL_THREADS(a_deadline_ends_a_wait_but_not_a_call_that_is_ready),
        ON_ALL_THREADS(a_write_that_times_out_tells_how_much_went),
        ON_ALL_THREADS(an_interrupt_ends_a_call_and_an_unpark_does_not),
        ON_ALL_THREADS(a_reader_and_a_writer_wait_apart_on_one_socket),
        ON_ALL_THREADS(a_hang_up_reaches_every_reader_and_writer),
        ON_OS_THREADS(a_broken_pipe_leaves_the_callers_signals_as_they_were),
        ON_ALL_THREADS(a_reset_is_an_error_and_a_half_close_is_not),
        ON_ALL_THREADS(a_shutdown_ends_a_wait_as_it_would_a_blocking_call),
        ON_ALL_THREADS(a_refused_connect_can_be_tried_again),
        /* Each run waits a second for the kernel to repeat its SYN. */
        ON_VIRTUAL_THREADS(a_connect_waits_until_its_deadline_a_close_or_an_answer),
        ON_OS_THREADS(a_full_local_listener_is_an_error_and_not_an_endless_wait),
        ON_ALL_THREADS(a_regular_file_is_read_and_written_as_a_blocking_call),
        ON_OS_THREADS(misuse_is_an_error),
        ON_VIRTUAL_THREADS(waiters_hold_no_carrier),
        ON_VIRTUAL_THREADS(pinned_waiters_on_every_carrier_are_still_woken),
        ON_ALL_THREADS(many_rallies_at_once_all_finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
