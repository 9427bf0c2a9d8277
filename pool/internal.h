/*
 * The work-stealing pool's own types, and what its files offer each other.
 *
 *   worker         A thread of the pool, with an ordinary deque (deque.h) and a typed one
 *                  (typed_deque.h). It is their owner.
 *   thief, victim  A thread that takes a task from another's deque, and that deque or its owner.
 *   inbox          A deque for tasks that are submitted, and not forked (submit.c).
 *   inner inbox    One for the submissions of workers, which other tasks may be waiting for.
 *   orphan         A pool in the child of a fork, which has none of the pool's threads.
 *   job            A task that nobody joins.
 *   control word   One atomic word with the number of active workers, the number of threads, and
 *                  the top of the stack of idle workers.
 *   signal         To activate one more worker, by waking an idle one or starting a thread.
 *   compensation   Activating another worker in place of one that blocks (blocking.c).
 *   spare          A thread beyond `parallelism`, which compensation has started.
 *   quiescent      Of a pool: no task is queued, running or blocked (shutdown.c).
 *
 * A worker is always in one of three states:
 *
 *   active         It runs a task, or searches for one (worker.c).
 *   idle           It is on the idle stack, and waits for a signal (control.c).
 *   blocked        It waits inside a task, and the pool knows that.
 *
 * To deactivate is to leave the first state, by going idle, blocking or ending the thread.
 *
 * An atomic operation without an explicit order is sequentially consistent on purpose. Each is half
 * of a handshake in which two threads write their own word and then read the other's, so that at
 * least one sees the other. control.c describes the main one.
 */
#ifndef SB_POOL_INTERNAL_H
#define SB_POOL_INTERNAL_H

#include "locks/check.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "locks/spinner.h"
#include "pool/deque.h"
#include "pool/system/environment.h"
#include "pool/tuning.h"
#include "pool/typed_deque.h"

#include <stealbench/park.h>
#include <stealbench/pool.h>

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

/* Two lines, because CPUs fetch them in pairs. */
#define SB_APART alignas(2 * SB_CACHE_LINE)

/* A task's state word. Until DONE the other bits hold the parker of its joiner, if that sleeps,
 * and the process that submitted it (task.c); from then on the upper half is the result. */
enum {
    SB_TASK_DONE = 1,
    SB_TASK_CANCELLED = 2,
    SB_TASK_JOB = 4,
    SB_TASK_COMPLETER = 8,
    SB_TASK_FLAGS = 15
};

typedef union {
    uint64_t word;
    struct {
        uint64_t active : 14;
        uint64_t total : 14;
        uint64_t idle : 14;    /* 1 + the index of the top of the idle stack; 0 if it is empty */
        uint64_t version : 22; /* prevents ABA: an earlier word never comes back */
    };
} sb_control;

/* A fork takes its slow path when the deque's top reaches its `limit`. A positive limit is a
 * position. FENCED sends every fork there. A negative limit is a request to become FENCED, whose
 * barrier has not finished yet. See control.c. */
enum { SB_LIMIT_FENCED = 0 };

/* A counter that one thread writes and any may read, so counting needs no locked instruction. */
typedef _Atomic uint64_t sb_stat_counter;

enum { SB_DEQUES = 2 }; /* each worker has an ordinary deque and a typed one */

enum { SB_MOST_NEAR = 16 };

/* Where a worker's next scan begins (scan.c). */
typedef struct {
    unsigned group;
    unsigned inbox[2];             /* among the outer and the inner inboxes */
    unsigned preferred;            /* takes in a row that were put before the outer inboxes */
    unsigned victim, victim_takes; /* the worker of the last steal, and the steals in a row */
    unsigned near_count;
    uint16_t near[SB_MOST_NEAR]; /* the workers to try before the others, nearest first */
} sb_search_state;

struct sb_worker {
    /* These two come first and in this order, because the inline paths find them by a cast. */
    sb_deque deque;
    sb_typed_deque typed;

    /* Written by the worker, read by those who help it (join.c). */
    SB_APART sb_stat_counter tasks_ended;
    _Atomic uint64_t lead;
    _Atomic int64_t typed_floor;

