/*
 * Runs a slow call that cannot be interrupted, such as getaddrinfo, on a helper thread. A virtual
 * thread that waits for it holds no carrier, and can give up at a deadline.
 */
#ifndef STEALBENCH_OFFLOAD_H
#define STEALBENCH_OFFLOAD_H

#include <stealbench/base.h>

/* The process has at most so many helper threads. Further calls wait for one. */
#define SB_OFFLOAD_THREADS 256

typedef void sb_offload_fn(void *argument);

/*
 * Returns 0 once `run(argument)` has returned.
 *
 * Otherwise it returns -ETIMEDOUT, -EINTR, -ENOMEM or -EAGAIN, and `argument` is no longer the
 * caller's: `run` may be using it still, or may never start. `abandon(argument)` is then called
 * once, on any thread, when nothing uses it any more. So keep the argument on the heap, and free it
 * in `abandon`, which may be NULL. A helper runs a call of its own itself, if that has no deadline.
 */
SB_API int sb_offload(sb_offload_fn *run, sb_offload_fn *abandon, void *argument, int64_t deadline);

#endif
