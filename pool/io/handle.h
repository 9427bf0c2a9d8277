/* What stands behind an sb_io: its descriptor, and the threads that use it or wait for it. */
#ifndef SB_POOL_IO_HANDLE_H
#define SB_POOL_IO_HANDLE_H

#include <stealbench/io.h>

/* What an attempt returns if it must wait. It is neither a count nor an -errno. */
#define SB_IO_NOT_READY ((ssize_t)INT32_MIN)

typedef enum {
    SB_IO_SOCKET,
    SB_IO_PIPE, /* or anything else that epoll watches, such as a terminal */
    SB_IO_FILE  /* whatever epoll refuses */
} sb_io_kind;

typedef enum { SB_IO_INPUT, SB_IO_OUTPUT, SB_IO_EITHER } sb_io_direction;

typedef struct {
    int descriptor;
    sb_io_kind kind;
    bool may_be_shut_down; /* for input: the poller has once seen it so */
} sb_io_target;

/* Makes the system call, without parking. The descriptor stays open meanwhile. */
typedef ssize_t sb_io_attempt(sb_io_target target, void *request);

/* The kind becomes SB_IO_FILE if epoll refuses the descriptor. One that is not adopted must be
 * non-blocking already. */
int sb_io_handle_open(sb_io *io, int descriptor, sb_io_kind kind, bool is_adopted);

/* Repeats `attempt`, waiting in between, until it returns other than SB_IO_NOT_READY. */
ssize_t sb_io_handle_perform(sb_io io, sb_io_direction direction, sb_io_attempt *attempt,
                             void *request, int64_t deadline);

/* Ends every wait, waits for the attempts under way, and leaves the open descriptor to the caller.
 * Returns -EBADF if the handle is closed. */
int sb_io_handle_release(sb_io io, sb_io_target *target);

#endif
