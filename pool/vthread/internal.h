/*
 * The types of the virtual threads, and what their files offer each other.
 *
 *   carrier        A worker of a FIFO pool that runs virtual threads. A ready thread is a job.
 *   mount          To switch to a virtual thread. It is unmounted when it leaves the carrier.
 *   dispatch       A carrier's choice of the next thread to mount (queues.c).
 *   home           The carrier's own stack, on which the pool's code runs.
 *   block          The struct sb_vthread. The store (store.h) recycles blocks with their stacks.
 *   pinned         Of a thread: it keeps its carrier even while it waits (waiting.c).
 *   stuck          Of a carrier: one thread has kept it for longer than stuck_after_ns.
 *   timer thread   The scheduler's one helper thread. It fires timers and runs the watchdog.
 *   watchdog       The check that replaces stuck carriers. One run of it is a tick (watchdog.c).
 *
 * A carrier mounts its first thread from home. After that, each thread that leaves switches
 * straight to the next, and the carrier goes home only when it finds none.
 *
 * A thread must not become ready while it is still on its stack, because another carrier could then
 * resume it there. So whatever runs next on the carrier, a thread or the home, queues or parks the
 * previous thread on its behalf (carrier.c).
 */
#ifndef SB_POOL_VTHREAD_INTERNAL_H
#define SB_POOL_VTHREAD_INTERNAL_H

#include "locks/parker.h"
#include "pool/internal.h"
#include "pool/vthread/checkers.h"
#include "pool/vthread/context.h"
#include "pool/vthread/store.h"
#include "pool/vthread/timers.h"

#include <stealbench/vthread.h>

#include <sys/types.h>

#define SB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A block is recycled but never freed, as its parker requires. */
struct sb_vthread {
    alignas(SB_CACHE_LINE) sb_parker parker; /* first: the two are cast to each other */
    sb_job job;
    sb_scheduler *scheduler; /* NULL unless the thread is alive */
    sb_store *store;
    sb_context context;
    sb_stack stack; /* every block has one, but they change hands: see carrier.c */
    union {
        sb_vthread_fn *run;
        sb_vthread *next_batch; /* while free */
    };
    void *value;              /* the argument, then the result */
    _Atomic uintptr_t joiner; /* 0, SB_VTHREAD_DETACHED, SB_VTHREAD_ENDED, or a parker */
    uint64_t id;
    struct sb_locals *locals;
    sb_vthread *next; /* while free, or refused by the queues */
};

enum { SB_VTHREAD_DETACHED = 1, SB_VTHREAD_ENDED = 2 };

/* A carrier's state for the watchdog. Only the watchdog sets STUCK, and only in place of WATCHED.
 * Every other change is made by the carrier itself. */
typedef enum { SB_AT_HOME, SB_WATCHED, SB_STUCK, SB_BLOCKING } sb_watch;

typedef enum { SB_LEFT_TO_PARK, SB_LEFT_FOR_OWN_QUEUE, SB_LEFT_FOR_INBOX } sb_departure;

/* What the watchdog remembers of a carrier from one tick to the next. */
typedef struct {
    uint64_t mounts, check_ins, local_wakes;
    int64_t mounted_since, quiet_since, no_hand_off_until;
} sb_watchdog_sample;

/* What the C++ runtime keeps for each OS thread: __cxa_eh_globals of the Itanium ABI. */
typedef struct {
    void *caught;
    unsigned uncaught;
} sb_exceptions;

/* How long a carrier's declared blocking calls have been; see blocking.c. */
typedef struct {
    int64_t began;
    uint64_t brief_in_a_row;
    bool is_uncompensated; /* of the call under way */
} sb_blocking_history;

/* See backoff.c. */
typedef struct {
    int64_t cost_ns, since; /* charged since it last ran dry; the first charge's time */
    int64_t pause_ns;
    bool is_due;
} sb_backoff;

/* See nudge.c. The carrier changes the first three, under watchdog.mutex. */
typedef struct {
    bool has_timer;
    timer_t timer;
    clockid_t cpu_clock;
    uint32_t lock;
    _Atomic int64_t expected_until; /* 0 unless the timer was set and its signal is not handled */
    int64_t cpu_at_nudge_ns;        /* the signal handler's */
    int64_t cpu_at_tick_ns, cpu_when_stuck_ns; /* the watchdog's */
} sb_nudges;

