/*
 * Sockets and pipes whose calls wait through <stealbench/park.h>: a virtual thread unmounts, and an
 * OS thread sleeps. Any number of threads may use one handle at once. Its waiters are woken one at
 * a time, oldest first, and large writes may interleave. One thread, named sb-poller, waits in
 * epoll for the whole process. Descriptor numbers must be below 2^24.
 *
 * A call with a deadline fails with the system call's own error, with -EBADF if the handle is or
 * gets closed, with -EINTR if the interrupt flag is set on entry or while waiting (the flag stays
 * set), or with -ETIMEDOUT. It never times out on a descriptor that is ready. A virtual thread may
 * yield in any call on a socket or a pipe, unless the deadline is 0.
 */
#ifndef STEALBENCH_IO_H
#define STEALBENCH_IO_H

#include <stealbench/base.h>

#include <poll.h>
#include <sys/socket.h>
#include <sys/types.h>

/* Copy it freely: once closed it stays closed, whoever gets the descriptor's number next. All zeros
 * is a closed handle. */
typedef struct {
    uint64_t id;
} sb_io;

/* Takes `descriptor` over. It has O_NONBLOCK until the last handle on it or on a duplicate is
 * closed, or the process exits. The first call starts the poller's thread.
 * Fails with -EBADF, -EEXIST if it has a handle already, or -EMFILE, -ENFILE, -ENOMEM, -ENOSPC or
 * -EAGAIN in a shortage. The descriptor is then still the caller's, and `*io` is closed. */
SB_API int sb_io_adopt(sb_io *io, int descriptor);

/* Ends every wait on the handle and closes its descriptor, even if it returns close's error. With
 * a time for SO_LINGER, it may block the OS thread for that long. */
SB_API int sb_io_close(sb_io io);

/* For setsockopt, getsockname, shutdown and the like, but not for close. Or -EBADF. */
SB_API int sb_io_descriptor(sb_io io);

/* After -EMFILE or -ENFILE the connection stays queued, for a later call. After -ENOMEM or -ENOSPC
 * it is closed. */
SB_API int sb_io_accept(sb_io listener, sb_io *connection, int64_t deadline);

/* After -ETIMEDOUT or -EINTR the attempt goes on: call again, or close the handle. Fails with
 * -EAGAIN if a Unix-domain listener's queue is full, because the kernel would not report room. */
SB_API int sb_io_connect(sb_io io, const struct sockaddr *address, socklen_t length,
                         int64_t deadline);

/* Returns how many bytes it read, as soon as there are any; 0 at the end of the stream. */
SB_API ssize_t sb_io_read(sb_io io, void *buffer, size_t size, int64_t deadline);

/* Returns 0 once all is written. `*written` tells how much went, also after an error; it may be
 * NULL. Without a reader it fails with -EPIPE or -ECONNRESET, and raises no SIGPIPE. */
SB_API int sb_io_write(sb_io io, const void *buffer, size_t size, size_t *written,
                       int64_t deadline);

/* Waits until the descriptor is ready for POLLIN, POLLOUT or either, and transfers nothing. Returns
 * those that are ready, with POLLERR or POLLHUP if they apply; -EINVAL for other `events`. Use it
 * after any other call on the descriptor has said EAGAIN, such as recvfrom, writev or sendfile. */
SB_API int sb_io_wait(sb_io io, int events, int64_t deadline);

#endif
