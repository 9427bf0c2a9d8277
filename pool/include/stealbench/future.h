/*
 * Futures: a result that any number of threads can await, and that continuations can follow. A
 * future lives in the caller's memory until it is done and every await of it has returned.
 */
#ifndef STEALBENCH_FUTURE_H
#define STEALBENCH_FUTURE_H

#include <stealbench/park.h>
#include <stealbench/pool.h>

/* Returns the future's error, or 0, and leaves its value in `*value`. A continuation is given its
 * source's error and value; any other function 0 and NULL. */
typedef int sb_future_fn(sb_worker *worker, void *context, int error, void **value);

/* The fields of both are private. */
typedef struct sb_future_link {
    struct sb_future_link *next;
    sb_parker *parker;
    uint32_t state;
} sb_future_link;

typedef struct {
    sb_job job;
    uintptr_t state;
    void *value;
    int error;
    unsigned generation;
    sb_future_fn *function;
    void *context;
    sb_pool *pool;
    sb_future_link link;
} sb_future;

/* A promise: a future that sb_future_complete ends. */
SB_API void sb_future_init(sb_future *future);

/* -EALREADY if it is done; -EINVAL if it is no promise. */
SB_API int sb_future_complete(sb_future *future, int error, void *value);

/* Sets up `future` to run the function in the pool. If the pool refuses (see sb_pool_submit), the
 * future is done with that error, which is returned too. */
SB_API int sb_future_run(sb_future *future, sb_pool *pool, sb_future_fn *function, void *context);

/* Sets up `future` to run the function in the pool once `source` is done, with an error or not.
 * If the pool has been shut down or destroyed by then, `future` ends with -ESHUTDOWN. */
SB_API void sb_future_then(sb_future *future, sb_future *source, sb_pool *pool,
                           sb_future_fn *function, void *context);

/* A promise is done with -ECANCELED at once. Any other future is when it would start, unless its
 * function has started by then. Await it either way. */
SB_API void sb_future_cancel(sb_future *future);

SB_API bool sb_future_done(const sb_future *future);

/* Returns the future's error and stores its value, if `value` is not NULL. Or -ETIMEDOUT or -EINTR
 * while it is not done, or -ESHUTDOWN in the child of a fork if it is for the parent to run.
 * Without a deadline, a worker of the future's pool runs its function itself
 * if that is still queued. A worker that waits here is compensated for. */
SB_API int sb_future_await(sb_future *future, int64_t deadline, void **value);

#endif
