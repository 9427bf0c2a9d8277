/*
 * What the pool's files share.
 *
 *   deque.c     one worker's queue                 control.c    who is awake: sleeping and waking
 *   typed.c     its second, of typed tasks         threads.c    starting and retiring threads
 *   base.c      the thieves' end of either         blocking.c   compensation
 *   task.c      how a task ends, and waiting       submit.c     the queues for outside threads
 *   fork.c      the slow path of a fork            barrier.c    the process-wide barrier
 *   join.c      helping                            shutdown.c   quiescence and termination
 *   worker.c    the search for work                pool.c       making and destroying
 *   cpus.c      how many CPUs are usable           common.c     the pool that a process shares
 *
 * completer.c, future.c, parallel.c and vthread/ are built on those.
 *
 * A worker is in one of three states. Released: it runs a task or searches for one. Idle: it is on
 * the idle stack. Blocked: it waits inside a task, and the pool knows.
 *
 * Atomics without an explicit order are sequentially consistent on purpose: each is one half of a
 * "write mine, then read yours" handshake, which control.c lists.
 */
#ifndef SB_POOL_INTERNAL_H
#define SB_POOL_INTERNAL_H

#include "locks/check.h"
#include "locks/race_point.h"
#include "pool/deque.h"
#include "pool/typed_deque.h"

#include <stealbench/park.h>
#include <stealbench/pool.h>

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

/* Two lines, because CPUs fetch them in pairs. */
#define SB_APART alignas(2 * SB_CACHE_LINE)

/* A task's state word. Until DONE the other bits hold the parker of its joiner, if that sleeps;
 * from then on the upper half is the result. */
enum { SB_TASK_DONE = 1, SB_TASK_CANCELLED = 2, SB_TASK_JOB = 4, SB_TASK_FLAGS = 15 };

typedef union {
    uint64_t word;
    struct {
        uint64_t released : 14;
        uint64_t total : 14;
        uint64_t idle : 14;    /* 1 + the index of the top of the idle stack; 0 if it is empty */
        uint64_t version : 22; /* rises whenever an earlier word could otherwise come back */
    };
} sb_control;

/* A deque's `limit` is a position if positive, and a request to become FENCED if negative. */
enum { SB_LIMIT_FENCED = 0 };

/* Written by one thread and read by any, so that counting needs no locked instruction. */
typedef _Atomic uint64_t sb_tally;

enum { SB_DEQUES = 2 }; /* each worker has an ordinary deque and a typed one */

struct sb_worker {
    /* These two come first and in this order, because the inline paths find them by a cast. */
    sb_deque deque;
    sb_typed_deque typed;

    /* Written by the worker, read by those who help it (join.c). */
    SB_APART sb_tally tasks_ended;
    _Atomic uint64_t lead;
    _Atomic int64_t typed_floor;

    /* Written by whoever takes the worker off the idle stack. */
    SB_APART atomic_bool released;
    atomic_uint next_idle;
    _Atomic(sb_parker *) parker;

    SB_APART sb_pool *pool;
    unsigned index;
    bool has_thread; /* under pool->lifecycle */
    bool has_worked; /* since it was last released */
    unsigned blocking_depth;
    unsigned unheard_forks; /* fenced forks in a row that nobody was waiting for */
    uint64_t random;
    sb_deque *source; /* the last inbox or ordinary deque that it took a task from */
    sb_tally steals, steal_conflicts, parks, peak_queue;
};

typedef struct {
    sb_deque deque;
    atomic_bool locked; /* its holder acts as the deque's owner */
} sb_inbox;

typedef enum {
    SB_POOL_OPEN,
    SB_POOL_CLOSING, /* submissions are rejected, but some may be past the check */
    SB_POOL_CLOSED,  /* none is */
    SB_POOL_DRAINED  /* and no task is left: workers leave */
} sb_pool_phase;

struct sb_pool {
    sb_pool_options options; /* with the defaults filled in */
    uint64_t id;
    bool has_barrier; /* sb_process_barrier works */
    bool is_common;
    bool carries_vthreads; /* so it needs no typed deques, and no exact peak_queue */
    unsigned inbox_count;  /* a power of two */
    sb_inbox *inboxes;
    sb_worker **workers;      /* kept until the pool is destroyed, and reused by later threads */
    atomic_uint worker_count; /* of that array */
    _Atomic sb_pool_phase phase;
    atomic_bool cancelling;

    SB_APART atomic_bool has_submissions; /* raised by each; for a scheduler to lower */

    SB_APART _Atomic uint64_t control;
    atomic_uint blocked;
    _Atomic int64_t last_request;

    /* Guards every change of control.total and of the phase, and the fields below. */
    SB_APART pthread_mutex_t lifecycle;
    struct {
        struct sb_pool_waiter *first, *last;
    } waiters;               /* threads that await quiescence or termination */
    atomic_bool has_waiters; /* may be read without the mutex */
    pthread_t last_retired;
    bool has_retired;
    unsigned peak_threads;
    uint64_t threads_started;
};

