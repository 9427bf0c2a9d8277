/* The work-stealing pool. Every function may be called from any thread unless it says otherwise. */
#ifndef STEALBENCH_POOL_H
#define STEALBENCH_POOL_H

#include <stealbench/task.h>
#include <stealbench/wait.h>

#define SB_POOL_MAX_SIZE 16383

typedef struct sb_pool sb_pool;

/* The end of its own deque from which a worker takes tasks that nobody is joining. */
typedef enum { SB_ORDER_LIFO, SB_ORDER_FIFO } sb_order;

/* What an outside thread does while it waits for its own loop or sb_pool_invoke. By default it
 * takes part in a loop, unless the pool has hooks, a stack_size, or a wait policy that never
 * sleeps. It always waits if no worker is idle, or if it is a virtual thread, has less than 512 KiB
 * of stack left, or rounds differently from the pool. */
typedef enum { SB_CALLER_DEFAULT, SB_CALLER_TAKES_PART, SB_CALLER_WAITS } sb_caller_role;

/* Runs on the worker's thread. No two workers have the same index at once; the lowest is reused. */
typedef void sb_thread_hook(void *context, unsigned index);

/* How far apart two workers are, in any unit, such as 0 if they share a cache and 1 if not. A
 * worker asks as it starts, about the indexes below `parallelism`. It gets `hook_context`. */
typedef unsigned sb_distance_fn(void *context, unsigned thief, unsigned victim);

/* Zero the whole struct first: 0 always selects the default. */
typedef struct {
    unsigned parallelism;   /* workers that run at once; sb_usable_cpus() */
    unsigned max_pool_size; /* threads, blocked ones included; parallelism + 256 */
    unsigned min_runnable;  /* blocking starts a spare rather than leave fewer running; 1 */
    sb_order order;
    sb_wait_policy wait;   /* of idle workers and of joins */
    bool fail_at_cap;      /* sb_blocking_begin fails if it needs a spare and may start none */
    bool fixed_scan_start; /* thieves all scan from the first queue; for comparison only */
    bool always_fence;     /* forks and joins pay for a fence, and membarrier is never called */
    int64_t keep_alive_ns; /* how long a worker stays idle before it retires; 60 s */
    size_t stack_size;     /* the system's default for threads */
    sb_thread_hook *on_start, *on_stop;
    void *hook_context;
    sb_caller_role caller;
    sb_distance_fn *distance; /* a thief tries the nearest workers first; all are equally far */
} sb_pool_options;

/* Each figure is exact for some moment during the call, but not all for the same one. */
typedef struct {
    unsigned parallelism;
    unsigned threads, running, blocked, peak_threads;
    uint64_t queued;          /* tasks waiting, in all queues */
    uint64_t peak_queue;      /* the most that one worker's deque has held, typed tasks aside */
    uint64_t steals;          /* tasks taken from another worker's deque */
    uint64_t steal_conflicts; /* attempts lost to another taker */
    uint64_t parks;           /* times that a worker slept, idle or in a join */
    uint64_t threads_started;
    uint64_t stalls; /* times that no queued task could start for a second, as all were blocked */
    uint64_t probes; /* looks at another worker's deques, in search of a task */
    uint64_t idle_probes; /* such looks, to make sure that no task is left waiting before a sleep */
    uint64_t wake_ups;    /* times that an idle worker was activated */
    uint64_t barriers;    /* calls of membarrier, by all the pools of the process */
} sb_pool_stats;

/* The CPUs that this process may really use: its affinity, capped by its cgroup quota rounded up.
 */
SB_API unsigned sb_usable_cpus(void);

/* Starts no thread yet. `options` may be NULL. Fails with -EINVAL or -ENOMEM. */
SB_API int sb_pool_create(sb_pool **pool, const sb_pool_options *options);

/* Shuts the pool down, waits for its tasks and threads, and frees it. -EDEADLK from one of them. */
SB_API int sb_pool_destroy(sb_pool *pool);

/* The pool that the whole process shares, made on first use, with one worker fewer than
 * sb_usable_cpus() and at least one. The last CPU is for a caller, which takes part in its loops
 * and in sb_pool_invoke. Shutting it down or destroying it fails with -EPERM. */
SB_API int sb_pool_common(sb_pool **pool);

/* Queues a task or a job. Fails with -ESHUTDOWN, -ENOMEM, or -EAGAIN if the pool has no thread and
 * cannot start one; the task then ends with that error. */
SB_API int sb_pool_submit(sb_pool *pool, sb_task *task);

/* Runs the task in the pool and returns its result. A worker of that pool runs it itself. */
SB_API int sb_pool_invoke(sb_pool *pool, sb_task *task);

/* Rejects new submissions. What was accepted still runs, and may fork. */
SB_API int sb_pool_shutdown(sb_pool *pool);

/* Also cancels what has not started and what is forked from now on, and interrupts the workers. */
SB_API int sb_pool_shutdown_now(sb_pool *pool);

/* Wait until no task is queued or running; until, after a shutdown, every worker has left. Both
 * fail with -ETIMEDOUT, or -EDEADLK from a worker of that pool. */
SB_API int sb_pool_await_quiescence(sb_pool *pool, int64_t deadline);
SB_API int sb_pool_await_termination(sb_pool *pool, int64_t deadline);

SB_API void sb_pool_get_stats(sb_pool *pool, sb_pool_stats *stats);

/* The worker that the calling thread is, or NULL, as on a virtual thread. */
SB_API sb_worker *sb_worker_self(void);
SB_API sb_pool *sb_worker_pool(const sb_worker *worker);
SB_API unsigned sb_worker_index(const sb_worker *worker);

/* Managed blocking: brackets a call that may block, so that the pool keeps running meanwhile. The
 * pairs nest, and do nothing outside a pool. After an error, -EAGAIN or -ENOMEM when a spare was
 * needed and could not start, do not call sb_blocking_end. */
SB_API int sb_blocking_begin(void);
SB_API void sb_blocking_end(void);

#endif