    /* Written by whoever takes the worker off the idle stack. */
    SB_APART atomic_bool active;
    atomic_uint next_idle;
    _Atomic(sb_parker *) parker;
    _Atomic(sb_parker *) borrower; /* of a thread that has borrowed the worker (caller.c) */

    SB_APART sb_pool *pool;
    unsigned index;
    bool has_thread, is_starting; /* under pool->lifecycle */
    bool has_worked;              /* it has taken a task since it was last activated */
    bool lingers;       /* its last idle time was short, so it spins through the next (control.c) */
    bool slept_in_vain; /* nobody woke it from its last sleep in a task (sleep.c) */
    unsigned spin_checks; /* see sleep.c */
    unsigned blocking_depth;
    unsigned needless_fences; /* fenced forks in a row while no worker needed a signal */
    uint64_t random;
    sb_search_state search;
    size_t stack_size;
    uintptr_t stack_middle;
    sb_deque *source; /* the last inbox or ordinary deque that it took a task from */
    sb_stat_counter steals, steal_conflicts, parks, peak_queue, probes, wake_ups;
};

typedef struct {
    sb_deque deque;
    atomic_bool locked; /* its holder acts as the deque's owner */
} sb_inbox;

typedef enum {
    SB_POOL_OPEN,
    SB_POOL_CLOSING, /* submissions are rejected, but some may be past the check */
    SB_POOL_CLOSED,  /* no submission is under way any more */
    SB_POOL_DRAINED  /* no task is left either, so the workers end */
} sb_pool_phase;

typedef struct sb_pool_waiter {
    struct sb_pool_waiter *previous, *next;
    sb_parker *parker;
} sb_pool_waiter;

struct sb_pool {
    sb_pool_options options; /* with the defaults filled in */
    void *(*thread_main)(void *worker);
    uint64_t id;
    bool has_barrier; /* sb_process_barrier works */
    bool is_common;
    bool carries_vthreads; /* then it has no typed slots, and no exact peak_queue */
    unsigned inbox_count;
    unsigned outer_inboxes; /* a power of two. They come first; the rest, if any, are inner */
    atomic_uint generation; /* of the process that has its threads; 0 before it is first used */
    sb_inbox *inboxes;
    sb_worker **workers;      /* kept until the pool is destroyed, and reused by later threads */
    atomic_uint worker_count; /* of that array */
    _Atomic uint64_t *busy;   /* see busy.h */
    _Atomic sb_pool_phase phase;
    atomic_bool cancelling, has_had_borrowers;
    sb_worker *reserved; /* see caller.c */

    SB_APART atomic_bool reserved_is_taken;
    atomic_uint borrowers;

    SB_APART atomic_size_t references; /* its owner's, and one for each waiting continuation */

    SB_APART atomic_bool has_submissions; /* set by each submission; a scheduler clears it */

    SB_APART _Atomic uint64_t control;
    atomic_uint blocked;
    _Atomic int64_t last_request;
    atomic_uint searchers; /* see worker.c */
    _Atomic uint64_t idle_probes;
    atomic_uint next_inbox[2]; /* passes a worker's place among the inboxes on to the next worker */
    _Atomic int64_t start_retry_at; /* 0 unless the last attempt to start a thread failed */

    /* Covers every change of control.total and of the phase, and the fields below. */
    SB_APART pthread_mutex_t lifecycle;
    struct {
        sb_pool_waiter *first, *last;
    } waiters;               /* threads that await quiescence or termination */
    atomic_bool has_waiters; /* may be read without the mutex */
    unsigned starting;       /* threads that are being created, and are not counted yet */
    pthread_cond_t start_ended;
    pthread_t last_retired;
    bool has_retired;
    unsigned peak_threads;
    uint64_t threads_started;
    struct {
        uint64_t control, count;
        int64_t since; /* when `control` was first seen; SB_FOREVER once that has been counted */
    } stall;
    sb_environment environment; /* constant */
};

/* It starts at 1, and rises in the child of each fork. */
extern unsigned sb_process_generation __attribute__((visibility("hidden")));

static inline bool sb_pool_is_orphan(const sb_pool *pool) {
    unsigned generation = atomic_load_explicit(&pool->generation, memory_order_relaxed);
    return __builtin_expect(generation != sb_process_generation, false) && generation != 0;
}

static inline uint64_t sb_stat_read(const sb_stat_counter *tally) {
    return atomic_load_explicit(tally, memory_order_relaxed);
}

