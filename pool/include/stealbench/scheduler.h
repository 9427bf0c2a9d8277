/* A scheduler runs virtual threads on the carriers of a FIFO pool. */
#ifndef STEALBENCH_SCHEDULER_H
#define STEALBENCH_SCHEDULER_H

#include <stealbench/pool.h>

#define SB_MIN_STACK_SIZE ((size_t)16 << 10)
#define SB_MAX_STACK_SIZE ((size_t)1 << 30)

typedef struct sb_scheduler sb_scheduler;

typedef enum {
    SB_POLICY_GUARDED, /* threads woken from outside get to run; stuck carriers are replaced */
    SB_POLICY_JDK      /* as OpenJDK 21, starvation included */
} sb_scheduler_policy;

/* More kinds may come: ignore those that you do not know. */
typedef enum {
    SB_EVENT_MOUNT,       /* only with `trace_mounts` */
    SB_EVENT_UNMOUNT,     /* the same */
    SB_EVENT_PINNED_WAIT, /* the thread has waited for `duration_ns` and kept its carrier */
    SB_EVENT_STUCK,       /* the watchdog has counted the carrier out */
    SB_EVENT_STALL /* every carrier has been held for a second, and other threads are ready */
} sb_event_kind;

typedef struct {
    sb_event_kind kind;
    unsigned carrier; /* its index, below max_pool_size */
    uint64_t thread;  /* sb_vthread_id; 0 with SB_EVENT_STUCK and SB_EVENT_STALL */
    int64_t time, duration_ns;
} sb_scheduler_event;

/* SB_EVENT_STUCK and SB_EVENT_STALL come on the watchdog's thread, the others on the carrier that
 * they name. The hook must not wait through this library. */
typedef void sb_event_hook(void *context, const sb_scheduler_event *event);

/* A shorter stuck_after_ns is refused. */
#define SB_MIN_STUCK_AFTER_NS 50000

/* Zero the whole struct first: 0 always selects the default. That of max_pool_size is twice the
 * parallelism, or with SB_POLICY_JDK the parallelism itself, but at least 256. */
typedef struct {
    unsigned parallelism;   /* carriers that run at once; sb_usable_cpus() */
    unsigned max_pool_size; /* carriers, blocked and stuck ones included; see above */
    unsigned min_runnable;  /* a spare starts rather than leave fewer; max(1, parallelism / 2) */
    sb_scheduler_policy policy;
    sb_wait_policy wait; /* of idle carriers */
    bool trace_mounts;
    int64_t keep_alive_ns;  /* how long a carrier stays idle before it retires; 30 s */
    int64_t stuck_after_ns; /* how long a thread may keep its carrier unreplaced; 1 ms */
    size_t stack_size;      /* of each virtual thread; 64 KiB */
    sb_thread_hook *on_start, *on_stop; /* of each carrier */
    sb_event_hook *on_event;            /* without it, the first stall goes to standard error */
    void *hook_context;
    /* A real-time signal, such as SIGRTMIN, with which the scheduler may interrupt threads that
     * compute for long, to shorten the waits of others. -EBUSY if it has a handler already. */
    int nudge_signal;
} sb_scheduler_options;

typedef struct {
    sb_pool_stats carriers; /* `blocked` includes the stuck; `peak_queue` is not kept */
    uint64_t spawned, alive, mounts;
    uint64_t pinned_waits, stuck_carriers, stalls; /* as many as there were events */
} sb_scheduler_stats;

/* Starts one thread, for timers and the watchdog; carriers start on demand. `options` may be NULL.
 * Fails with -EINVAL, -ENOMEM, -EAGAIN or -EBUSY. */
SB_API int sb_scheduler_create(sb_scheduler **scheduler, const sb_scheduler_options *options);

/* Waits until all its threads have ended, and frees it. They may spawn meanwhile, nobody else may.
 * Handles stay valid until they are joined or detached. -EDEADLK from one of its threads. */
SB_API int sb_scheduler_destroy(sb_scheduler *scheduler);

SB_API void sb_scheduler_get_stats(sb_scheduler *scheduler, sb_scheduler_stats *stats);

#endif