typedef struct sb_carrier {
    SB_APART sb_scheduler *scheduler;
    sb_worker *worker;
    sb_vthread *mounted;
    unsigned pins;
    bool served_neglected; /* its last dispatch was the neglected queue's */
    bool has_sanitizer;
    bool is_observed;    /* by a sanitizer or a trace, which must hear of each switch */
    unsigned polls_left; /* 0 unless it polls for I/O; see polling.c */
    sb_blocking_history blocking;
    sb_backoff backoff;
    unsigned idle_yields;    /* since the CPU was last offered to other OS threads */
    unsigned calls_unwaited; /* see may_yield */
    uint64_t calls_mount;    /* the value of `mounts` that those are counted for */
    int *errno_location;
    sb_exceptions *exceptions; /* all zeros at every switch */
    sb_parker *own_parker;
    sb_context home;
    sb_context ended; /* of the thread that has just ended, whose block may be gone */

    sb_vthread *left; /* the thread to deal with after the switch */
    sb_departure departure;
    unsigned left_state; /* of its parker */

    sb_stack spare;
    bool spare_is_hot;
    sb_cache cache;
    uint64_t next_id, ids_end;
    sb_fiber home_fiber, ended_fiber;

    /* Shared with the watchdog. */
    _Atomic(sb_vthread *) hand_off; /* see queues.c */
    atomic_bool may_hand_off;
    _Atomic sb_watch watch;
    sb_stat_counter check_ins; /* signs of life other than a mount */
    sb_stat_counter mounts, local_wakes, spawned, finished;

    /* The carrier's thread id if it may be demoted, or 0. watchdog.mutex covers this and `seen`. */
    SB_APART pid_t demotable;
    sb_watchdog_sample seen;
    sb_nudges nudges;
} sb_carrier;

/* There are `parallelism` of these, so that carriers seldom share one. */
typedef struct {
    SB_APART uint32_t lock;
    sb_timer *timers;
    _Atomic int64_t earliest; /* no timer is due before this */
} sb_timer_heap;

typedef int64_t sb_tick_fn(sb_scheduler *scheduler, int64_t now);

typedef struct {
    pthread_t thread;
    sb_tick_fn *on_tick;
    sb_timer_heap *heaps;
    unsigned heap_count;
    pthread_mutex_t mutex; /* protects the rest */
    pthread_cond_t changed;
    sb_vthread *refused;
    int64_t tick_at;
    _Atomic int64_t wake_at; /* may be read without the mutex */
    bool stopping;
} sb_timer_thread;

typedef struct {
    pthread_mutex_t mutex; /* held during a tick; taken before the timer thread's */
    int64_t last_tick, last_activity;
    int64_t stalled_ns; /* see stall.c */
    unsigned last_neglected;
    bool may_demote;
} sb_watchdog;

struct sb_scheduler {
    sb_scheduler_options options; /* with the defaults filled in */
    sb_pool *pool;
    sb_store *store;
    sb_carrier *carriers;          /* max_pool_size of them, by worker index */
    sb_vthread *lenders;           /* blocks that lent the carriers their first spare stacks */
    atomic_bool dozing;            /* the watchdog has stopped ticking often */
    _Atomic(sb_deque *) neglected; /* see queues.c */

    SB_APART _Atomic uint64_t spawned_outside;
    _Atomic uint64_t pinned_waits, stuck_carriers, stalls;
    atomic_int stuck_now; /* briefly negative if a carrier counts itself in first */

    SB_APART sb_timer_thread timer_thread;
    SB_APART sb_watchdog watchdog;
};

static inline sb_vthread *sb_vthread_of_task(sb_task *task) {
    return task ? (sb_vthread *)(void *)((char *)task - offsetof(sb_vthread, job)) : NULL;
}

static inline bool sb_scheduler_is_guarded(const sb_scheduler *scheduler) {
    return scheduler->options.policy == SB_POLICY_GUARDED;
}

static inline bool sb_carrier_is_pinned(const sb_carrier *carrier) {
    return carrier->pins || carrier->worker->blocking_depth;
}

static inline sb_cache *sb_carrier_cache(sb_carrier *carrier, const sb_store *store) {
    return carrier && carrier->scheduler->store == store ? &carrier->cache : NULL;
}

static inline void sb_vthread_free(sb_carrier *carrier, sb_vthread *thread) {
    sb_store_give(thread->store, sb_carrier_cache(carrier, thread->store), thread);
}

/* If no inbox has room, the thread goes to sb_timer_thread_adopt. */
static inline void sb_queue_in_inbox(sb_vthread *thread) {
    sb_pool_requeue(thread->scheduler->pool, &thread->job.task);
}

/* The files follow from the bottom up. Each calls only those before it. */

/* current.c. The result of sb_carrier_self is stale after any switch; NULL off a virtual thread. */
sb_carrier *sb_carrier_self(void);
void sb_carrier_install(sb_carrier *carrier);
void sb_scheduler_emit(const sb_carrier *carrier, sb_event_kind kind, uint64_t thread,
                       int64_t duration);

