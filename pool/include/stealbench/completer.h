/*
 * Counted completers: a tree of jobs in which nobody waits. A completer ends when
 * sb_completer_try_complete finds its pending count at 0; any other call takes 1 off. So one that
 * forks n children, and does nothing more, sets n - 1. When it ends, its callback runs, and then
 * the same step is taken on its parent.
 *
 * A child must stay in memory until its parent's callback, which is the place to free it.
 */
#ifndef STEALBENCH_COMPLETER_H
#define STEALBENCH_COMPLETER_H

#include <stealbench/pool.h>

typedef struct sb_completer sb_completer;

typedef void sb_compute_fn(sb_worker *worker, sb_completer *self);

/* Runs exactly once, after an error too. `child` is the one whose end led here, or `self`. `worker`
 * is NULL if that happened outside a pool. */
typedef void sb_completion_fn(sb_worker *worker, sb_completer *self, sb_completer *child);

struct sb_completer {
    sb_job job; /* fork, submit or cancel job.task; the other fields are private */
    sb_completer *parent, *root;
    sb_compute_fn *compute;
    sb_completion_fn *on_completion;
    int32_t pending, error;
};

/* `parent` is NULL for the root; `on_completion` may be NULL. The pending count starts at 0. */
SB_API void sb_completer_init(sb_completer *self, sb_completer *parent, sb_compute_fn *compute,
                              sb_completion_fn *on_completion);

/* Forking does not raise the count: do that first. Count the children that `compute` forks inside
 * `compute`, since one that is cancelled forks none. */
SB_API void sb_completer_add_pending(sb_completer *self, int count);

SB_API void sb_completer_try_complete(sb_worker *worker, sb_completer *self);

/* Records an error, unless there is one already. It passes to the parent when `self` ends. One that
 * is cancelled, or whose fork fails, gets that error and completes without computing. */
SB_API void sb_completer_fail(sb_completer *self, int error);
SB_API int sb_completer_error(const sb_completer *self);

/* Waits for a root that was forked or submitted, and returns its error. See sb_task_wait. */
SB_API int sb_completer_wait(sb_completer *root, int64_t deadline);

/* Runs the root in the pool and waits for it. */
SB_API int sb_completer_invoke(sb_pool *pool, sb_completer *root);

#endif
