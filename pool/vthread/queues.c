/*
 * Where a ready thread waits, and which one a carrier takes next.
 *
 * Under either policy, a thread that is woken by another on a carrier goes into that carrier's
 * queue, and any other goes to an inbox. A carrier serves its own queue first. That alone can
 * starve threads, so the guarded policy adds three things:
 *
 *   admission         A busy carrier moves the threads that have arrived in the inboxes to the back
 *                     of its own queue.
 *   neglected queue   The watchdog names one queue whose carrier is stuck or blocked. Busy carriers
 *                     take every other thread from it.
 *   hand-off          Threads that wake each other in quick succession run fastest on one carrier.
 *                     So the woken thread waits in a slot that no thief sees and that wakes no
 *                     other carrier. The watchdog allows this only while
 *                     wake-ups are frequent, and empties the slot if the waker keeps running.
 */
#include "locks/spinner.h"
#include "pool/vthread/internal.h"

enum { MAX_ADMITTED = 256 }; /* from one inbox at one dispatch */
enum { DISPATCHES_A_POLL = 32 };

enum {
    STEAL_COST_NS = 600, /* the cache lines that a steal moves, for both carriers together */
    MOST_DEBT_NS = 8 * STEAL_COST_NS,
    MOST_CREDIT_NS = 100000,
    PAUSE_NS = 30000,
    NAP_AFTER_PAUSES = 3,
    CONTENTION_WEIGHT = 4,
    BATCH = 16
};

static bool queue_is_empty(const sb_carrier *carrier) {
    return sb_deque_size(&carrier->worker->deque) == 0;
}

static bool has_hand_off(const sb_carrier *carrier) {
    return atomic_load_explicit(&carrier->hand_off, memory_order_relaxed) != NULL;
}

static sb_vthread *take_hand_off(sb_carrier *carrier) {
    return has_hand_off(carrier)
               ? atomic_exchange_explicit(&carrier->hand_off, NULL, memory_order_relaxed)
               : NULL;
}

/* If this function or the next finds no room, the thread goes to sb_timer_thread_adopt. */
void sb_queue_locally(sb_carrier *carrier, sb_vthread *thread) {
    SB_CHECK(carrier == sb_carrier_self(), "only its own carrier pushes to a queue");
    sb_worker_fork(carrier->worker, &thread->job.task);
}

void sb_queue_in_inbox(sb_vthread *thread) {
    sb_pool_requeue(thread->scheduler->pool, &thread->job.task);
}

void sb_queue_ready(sb_carrier *carrier, sb_vthread *thread) {
    if (!carrier || carrier->scheduler != thread->scheduler) {
        sb_queue_in_inbox(thread);
        return;
    }
    if (!has_hand_off(carrier) && queue_is_empty(carrier)) {
        sb_stat_add(&carrier->local_wakes, 1);
        if (atomic_load_explicit(&carrier->may_hand_off, memory_order_relaxed) &&
            atomic_load_explicit(&carrier->watch, memory_order_relaxed) == SB_WATCHED) {
            SB_RACE_POINT("queue.hand_off");
            /* Release pairs with the acquire in rescue_hand_off. */
            atomic_store_explicit(&carrier->hand_off, thread, memory_order_release);
            return;
        }
    }
    sb_queue_locally(carrier, thread);
}

void sb_queue_cancel_hand_off(sb_carrier *carrier) {
    sb_vthread *thread = take_hand_off(carrier);
    if (thread)
        sb_queue_locally(carrier, thread);
}

static sb_vthread *steal_from(sb_deque *deque) {
    sb_task *task = NULL;
    while (sb_deque_steal(deque, &task) == SB_STEAL_RETRY) {
    }
    return sb_vthread_of_task(task);
}

/* The control word is contended, so it is left alone unless the pool has ever had a spare. */
static bool too_many_run(sb_pool *pool) {
    return atomic_load(&pool->worker_count) > pool->options.parallelism &&
           sb_control_load(pool).active > pool->options.parallelism;
}