/* locals.c */
void sb_locals_destroy(sb_vthread *self);

/* overflow.c */
void sb_overflow_arm(void);

/* timer_thread.c */
int sb_timer_thread_start(sb_scheduler *scheduler, sb_tick_fn *on_tick);
void sb_timer_thread_stop(sb_scheduler *scheduler);
/* Returns the heap that the timer must be cancelled in, whether it has fired or not. */
sb_timer_heap *sb_timer_thread_add_timer(sb_carrier *carrier, sb_timer *timer);
void sb_timer_thread_cancel_timer(sb_timer_heap *heap, sb_timer *timer);
void sb_timer_thread_request_tick(sb_timer_thread *timer_thread, int64_t time);
/* The discard callback of a thread's job. No queue had room for the thread, so the timer thread
 * will try again. */
void sb_timer_thread_adopt(sb_job *job, int error);

/* nudge.c. A carrier enrols and dismisses itself. Those two and the next two need watchdog.mutex.
 */
int sb_nudges_claim_signal(int number);
void sb_nudges_enrol(sb_carrier *carrier);
void sb_nudges_dismiss(sb_carrier *carrier);
void sb_nudges_note_stuck(sb_carrier *carrier);
void sb_nudges_tick(sb_carrier *carrier);
/* For the carrier itself, once it is no longer stuck. */
void sb_nudges_cancel(sb_carrier *carrier);

/* stall.c, for each tick of the watchdog. */
void sb_stall_check(sb_scheduler *scheduler, bool any_has_moved, int64_t elapsed);

/* watchdog.c */
void sb_watchdog_init(sb_scheduler *scheduler, const sb_environment *environment);
/* A carrier calls these two after the user's start hook, and when it stops. */
void sb_watchdog_enrol(sb_carrier *carrier);
void sb_watchdog_dismiss(sb_carrier *carrier);
/* Only the carrier itself calls this. If it was stuck, it counts as active again. */
void sb_watchdog_set(sb_carrier *carrier, sb_watch watch);
/* Returns false if the carrier is stuck. It then stays counted out, because otherwise a stream of
 * brief blocking calls would send each replacement back to sleep. */
bool sb_watchdog_begin_blocking(sb_carrier *carrier);
/* Runs one tick, and returns the time at which the next is due. */
int64_t sb_watchdog_tick(sb_scheduler *scheduler, int64_t now);

/* polling.c. Only a carrier that has `polls_left` may poll. */
void sb_polling_begin(sb_carrier *carrier);
void sb_polling_end(sb_carrier *carrier);
void sb_polling_poll(sb_carrier *carrier);

/* backoff.c. A carrier asks whether a pause is due when it runs out of threads. */
void sb_backoff_charge(sb_backoff *self, int64_t cost_ns);
bool sb_backoff_is_due(sb_backoff *self);
void sb_backoff_pause(sb_carrier *carrier);

/* queues.c. `carrier` is the caller's; sb_queue_ready also takes NULL, or another scheduler's. */
void sb_queue_ready(sb_carrier *carrier, sb_vthread *thread);
void sb_queue_locally(sb_carrier *carrier, sb_vthread *thread);
void sb_queue_cancel_hand_off(sb_carrier *carrier);
/* If too many carriers are active, moves this one's threads to the inboxes and returns true. The
 * carrier must then go home. */
bool sb_queue_make_room(sb_carrier *carrier);
sb_vthread *sb_queue_next(sb_carrier *carrier, bool is_yielding);
/* The same for a thread that parks or ends, but NULL if the carrier must make room. */
sb_vthread *sb_queue_successor(sb_carrier *carrier);
/* For a guarded carrier at home, and NULL unless it went there to back off. */
sb_vthread *sb_queue_next_after_backoff(sb_carrier *carrier);

/* blocking.c: sb_blocking_begin and sb_blocking_end for a virtual thread; see pool/hooks.h. */
int sb_vthread_begin_blocking(void);
void sb_vthread_end_blocking(void);

/* carrier.c */
void sb_carrier_run(sb_worker *worker, sb_job *job);
void sb_carrier_park(sb_carrier *carrier, unsigned parker_state);
void sb_carrier_yield(sb_carrier *carrier);
/* For a yield that may be part of a busy wait: now and then, it lets other OS threads run too. */
void sb_carrier_share_cpu(sb_carrier *carrier);
/* On the carrier's own OS thread, as that starts. */
void sb_carrier_adopt_thread(sb_carrier *carrier);

/* waiting.c */
extern const sb_parker_ops sb_vthread_parker_ops;

/* scheduler.c. For an OS thread, this gives the scheduler that the whole process shares. */
int sb_scheduler_of_caller(sb_scheduler **scheduler);

#endif