static inline uint64_t sb_tally_read(const sb_tally *tally) {
    return atomic_load_explicit(tally, memory_order_relaxed);
}

static inline void sb_tally_add(sb_tally *tally, uint64_t amount) {
    atomic_store_explicit(tally, sb_tally_read(tally) + amount, memory_order_relaxed);
}

static inline sb_control sb_control_load(sb_pool *pool) {
    return (sb_control){.word = atomic_load(&pool->control)};
}

static inline bool sb_control_replace(sb_pool *pool, sb_control seen, sb_control next) {
    return atomic_compare_exchange_strong(&pool->control, &seen.word, next.word);
}

static inline bool sb_control_wants_thread(const sb_pool *pool, sb_control control) {
    const sb_pool_options *options = &pool->options;
    return control.total < options->parallelism ||
           (control.released < options->min_runnable && control.total < options->max_pool_size);
}

/* Whether new work should wake or start a worker. */
static inline bool sb_control_wants_signal(const sb_pool *pool, sb_control control) {
    return control.released < pool->options.parallelism &&
           (control.idle || sb_control_wants_thread(pool, control));
}

static inline bool sb_pool_is_cancelling(const sb_pool *pool) {
    return atomic_load_explicit(&pool->cancelling, memory_order_relaxed);
}

/* The workers' deques are numbered through: worker i has 2i, and 2i + 1 for its typed deque. */
static inline unsigned sb_pool_deque_count(sb_pool *pool) {
    return SB_DEQUES * atomic_load(&pool->worker_count);
}

static inline int64_t *sb_worker_limit(sb_worker *worker, bool is_typed) {
    return is_typed ? &worker->typed.fields.limit : &worker->deque.limit;
}

/* pool.c */
int sb_pool_make(sb_pool **pool, const sb_pool_options *options, bool carries_vthreads);

/* fork.c: what either kind of fork owes once it has reached its limit. The first returns that. */
int64_t sb_fork_fence(sb_deque *deque);
void sb_fork_announce(sb_worker *worker, sb_deque *deque, int64_t limit, int64_t size,
                      int64_t next_limit);

/* task.c */
void sb_task_complete(sb_task *task, int result);
void sb_task_discard(sb_task *task, int error);
int sb_task_result(const sb_task *task);
/* Waits without helping. 0 once the task has ended, -ETIMEDOUT or -EBUSY. */
int sb_task_await(sb_task *task, sb_wait_policy policy, int64_t deadline);

/* completer.c: NULL for any other kind of task. */
struct sb_completer *sb_task_as_completer(sb_task *task);

/* worker.c */
void sb_worker_serve(sb_worker *worker);
/* Runs a task that the worker has taken from any queue. */
void sb_worker_run(sb_worker *worker, sb_task *task);
/* Takes a task from any queue. NULL only if every one was seen empty. */
sb_task *sb_worker_scan(sb_worker *worker);
/* Owed for a task that was taken from an inbox or from another worker. */
void sb_worker_note_take(sb_worker *thief, sb_deque *victim);
void sb_worker_note_typed_take(sb_worker *thief, const sb_typed_deque *victim);

/* join.c: what a task's `thief` field holds while this worker runs it. */
uint64_t sb_worker_tag(const sb_worker *worker);

/* control.c */
sb_control sb_control_add(sb_pool *pool, int released, int total);
bool sb_pool_has_work(sb_pool *pool);
int sb_pool_signal(sb_pool *pool);
/* Takes the top of the idle stack, if the word is still `seen`, in place of a worker that blocks.
 */
bool sb_pool_substitute_idle(sb_pool *pool, sb_control seen);
void sb_pool_release_all(sb_pool *pool);
void sb_pool_request_signals(sb_pool *pool);
/* Owed by whoever lowers the released count, with the word that this produced. */
void sb_pool_after_stepping_down(sb_pool *pool, sb_control control);
/* Makes the worker idle, and returns once it is released: by a signal, or after the deadline. */
void sb_worker_idle(sb_worker *worker, sb_wait_policy policy, int64_t deadline);

/* threads.c. Both return 0 if a thread started, 1 if none is called for any more, or an error. */
int sb_pool_start_worker(sb_pool *pool);
int sb_pool_start_spare(sb_pool *pool);
void sb_worker_install(sb_worker *worker);

/* blocking.c. A wait finds a replacement only once there is work for it. Both end in the same way.
 */
int sb_worker_begin_blocking(sb_worker *worker);
void sb_worker_begin_wait(sb_worker *worker);
void sb_worker_end_wait(sb_worker *worker);

/* submit.c: as sb_pool_submit, but a task that is refused is left as it was. */
int sb_pool_offer(sb_pool *pool, sb_task *task);
/* Hands a task that a worker has claimed to the others, also after a shutdown. */
void sb_pool_requeue(sb_pool *pool, sb_task *task);
void sb_pool_await_submitters(sb_pool *pool);

/* shutdown.c: acts on quiescence, if that is what the pool has reached. */
void sb_pool_settle(sb_pool *pool);

#endif