__attribute__((noinline)) static bool make_room_slowly(sb_carrier *carrier) {
    if (!sb_scheduler_is_guarded(carrier->scheduler)) /* the JDK drains its own queue first */
        return SB_UNLIKELY(too_many_run(carrier->worker->pool)) && queue_is_empty(carrier);
    if (SB_UNLIKELY(atomic_load_explicit(&carrier->watch, memory_order_relaxed) == SB_STUCK))
        sb_watchdog_set(carrier, SB_WATCHED);
    if (!SB_UNLIKELY(too_many_run(carrier->worker->pool)))
        return false;
    SB_RACE_POINT("queue.made_room");
    sb_vthread *thread = take_hand_off(carrier);
    if (thread)
        sb_queue_in_inbox(thread);
    while ((thread = sb_vthread_of_task(sb_deque_pop_oldest(&carrier->worker->deque))))
        sb_queue_in_inbox(thread);
    return true;
}

bool sb_queue_make_room(sb_carrier *carrier) {
    return SB_UNLIKELY(atomic_load_explicit(&carrier->watch, memory_order_relaxed) == SB_STUCK ||
                       too_many_run(carrier->worker->pool)) &&
           make_room_slowly(carrier);
}

/* Either a submitter sees the flag clear and sets it again, or we see the thread that it queued. */
static void admit(sb_carrier *carrier) {
    sb_pool *pool = carrier->worker->pool;
    atomic_store(&pool->has_submissions, false);
    for (unsigned i = 0; i < pool->inbox_count; i++) {
        sb_vthread *thread;
        unsigned admitted = 0;
        for (; admitted < MAX_ADMITTED && (thread = steal_from(&pool->inboxes[i].deque));
             admitted++) {
            SB_RACE_POINT("queue.admitted");
            sb_queue_locally(carrier, thread);
        }
        if (admitted == MAX_ADMITTED)
            atomic_store(&pool->has_submissions, true);
    }
}

static sb_vthread *serve_neglected(sb_carrier *carrier) {
    /* Acquire pairs with the release in name_neglected_queue. */
    sb_deque *queue = atomic_load_explicit(&carrier->scheduler->neglected, memory_order_acquire);
    if (!SB_UNLIKELY(queue) || queue == &carrier->worker->deque ||
        !(carrier->served_neglected = !carrier->served_neglected))
        return NULL;
    sb_vthread *thread = steal_from(queue);
    if (thread) {
        SB_RACE_POINT("queue.served_neglected");
        sb_worker_note_take(carrier->worker, queue);
    }
    return thread;
}

/* Threads that run for less than it costs to move them are done sooner where they are. So a carrier
 * keeps an account of its steals, and while that is in debt it pauses at home before each. */
static bool steals_pay(sb_steal_history *history) {
    if (history->stolen_at) {
        int64_t gain_ns = sb_now() - history->stolen_at - STEAL_COST_NS;
        history->credit_ns = sb_earlier(history->credit_ns + gain_ns, MOST_CREDIT_NS);
        history->stolen_at = 0;
        history->pauses = history->credit_ns > 0 ? 0 : history->pauses;
    }
    return history->credit_ns > -MOST_DEBT_NS;
}

/* Threads that fight over a mutex are also done sooner on one carrier. The time that one loses is
 * no gain, and the other carrier's thread is slowed too. */
void sb_queue_note_contention(sb_carrier *carrier, int64_t lost_ns) {
    sb_steal_history *history = &carrier->stealing;
    if (history->credit_ns > -MOST_CREDIT_NS)
        history->credit_ns -= CONTENTION_WEIGHT * lost_ns;
}

/* Thieves that crowd at one queue take several threads each, and can then be stolen from in turn.
 */
static void steal_batch(sb_carrier *carrier, sb_deque *victim) {
    sb_vthread *thread;
    for (int64_t left = sb_earlier(sb_deque_size(victim) / 2, BATCH);
         left > 0 && (thread = steal_from(victim)); left--) {
        SB_RACE_POINT("queue.stole_batch");
        sb_worker_note_take(carrier->worker, victim);
        sb_queue_locally(carrier, thread);
    }
}

static sb_vthread *steal_if_it_pays(sb_carrier *carrier, bool is_yielding) {
    if (!steals_pay(&carrier->stealing) && !is_yielding)
        return NULL;
    sb_worker *worker = carrier->worker;
    uint64_t steals = sb_stat_read(&worker->steals), lost = sb_stat_read(&worker->steal_conflicts);
    sb_task *task = sb_worker_scan(worker);
    if (sb_stat_read(&worker->steals) != steals) {
        carrier->stealing.stolen_at = sb_now();
        if (sb_stat_read(&worker->steal_conflicts) != lost && carrier->stealing.credit_ns > 0)
            steal_batch(carrier, worker->source);
    }
    return sb_vthread_of_task(task);
}

