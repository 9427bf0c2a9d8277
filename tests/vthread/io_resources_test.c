/* Shortages, and what the poller costs. Each test runs in a process where it has yet to start. */
#include "tests/support/child.h"
#include "tests/support/faults.h"
#include "tests/vthread/io_fixtures.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

typedef struct {
    void (*body)(void);
    CMFixtureFunction use_threads;
} scenario;

static int run_scenario(void *argument) {
    const scenario *self = argument;
    if (self->use_threads)
        assert_int_equal(self->use_threads(NULL), 0);
    self->body();
    return end_test(NULL);
}

static void run_fresh(void **state) {
    assert_int_equal(run_in_child(run_scenario, *state), 0);
}

#define FRESH(body, threads)                                                                       \
    {                                                                                              \
#body " " #threads, run_fresh, NULL, NULL, &(scenario) {                                   \
            body, threads                                                                          \
        }                                                                                          \
    }
#define FRESH_ON_ALL(body) FRESH(body, NULL), FRESH(body, use_guarded), FRESH(body, use_jdk)

static void exchange_a_byte(channel pair) {
    call *reader = start_waiting(CALL(reads, pair.in));
    send_text(pair.out, "x", 1);
    assert_int_equal(finish(reader), 1);
}

/* Returns the previous limit. */
static rlim_t limit_descriptors(rlim_t count) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, limit.rlim_max}), 0);
    return limit.rlim_cur;
}

static void the_poller_starts_once_there_is_a_descriptor_for_it(void) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    rlim_t usual = limit_descriptors(0);
    sb_io io;
    int error = sb_io_adopt(&io, ends[0]);
    limit_descriptors(usual);
    assert_int_equal(error, -EMFILE);
    assert_int_equal(fcntl(ends[0], F_GETFL) & O_NONBLOCK, 0);
    exchange_a_byte((channel){adopt(ends[0]), adopt(ends[1])});
}

static void acceptors_learn_of_a_shortage_and_lose_no_connection(void) {
    port server = listening_port(1);
    call client = {.io = tcp_socket(), .address = server.address, .deadline = SB_FOREVER};
    call *first = start_waiting(CALL(accepts, server.io));
    call *second = start_waiting(CALL(accepts, server.io));
    rlim_t usual = limit_descriptors(0);
    assert_int_equal(connects(&client), 0);
    TEST_AWAIT(first->done && second->done);
    limit_descriptors(usual);
    assert_int_equal(finish(first), -EMFILE);
    assert_int_equal(finish(second), -EMFILE);
    call *later = start(CALL(accepts, server.io));
    assert_int_equal(finish(later), 0);
    exchange_a_byte((channel){later->accepted, client.io});
}

static ssize_t adopts_a_pipe(call *self) {
    int ends[2];
    int error = pipe(ends) ? -1 : sb_io_adopt(&self->io, ends[0]);
    return error ? error : sb_io_adopt(&self->accepted, ends[1]);
}

static void threads_that_race_to_be_first_share_a_poller_and_a_table(void) {
    int before = count_entries("/proc/self/fd");
    race_trap("poller.starting");
    call *first = start(CALL(adopts_a_pipe));
    race_await_trapped("poller.starting");
    race_trap("io.new_chunk");
    call *second = start(CALL(adopts_a_pipe));
    race_await_trapped("io.new_chunk");
    race_release("poller.starting");
    assert_int_equal(finish(first), 0);
    race_release("io.new_chunk");
    assert_int_equal(finish(second), 0);
    assert_int_equal(count_entries("/proc/self/fd"), before + 4 + 1);
    exchange_a_byte((channel){first->io, first->accepted});
    exchange_a_byte((channel){second->io, second->accepted});
}

static void *write_later(void *descriptor) {
    TEST_AWAIT(race_visits("io.queued") > 0);
    return write(*(int *)descriptor, "x", 1) == 1 ? NULL : descriptor;
}

static int faulty_ends[2];
static pthread_t late_writer;

static void prepare_a_late_writer(void) {
    assert_int_equal(pipe(faulty_ends), 0);
    late_writer = start_thread(write_later, &faulty_ends[1]);
}

/* The read works even if its thread can get no parker. */
static void adopt_and_read(void) {
    int before = count_entries("/proc/self/fd");
    sb_io io;
    int error = sb_io_adopt(&io, faulty_ends[0]);
    if (error) {
        assert_true(faults_end() && (error == -ENOMEM || error == -EAGAIN));
        io = adopt(faulty_ends[0]);
    }
    assert_int_equal(sb_io_read(io, &(char){0}, 1, SB_FOREVER), 1);
    faults_end();
    pthread_join(late_writer, NULL);
    assert_int_equal(count_entries("/proc/self/fd"), before + 1);
    close_io(io);
}

TEST(each_allocation_and_thread_creation_may_fail) {
    assert_int_equal(faults_sweep(prepare_a_late_writer, adopt_and_read), 2 * 3);
}

