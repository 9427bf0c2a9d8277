/* The system calls behind <stealbench/io.h>. */
#include "locks/race_point.h"
#include "pool/io/handle.h"

#include <stealbench/pool.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
    void *bytes;
    size_t size;
} transfer;

typedef struct {
    const struct sockaddr *address;
    socklen_t length;
} destination;

int sb_io_adopt(sb_io *io, int descriptor) {
    *io = (sb_io){0};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return -errno;
    sb_io_kind kind = S_ISSOCK(status.st_mode) ? SB_IO_SOCKET : SB_IO_PIPE;
    return sb_io_handle_open(io, descriptor, kind, true);
}

/* Linux gives the number up even if a signal interrupts. */
static int close_descriptor(int descriptor) {
    return close(descriptor) == 0 || errno == EINTR ? 0 : -errno;
}

int sb_io_close(sb_io io) {
    sb_io_target target;
    int error = sb_io_handle_release(io, &target);
    if (error)
        return error;
    bool is_declared = target.kind == SB_IO_FILE && sb_blocking_begin() == 0;
    error = close_descriptor(target.descriptor);
    if (is_declared)
        sb_blocking_end();
    return error;
}

/* No event would end a wait for a file, so its EAGAIN goes to the caller. */
static ssize_t outcome(sb_io_target target, ssize_t result) {
    if (result >= 0)
        return result;
    return errno == EAGAIN && target.kind != SB_IO_FILE ? SB_IO_NOT_READY : -errno;
}

/* After a shutdown, datagram sockets and local listeners go on answering EAGAIN where a blocking
 * call would return. Asked before the attempt, so that nothing can have come in between. */
static bool is_shut_down(sb_io_target target) {
    struct pollfd query = {.fd = target.descriptor, .events = POLLRDHUP};
    return target.may_be_shut_down && poll(&query, 1, 0) == 1 && (query.revents & POLLRDHUP);
}

