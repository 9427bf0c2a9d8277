/*
 * Virtual threads. Whatever waits through <stealbench/park.h>, as every lock of this library does,
 * unmounts the thread and frees its carrier. The thread may come back on another carrier, so
 * nothing that belongs to an OS thread may be kept across such a call: see docs/virtual-threads.md.
 *
 * sb_blocking_begin of <stealbench/pool.h> declares a call that blocks the carrier itself. The
 * thread is pinned until sb_blocking_end.
 */
#ifndef STEALBENCH_VTHREAD_H
#define STEALBENCH_VTHREAD_H

#include <stealbench/park.h>
#include <stealbench/scheduler.h>

typedef struct sb_vthread sb_vthread;
typedef void *sb_vthread_fn(void *argument);

/* `scheduler` NULL means the caller's own or, for an OS thread, one that the process shares.
 * `thread` NULL starts it detached; otherwise join or detach it, once. Fails with -ENOMEM, or with
 * -EAGAIN if the system allows no more guard pages (vm.max_map_count) or no carrier can start. */
SB_API int sb_vthread_spawn(sb_scheduler *scheduler, sb_vthread **thread, sb_vthread_fn *run,
                            void *argument);

/* From any kind of thread. `result` may be NULL. The handle is gone once they return 0. They fail
 * with -EDEADLK for the thread itself and -EINVAL if another is joining; the second also with
 * -ETIMEDOUT and -EINTR. */
SB_API int sb_vthread_join(sb_vthread *thread, void **result);
SB_API int sb_vthread_join_until(sb_vthread *thread, void **result, int64_t deadline);

/* Gives the handle up. -EINVAL if another is joining. */
SB_API int sb_vthread_detach(sb_vthread *thread);

/* NULL on an OS thread. */
SB_API sb_vthread *sb_vthread_self(void);

/* Never 0, and never used again in this process. */
SB_API uint64_t sb_vthread_id(const sb_vthread *thread);

/* For sb_unpark and sb_interrupt. */
SB_API sb_parker *sb_vthread_parker(sb_vthread *thread);

/* Writes a line for each living virtual thread of the process. One that waits, unmounted, is shown
 * with what it waits for and with its backtrace. Any thread may call it, but no signal handler. */
SB_API void sb_vthread_dump(int descriptor);

/* These two work on OS threads too. A sleep returns 0 or -EINTR, and leaves the permit alone. */
SB_API void sb_yield(void);
SB_API int sb_sleep_until(int64_t deadline);

/* In between, the thread keeps its carrier even while it waits. The pairs nest, and do nothing on
 * an OS thread. An end without a begin is -EPERM. */
SB_API void sb_pin_begin(void);
SB_API int sb_pin_end(void);

/* A local is named by the address of its key, which is usually static. `destroy` may be NULL. It
 * runs on the thread as that ends, for a value other than NULL. */
typedef struct {
    void (*destroy)(void *value);
} sb_local_key;

/* NULL until it is set. Setting fails with -ENOMEM, or -EPERM on an OS thread. */
SB_API void *sb_local_get(const sb_local_key *key);
SB_API int sb_local_set(const sb_local_key *key, void *value);

/* The same as errno, whose value follows a thread from carrier to carrier. */
#define sb_errno (*sb_errno_location())
SB_API int *sb_errno_location(void);

#endif