static void a_connection_that_gets_no_handle_is_closed(void) {
    enum { SECOND_CHUNK = 1024 };
    port server = listening_port(1);
    sb_io client = connect_to(server), accepted;
    limit_descriptors(2 * SECOND_CHUNK);
    while (dup(sb_io_descriptor(server.io)) < SECOND_CHUNK - 1) {
    }
    faults_begin(1, true);
    assert_int_equal(sb_io_accept(server.io, &accepted, SB_FOREVER), -ENOMEM);
    faults_end();
    assert_int_equal(RESULT_OF(reads, client), 0);
    client = connect_to(server);
    assert_int_equal(sb_io_accept(server.io, &accepted, SB_FOREVER), 0);
    exchange_a_byte((channel){accepted, client});
}

static bool read_status(const char *task, const char *field, char value[static 64]) {
    char line[512];
    snprintf(line, sizeof line, "/proc/self/task/%s/status", task);
    FILE *file = fopen(line, "r");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, field) == line && sscanf(line + strlen(field), "%63s", value) == 1;
    if (file)
        fclose(file);
    return found;
}

/* A field of the poller's status in /proc, valid until the next call. */
static const char *poller_status(const char *field) {
    static char value[64];
    DIR *tasks = opendir("/proc/self/task");
    bool found = false;
    for (struct dirent *task; tasks && !found && (task = readdir(tasks));)
        found = read_status(task->d_name, "Name:", value) && strcmp(value, "sb-poller") == 0 &&
                read_status(task->d_name, field, value);
    assert_true(tasks && closedir(tasks) == 0 && found);
    return value;
}

static void the_poller_sleeps_and_takes_no_signals(void) {
    channel unread = local_pair(), hung_up = pipe_pair(), quiet = pipe_pair();
    fill(unread.out);
    close_io(hung_up.out);
    exchange_a_byte(quiet);
    call *reader = start_waiting(CALL(reads, quiet.in));
    TEST_AWAIT(*poller_status("State:") == 'S');
    uint64_t wakes = race_visits("poller.woken");
    test_sleep(50 * MILLISECONDS);
    assert_int_equal(race_visits("poller.woken"), wakes);

    unsigned long long blocked = strtoull(poller_status("SigBlk:"), NULL, 16);
    const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGRTMAX};
    sigset_t own;
    pthread_sigmask(SIG_BLOCK, NULL, &own);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        assert_true(blocked >> (signals[i] - 1) & 1);
    assert_false(sigismember(&own, SIGALRM));
    close_io(quiet.in);
    assert_int_equal(finish(reader), -EBADF);
}

static void waits_do_not_register_again(void) {
    channel pair = local_pair();
    for (int i = 0; i < 10; i++) {
        exchange_a_byte(pair);
        size_t filled = fill(pair.out);
        call *writer = start_waiting(CALL(writes, pair.out));
        drain(pair.in, filled + 1);
        assert_int_equal(finish(writer), 0);
    }
    assert_int_equal(race_visits("poller.control"), 2 + 1); /* the adoptions, and room to write */
}

static void many_connections_leave_nothing_behind(void) {
    close_both(tcp_pair());
    int before = count_entries("/proc/self/fd");
    port server = listening_port(1);
    faults_begin(1, true); /* nothing may even be allocated */
    for (int i = 0; i < 2000; i++) {
        channel pair = {.out = connect_to(server)};
        assert_int_equal(sb_io_accept(server.io, &pair.in, SB_FOREVER), 0);
        send_text(pair.out, "xy", 2);
        drain(pair.in, 1); /* the unread byte makes the close a reset, which frees the port */
        close_both(pair);
    }
    assert_false(faults_end());
    close_io(server.io);
    assert_int_equal(count_entries("/proc/self/fd"), before);
}

/* Leaves by _exit: a sanitizer's checks at exit would miss the parent's threads. */
static int close_in_child(void *io) {
    _exit(sb_io_close(*(sb_io *)io) != -EBADF);
}

static void a_forked_child_cannot_strand_its_parent(void) {
    channel pair = pipe_pair();
    assert_int_equal(run_in_child(close_in_child, &pair.in), 0);
    exchange_a_byte(pair);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH(the_poller_starts_once_there_is_a_descriptor_for_it, NULL),
        FRESH_ON_ALL(acceptors_learn_of_a_shortage_and_lose_no_connection),
        FRESH_ON_ALL(threads_that_race_to_be_first_share_a_poller_and_a_table),
        cmocka_unit_test(each_allocation_and_thread_creation_may_fail),
        FRESH(a_connection_that_gets_no_handle_is_closed, NULL),
        FRESH(the_poller_sleeps_and_takes_no_signals, NULL),
        FRESH_ON_ALL(waits_do_not_register_again),
        FRESH(many_connections_leave_nothing_behind, NULL),
        FRESH(a_forked_child_cannot_strand_its_parent, NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