static inline void sb_stat_add(sb_stat_counter *tally, uint64_t amount) {
    atomic_store_explicit(tally, sb_stat_read(tally) + amount, memory_order_relaxed);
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
           (control.active < options->min_runnable && control.total < options->max_pool_size);
}

/* Whether new work should wake or start a worker. */
static inline bool sb_control_wants_signal(const sb_pool *pool, sb_control control) {
    return control.active < pool->options.parallelism &&
           (control.idle || sb_control_wants_thread(pool, control));
}

static inline bool sb_pool_is_cancelling(const sb_pool *pool) {
    return atomic_load_explicit(&pool->cancelling, memory_order_relaxed);
}

/* The workers' deques are numbered through: worker i has 2i, and 2i + 1 for its typed deque. */
static inline int64_t *sb_worker_limit(sb_worker *worker, bool is_typed) {
    return is_typed ? &worker->typed.limit : &worker->deque.limit;
}

/* Records that this process uses the pool. False if it is an orphan. */
static inline bool sb_pool_claim_for_process(sb_pool *pool) {
    if (!atomic_load_explicit(&pool->generation, memory_order_relaxed))
        atomic_store(&pool->generation, sb_process_generation);
    return !sb_pool_is_orphan(pool);
}

static inline bool sb_task_is(const sb_task *task, uint64_t flag) {
    return __atomic_load_n(&task->state, __ATOMIC_RELAXED) & flag;
}

/* A tag or a lead of join.c: some number, and a worker's index in the low bits. */
enum { SB_INDEX_BITS = 16 };

static inline uint64_t sb_with_index(uint64_t upper, const sb_worker *worker) {
    return upper << SB_INDEX_BITS | (worker->index + 1);
}

/* The files follow from the bottom up. Each calls only those before it, and the deques. */

/* current.c */
void sb_worker_install(sb_worker *worker);

/* task.c */
void sb_task_complete(sb_task *task, int result);
void sb_task_discard(sb_task *task, int error);
int sb_task_result(const sb_task *task);
/* Marks a task that is being submitted, so that the child of a fork does not wait for it. */
void sb_task_claim_for_process(sb_task *task);
/* Waits without helping. 0 once the task has ended, -ETIMEDOUT, -EBUSY or -ESHUTDOWN. */
int sb_task_await(sb_task *task, sb_wait_policy policy, int64_t deadline);

/* idle.c */
sb_control sb_control_add(sb_pool *pool, int active, int total);
bool sb_pool_has_submitted(sb_pool *pool);
bool sb_pool_has_work(sb_pool *pool);
sb_worker *sb_pool_pop_idle(sb_pool *pool, sb_control seen, int active);
void sb_worker_wake(sb_worker *worker);
void sb_pool_activate_down_to(sb_pool *pool, const sb_worker *last);
bool sb_pool_is_quiescent(sb_pool *pool);
/* If the pool is quiescent, this wakes the threads that wait for that, and lets the workers of a
 * closed pool end. */
void sb_pool_check_quiescence(sb_pool *pool);

/* threads.c. Both return 0 if a thread has started or is about to, 1 if the caller must look again,
 * or an error. */
int sb_pool_start_worker(sb_pool *pool);
int sb_pool_start_spare(sb_pool *pool);
/* For a pool that has no thread yet. 0 or -ENOMEM. */
int sb_pool_reserve_worker(sb_pool *pool);

/* control.c */
int sb_pool_signal(sb_pool *pool);
/* Activates the top idle worker in place of the caller, which is about to block. Returns false if
 * the control word is no longer `seen`. */
bool sb_pool_substitute_idle(sb_pool *pool, sb_control seen);
void sb_pool_request_signals(sb_pool *pool);
/* A thread that lowers the number of active workers must call this, with the control word that it
 * produced. It wakes a replacement if tasks are waiting. */
void sb_pool_after_deactivation(sb_pool *pool, sb_control control);
/* Activates an idle worker without waking its thread, or returns NULL. When it is given back, it is
 * idle again unless it has tasks or `must_wake`. */
