/* Descriptors, and calls made on threads of each kind, that the I/O tests share. */
#ifndef SB_TESTS_VTHREAD_IO_FIXTURES_H
#define SB_TESTS_VTHREAD_IO_FIXTURES_H

#include "tests/pool/fixtures.h"

#include <stealbench/io.h>
#include <stealbench/vthread.h>

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

enum { FLOOD = 8 << 20 }; /* more bytes than the kernel buffers */

static sb_scheduler *scheduler; /* NULL: calls are made on OS threads */

static inline int use_policy(sb_scheduler_policy policy) {
    return sb_scheduler_create(&scheduler,
                               &(sb_scheduler_options){.parallelism = 2, .policy = policy});
}

static inline int use_guarded(void **unused __attribute__((unused))) {
    return use_policy(SB_POLICY_GUARDED);
}

static inline int use_jdk(void **unused __attribute__((unused))) {
    return use_policy(SB_POLICY_JDK);
}

static inline int end_test(void **unused __attribute__((unused))) {
    int error = scheduler ? sb_scheduler_destroy(scheduler) : 0;
    scheduler = NULL;
    race_reset(0);
    return error;
}

#define ON_OS_THREADS(test) cmocka_unit_test_teardown(test, end_test)
#define UNDER(name, test, setup)                                                                   \
    { name, test, setup, end_test, NULL }
#define ON_VIRTUAL_THREADS(test)                                                                   \
    UNDER(#test " (guarded)", test, use_guarded), UNDER(#test " (jdk)", test, use_jdk)
#define ON_ALL_THREADS(test) ON_OS_THREADS(test), ON_VIRTUAL_THREADS(test)

/* One call, on a thread of its own. */
typedef struct call {
    ssize_t (*body)(struct call *self);
    sb_io io, accepted;
    int64_t deadline; /* 0 for none */
    struct sockaddr_in address;
    char *bytes, byte; /* `byte` stands in if there are no `bytes` */
    size_t size, written;
    ssize_t result;
    atomic_bool done;
    _Atomic(sb_parker *) parker;
    pthread_t os_thread;
    sb_vthread *virtual_thread;
} call;

static inline ssize_t reads(call *self) {
    return sb_io_read(self->io, self->bytes, self->size, self->deadline);
}

static inline ssize_t writes(call *self) {
    return sb_io_write(self->io, self->bytes, self->size, &self->written, self->deadline);
}

static inline ssize_t accepts(call *self) {
    return sb_io_accept(self->io, &self->accepted, self->deadline);
}

static inline ssize_t connects(call *self) {
    return sb_io_connect(self->io, (struct sockaddr *)&self->address, sizeof self->address,
                         self->deadline);
}

static inline ssize_t closes(call *self) {
    return sb_io_close(self->io);
}

static inline void *run_call(void *argument) {
    call *self = argument;
    self->parker = sb_parker_self();
    self->result = self->body(self);
    self->done = true;
    return NULL;
}

static inline call *start(call *self) {
    if (!self->deadline)
        self->deadline = SB_FOREVER;
    if (!self->bytes) {
        self->bytes = &self->byte;
        self->size = 1;
    }
    if (scheduler)
        assert_int_equal(sb_vthread_spawn(scheduler, &self->virtual_thread, run_call, self), 0);
    else
        self->os_thread = start_thread(run_call, self);
    return self;
}

static inline call *start_waiting(call *self) {
    uint64_t queued = race_visits("io.queued");
    start(self);
    TEST_AWAIT(race_visits("io.queued") > queued || self->done);
    assert_false(self->done);
    return self;
}

static inline ssize_t finish(call *self) {
    if (self->virtual_thread)
        assert_int_equal(sb_vthread_join(self->virtual_thread, NULL), 0);
    else
        pthread_join(self->os_thread, NULL);
    return self->result;
}

#define CALL(...) (&(call){.body = __VA_ARGS__})
#define RESULT_OF(...) finish(start(CALL(__VA_ARGS__)))

static inline sb_io adopt(int descriptor) {
    sb_io io;
    assert_int_equal(sb_io_adopt(&io, descriptor), 0);
    return io;
}

static inline void close_io(sb_io io) {
    assert_int_equal(sb_io_close(io), 0);
}

static inline void send_text(sb_io io, const char *text, size_t size) {
    assert_int_equal(sb_io_write(io, text, size, NULL, SB_FOREVER), 0);
}

/* Writes until there is no room, and returns how much went. */
static inline size_t fill(sb_io io) {
    static char zeros[FLOOD];
    size_t written;
    assert_int_equal(sb_io_write(io, zeros, FLOOD, &written, 0), -ETIMEDOUT);
    return written;
}

static inline void drain(sb_io io, size_t size) {
    char buffer[4096];
    for (ssize_t count; size > 0; size -= (size_t)count) {
        count = sb_io_read(io, buffer, size < sizeof buffer ? size : sizeof buffer, SB_FOREVER);
        assert_true(count > 0);
    }
}

typedef struct {
    sb_io in, out; /* what is written to `out` is read from `in` */
} channel;

static inline channel local_pair(void) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return (channel){adopt(ends[0]), adopt(ends[1])};
}

static inline channel pipe_pair(void) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    return (channel){adopt(ends[0]), adopt(ends[1])};
}

static inline void close_both(channel pair) {
    close_io(pair.in);
    close_io(pair.out);
}

static inline sb_io tcp_socket(void) {
    return adopt(socket(AF_INET, SOCK_STREAM, 0));
}

typedef struct {
    sb_io io;
    struct sockaddr_in address;
} port;

static inline port bound_port(void) {
    port self = {tcp_socket(), {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    struct sockaddr *address = (struct sockaddr *)&self.address;
    socklen_t length = sizeof self.address;
    assert_int_equal(bind(sb_io_descriptor(self.io), address, length), 0);
    assert_int_equal(getsockname(sb_io_descriptor(self.io), address, &length), 0);
    return self;
}

static inline port listening_port(int backlog) {
    port self = bound_port();
    assert_int_equal(listen(sb_io_descriptor(self.io), backlog), 0);
    return self;
}

static inline sb_io connect_to(port server) {
    call client = {.io = tcp_socket(), .address = server.address, .deadline = SB_FOREVER};
    assert_int_equal(connects(&client), 0);
    return client.io;
}

static inline channel tcp_pair(void) {
    port server = listening_port(1);
    channel pair = {.out = connect_to(server)};
    assert_int_equal(sb_io_accept(server.io, &pair.in, SB_FOREVER), 0);
    close_io(server.io);
    return pair;
}

static inline int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (folder && readdir(folder))
        count++;
    assert_true(folder && closedir(folder) == 0);
    return count;
}

#endif