static bool inboxes_are_empty(sb_pool *pool) {
    for (unsigned i = 0; i < pool->inbox_count; i++)
        if (sb_deque_size(&pool->inboxes[i].deque))
            return false;
    return true;
}

/* The pauses double, and from NAP_AFTER_PAUSES on they are long enough to sleep through. The
 * carrier stays active meanwhile, so that the busy one does not wake a replacement. */
static void pause_before_steal(sb_carrier *carrier) {
    sb_pool *pool = carrier->worker->pool;
    unsigned *pauses = &carrier->stealing.pauses;
    int64_t end = sb_after((int64_t)PAUSE_NS << *pauses);
    if (*pauses == NAP_AFTER_PAUSES && sb_wait_policy_parks(pool->options.wait) &&
        !carrier->polls_left && queue_is_empty(carrier) && inboxes_are_empty(pool)) {
        atomic_uint never_woken = 0;
        sb_futex_wait(&never_woken, 0, end);
        return;
    }
    *pauses += *pauses < NAP_AFTER_PAUSES;
    sb_spinner spinner = sb_spinner_start(pool->options.wait, end);
    while (queue_is_empty(carrier) && inboxes_are_empty(pool) && sb_spinner_step(&spinner)) {
    }
}

__attribute__((flatten)) sb_vthread *sb_queue_successor(sb_carrier *carrier) {
    return sb_queue_make_room(carrier) ? NULL : sb_queue_next(carrier, false);
}

sb_vthread *sb_queue_next_after_pause(sb_carrier *carrier) {
    if (steals_pay(&carrier->stealing) || sb_queue_make_room(carrier))
        return NULL;
    SB_RACE_POINT("queue.paused");
    pause_before_steal(carrier);
    sb_stat_add(&carrier->check_ins, 1);
    carrier->stealing.credit_ns = 1 - MOST_DEBT_NS;
    return sb_queue_next(carrier, false);
}

/* The JDK keeps to the queue where it last found work, until that is empty. */
__attribute__((noinline)) static sb_vthread *look_elsewhere(sb_carrier *carrier, bool is_yielding) {
    sb_worker *worker = carrier->worker;
    if (sb_scheduler_is_guarded(carrier->scheduler))
        return steal_if_it_pays(carrier, is_yielding);
    sb_vthread *thread = worker->source ? steal_from(worker->source) : NULL;
    if (!thread)
        return sb_vthread_of_task(sb_worker_scan(worker));
    sb_worker_note_take(worker, worker->source);
    return thread;
}

static bool is_due_to_poll(const sb_carrier *carrier) {
    return (queue_is_empty(carrier) && !has_hand_off(carrier)) ||
           sb_stat_read(&carrier->mounts) % DISPATCHES_A_POLL == 0;
}

SB_ALWAYS_INLINE sb_vthread *next_in_turn(sb_carrier *carrier, bool is_yielding) {
    sb_vthread *thread = take_hand_off(carrier);
    if (!thread)
        thread = sb_vthread_of_task(sb_deque_pop_oldest(&carrier->worker->deque));
    return thread ? thread : look_elsewhere(carrier, is_yielding);
}

__attribute__((noinline)) static sb_vthread *next_after_chores(sb_carrier *carrier,
                                                               bool is_yielding) {
    sb_worker *worker = carrier->worker;
    if (SB_UNLIKELY(carrier->polls_left) && is_due_to_poll(carrier))
        sb_polling_poll(carrier);
    if (SB_UNLIKELY(atomic_load_explicit(&worker->pool->has_submissions, memory_order_relaxed)) &&
        sb_scheduler_is_guarded(carrier->scheduler) &&
        (is_yielding || has_hand_off(carrier) || !queue_is_empty(carrier)))
        admit(carrier);
    sb_vthread *thread = serve_neglected(carrier);
    return thread ? thread : next_in_turn(carrier, is_yielding);
}

sb_vthread *sb_queue_next(sb_carrier *carrier, bool is_yielding) {
    sb_worker *worker = carrier->worker;
    bool has_chores =
        carrier->polls_left |
        atomic_load_explicit(&worker->pool->has_submissions, memory_order_relaxed) |
        (uintptr_t)atomic_load_explicit(&carrier->scheduler->neglected, memory_order_relaxed);
    if (SB_UNLIKELY(has_chores))
        return next_after_chores(carrier, is_yielding);
    return next_in_turn(carrier, is_yielding);
}