static ssize_t try_accept(sb_io_target target, void *unused) {
    (void)unused;
    bool is_last = is_shut_down(target);
    ssize_t result;
    do
        result =
            outcome(target, accept4(target.descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    while (result == -ECONNABORTED);
    return result == SB_IO_NOT_READY && is_last ? -EINVAL : result;
}

int sb_io_accept(sb_io listener, sb_io *connection, int64_t deadline) {
    *connection = (sb_io){0};
    int descriptor = (int)sb_io_handle_perform(listener, SB_IO_INPUT, try_accept, NULL, deadline);
    if (descriptor < 0)
        return descriptor;
    int error = sb_io_handle_open(connection, descriptor, SB_IO_SOCKET, false);
    if (error)
        close_descriptor(descriptor);
    return error;
}

/* Asked again, connect tells how the attempt under way has fared. Its EAGAIN, from a local
 * listener's full queue, goes to the caller: no event would follow. */
static ssize_t try_connect(sb_io_target target, void *request) {
    const destination *peer = request;
    if (connect(target.descriptor, peer->address, peer->length) == 0)
        return 0;
    return errno == EINPROGRESS || errno == EALREADY ? SB_IO_NOT_READY : -errno;
}

int sb_io_connect(sb_io io, const struct sockaddr *address, socklen_t length, int64_t deadline) {
    destination peer = {address, length};
    return (int)sb_io_handle_perform(io, SB_IO_OUTPUT, try_connect, &peer, deadline);
}

static ssize_t read_some(sb_io_target target, const transfer *into) {
    bool is_last = is_shut_down(target);
    ssize_t result =
        outcome(target, TEMP_FAILURE_RETRY(read(target.descriptor, into->bytes, into->size)));
    return result == SB_IO_NOT_READY && is_last ? 0 : result;
}

/* A pipe has no MSG_NOSIGNAL. The signal goes to the writing thread, so it is blocked here and then
 * taken, unless it has merged with one that the program has yet to see. */
static ssize_t write_to_pipe(sb_io_target target, const transfer *from) {
    sigset_t sigpipe, previous, pending;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &previous);
    bool was_pending = sigismember(&previous, SIGPIPE) && sigpending(&pending) == 0 &&
                       sigismember(&pending, SIGPIPE);
    ssize_t result = outcome(target, write(target.descriptor, from->bytes, from->size));
    if (result == -EPIPE && !was_pending)
        sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return result;
}

static ssize_t write_some(sb_io_target target, const transfer *from) {
    if (target.kind == SB_IO_PIPE)
        return write_to_pipe(target, from);
    if (target.kind != SB_IO_FILE)
        return outcome(target, send(target.descriptor, from->bytes, from->size, MSG_NOSIGNAL));
    return outcome(target, TEMP_FAILURE_RETRY(write(target.descriptor, from->bytes, from->size)));
}

static ssize_t try_transfer(ssize_t (*move)(sb_io_target, const transfer *), sb_io_target target,
                            const transfer *request) {
    if (target.kind != SB_IO_FILE)
        return move(target, request);
    ssize_t result = sb_blocking_begin();
    if (result == 0) {
        result = move(target, request);
        sb_blocking_end();
    }
    return result;
}

/* Takes what the page cache has, which needs no compensation. Returns whether the read is complete.
 */
static bool read_cached(sb_io_target target, transfer *rest) {
    for (ssize_t count; rest->size > 0;) {
        count =
            preadv2(target.descriptor, &(struct iovec){rest->bytes, rest->size}, 1, -1, RWF_NOWAIT);
        if (count <= 0)
            return count == 0;
        *rest = (transfer){(char *)rest->bytes + count, rest->size - (size_t)count};
    }
    return true;
}

static ssize_t try_read(sb_io_target target, void *request) {
    transfer rest = *(const transfer *)request;
    bool is_complete = target.kind == SB_IO_FILE && rest.size > 0 && read_cached(target, &rest);
    if (is_complete)
        SB_RACE_POINT("io.read_cached");
    ssize_t cached = (ssize_t)(((const transfer *)request)->size - rest.size);
    ssize_t more = is_complete ? 0 : try_transfer(read_some, target, &rest);
    return more >= 0 ? cached + more : cached ? cached : more;
}

static ssize_t try_write(sb_io_target target, void *request) {
    return try_transfer(write_some, target, request);
}

ssize_t sb_io_read(sb_io io, void *buffer, size_t size, int64_t deadline) {
    return sb_io_handle_perform(io, SB_IO_INPUT, try_read, &(transfer){buffer, size}, deadline);
}

int sb_io_write(sb_io io, const void *buffer, size_t size, size_t *written, int64_t deadline) {
    transfer rest = {(void *)buffer, size};
    ssize_t count;
    while ((count = sb_io_handle_perform(io, SB_IO_OUTPUT, try_write, &rest, deadline)) > 0) {
        rest = (transfer){(char *)rest.bytes + count, rest.size - (size_t)count};
        if (rest.size == 0)
            break;
    }
    if (written)
        *written = size - rest.size;
    if (count < 0)
        return (int)count;
    return rest.size == 0 ? 0 : -EIO; /* a device that takes nothing, and gives no reason */
}

static ssize_t try_poll(sb_io_target target, void *events) {
    struct pollfd query = {.fd = target.descriptor, .events = *(const short *)events};
    if (TEMP_FAILURE_RETRY(poll(&query, 1, 0)) < 0)
        return -errno;
    if (query.revents & POLLNVAL)
        return -EBADF;
    return query.revents ? query.revents : target.kind == SB_IO_FILE ? -EAGAIN : SB_IO_NOT_READY;
}

int sb_io_wait(sb_io io, int events, int64_t deadline) {
    if (!events || (events & ~(POLLIN | POLLOUT)))
        return -EINVAL;
    sb_io_direction direction = events == POLLIN    ? SB_IO_INPUT
                                : events == POLLOUT ? SB_IO_OUTPUT
                                                    : SB_IO_EITHER;
    return (int)sb_io_handle_perform(io, direction, try_poll, &(short){(short)events}, deadline);
}