sb_worker *sb_pool_borrow_idle(sb_pool *pool);
void sb_pool_return_borrowed(sb_worker *worker, bool must_wake);
/* For an active worker whose deques are empty, and will stay so until it is marked busy again. */
void sb_worker_stand_down(sb_worker *worker);
/* Makes the worker idle. Returns once it is active again, after a signal or the deadline. */
void sb_worker_idle(sb_worker *worker, sb_wait_policy policy, int64_t deadline);

/* stall.c. A thread that waits for the pool's work sleeps for times that double between these, and
 * calls sb_pool_check_stall in between. */
enum { SB_FIRST_NAP_NS = 50000, SB_LONGEST_NAP_NS = 200000000, SB_STALL_NS = 1000000000 };
void sb_pool_check_stall(sb_pool *pool);

/* blocking.c. sb_worker_begin_blocking compensates at once, while sb_worker_begin_wait does so only
 * when a task is waiting. sb_worker_end_wait ends either. */
int sb_worker_begin_blocking(sb_worker *worker);
void sb_worker_begin_wait(sb_worker *worker);
void sb_worker_end_wait(sb_worker *worker);

/* sleep.c: the hooks of the spinner and of the parker. */
bool sb_worker_must_park(void);
void sb_worker_sleep(sb_parker *self, unsigned state, int64_t deadline);

/* fork.c: the slow path that both kinds of fork share. sb_fork_fence fences if the limit asks for
 * that, and returns the limit. sb_fork_announce then signals a worker or moves the limit. */
int64_t sb_fork_fence(int64_t *top, int64_t *limit);
void sb_fork_announce(sb_worker *worker, int64_t *limit, int64_t seen, int64_t size,
                      int64_t next_limit);

/* sb_fork for the library's own use. Unlike a program's inline copy, no sanitizer may see it. */
static inline int sb_worker_fork(sb_worker *worker, sb_task *task) {
    sb_note_release(&worker->deque.top);
    return sb_fork(worker, task);
}

/* submit.c: as sb_pool_submit, but a task that is refused is left as it was. */
int sb_pool_offer(sb_pool *pool, sb_task *task);
/* Hands a task that a worker has claimed to the others, also after a shutdown. */
void sb_pool_requeue(sb_pool *pool, sb_task *task);
void sb_pool_await_submitters(sb_pool *pool);
/* The inbox in which the task was a moment ago, or NULL; and taking it out of that one. */
sb_inbox *sb_pool_find_submitted(sb_pool *pool, const sb_task *task);
bool sb_pool_withdraw(sb_pool *pool, sb_inbox *inbox, sb_task *task);

/* scan.c */
/* Takes a task from any queue. NULL only if every one was seen empty. */
sb_task *sb_worker_scan(sb_worker *worker);
void sb_worker_choose_near_victims(sb_worker *worker);
/* A worker must call one of these after it takes a task from an inbox or from another worker. They
 * count the steal, and signal another worker if tasks are left. */
void sb_worker_note_take(sb_worker *thief, sb_deque *victim);
void sb_worker_note_typed_take(sb_worker *thief, const sb_typed_deque *victim);

/* run.c */
/* Runs a task that the worker has taken from any queue. */
void sb_worker_run(sb_worker *worker, sb_task *task);
/* Whether the worker could run a task that it awaits, because that is still in an inbox of its
 * pool. The second runs it if so. */
bool sb_worker_may_run_submitted(sb_worker *worker, sb_task *task);
void sb_worker_run_submitted(sb_worker *worker, sb_task *task);

/* join.c, typed.c, completer.c and shutdown.c come here. They have only public functions. */

/* worker.c */
void *sb_worker_main(void *worker);

/* caller.c. The first returns false, without having run the task, if the caller cannot take part.
 */
bool sb_pool_run_in_caller(sb_pool *pool, sb_task *task);
void sb_pool_await_borrowers(sb_pool *pool);

/* pool.c. sb_pool_release drops a reference. The owner's goes once the pool has no thread. */
void sb_pool_release(sb_pool *pool);
int sb_pool_make(sb_pool **pool, const sb_pool_options *options, const sb_environment *environment,
                 bool carries_vthreads);

/* common.c */
typedef enum { SB_SHARED_COMMON, SB_SHARED_OFFLOAD, SB_SHARED_POOLS } sb_shared_pool;
int sb_pool_shared(sb_shared_pool which, sb_pool **pool);

#endif
