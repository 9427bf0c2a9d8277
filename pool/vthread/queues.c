/*
 * Where a ready thread waits, and which one a carrier takes next.
 *
 * Under either policy, a thread that is woken by another on a carrier goes into that carrier's
 * queue, and any other goes to an inbox. A carrier serves its own queue first. That alone can
 * starve threads, so the guarded policy adds three things:
 *
 *   admission         A carrier moves the threads that have arrived in the inboxes to the back
 *                     of its own queue.
 *   neglected queue   The watchdog names one queue whose carrier is stuck or blocked. Busy carriers
 *                     take every other thread from it.
 *   hand-off          Threads that wake each other in quick succession run fastest on one carrier.
 *                     So the woken thread waits in a slot that no thief sees and that wakes no
 *                     other carrier. The watchdog allows this only while
 *                     wake-ups are frequent, and empties the slot if the waker keeps running.
 */
#include "pool/vthread/internal.h"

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

/* If the queue has no room, the thread goes to sb_timer_thread_adopt. */
void sb_queue_locally(sb_carrier *carrier, sb_vthread *thread) {
    SB_CHECK(carrier == sb_carrier_self(), "only its own carrier pushes to a queue");
    sb_worker_fork(carrier->worker, &thread->job.task);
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

/* Takes all that have arrived by now, so that no later thread overtakes them. The first is returned
 * and not queued if it `runs_first`, which spares another carrier a needless wake-up.
 *
 * Either a submitter sees the flag clear and sets it again, or we see the thread that it queued. */
static sb_vthread *admit(sb_carrier *carrier, bool runs_first) {
    sb_pool *pool = carrier->worker->pool;
    sb_vthread *first = NULL, *thread;
    atomic_store(&pool->has_submissions, false);
    for (unsigned i = 0; i < pool->inbox_count; i++) {
        sb_deque *inbox = &pool->inboxes[i].deque;
        for (int64_t left = sb_deque_size(inbox); left > 0 && (thread = steal_from(inbox));
             left--) {
            SB_RACE_POINT("queue.admitted");
            sb_note_acquire(&inbox->top);
            if (runs_first && !first)
                first = thread;
            else
                sb_queue_locally(carrier, thread);
        }
    }
    return first;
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

static sb_vthread *steal_unless_backing_off(sb_carrier *carrier, bool is_yielding) {
    if (sb_backoff_is_due(&carrier->backoff) && !is_yielding)
        return NULL;
    uint64_t steals = sb_stat_read(&carrier->worker->steals);
    sb_task *task = sb_worker_scan(carrier->worker);
    if (sb_stat_read(&carrier->worker->steals) != steals)
        sb_backoff_charge(&carrier->backoff, SB_STEAL_NS);
    return sb_vthread_of_task(task);
}

__attribute__((flatten)) sb_vthread *sb_queue_successor(sb_carrier *carrier) {
    return sb_queue_make_room(carrier) ? NULL : sb_queue_next(carrier, false);
}

sb_vthread *sb_queue_next_after_backoff(sb_carrier *carrier) {
    if (!sb_backoff_is_due(&carrier->backoff) || sb_queue_make_room(carrier))
        return NULL;
    sb_backoff_pause(carrier);
    sb_stat_add(&carrier->check_ins, 1);
    return sb_queue_next(carrier, false);
}

/* The JDK keeps to the queue where it last found work, until that is empty. */
__attribute__((noinline)) static sb_vthread *look_elsewhere(sb_carrier *carrier, bool is_yielding) {
    sb_worker *worker = carrier->worker;
    if (sb_scheduler_is_guarded(carrier->scheduler))
        return steal_unless_backing_off(carrier, is_yielding);
    sb_vthread *thread = worker->source ? steal_from(worker->source) : NULL;
    if (!thread)
        return sb_vthread_of_task(sb_worker_scan(worker));
    sb_worker_note_take(worker, worker->source);
    return thread;
}

static bool is_due_to_poll(const sb_carrier *carrier) {
    return (queue_is_empty(carrier) && !has_hand_off(carrier)) ||
           sb_stat_read(&carrier->mounts) % SB_DISPATCHES_PER_POLL == 0;
}

SB_ALWAYS_INLINE sb_vthread *next_in_order(sb_carrier *carrier, bool is_yielding) {
    sb_vthread *thread = take_hand_off(carrier);
    if (!thread)
        thread = sb_vthread_of_task(sb_deque_pop_oldest(&carrier->worker->deque));
    return thread ? thread : look_elsewhere(carrier, is_yielding);
}

static bool has_nothing_older(const sb_carrier *carrier) {
    return !has_hand_off(carrier) && queue_is_empty(carrier) &&
           !atomic_load_explicit(&carrier->scheduler->neglected, memory_order_relaxed);
}

__attribute__((noinline)) static sb_vthread *next_after_chores(sb_carrier *carrier,
                                                               bool is_yielding) {
    sb_worker *worker = carrier->worker;
    if (SB_UNLIKELY(carrier->polls_left) && is_due_to_poll(carrier))
        sb_polling_poll(carrier);
    sb_vthread *thread = NULL;
    if (SB_UNLIKELY(atomic_load_explicit(&worker->pool->has_submissions, memory_order_relaxed)) &&
        sb_scheduler_is_guarded(carrier->scheduler))
        thread = admit(carrier, has_nothing_older(carrier));
    if (!thread)
        thread = serve_neglected(carrier);
    return thread ? thread : next_in_order(carrier, is_yielding);
}

sb_vthread *sb_queue_next(sb_carrier *carrier, bool is_yielding) {
    sb_worker *worker = carrier->worker;
    bool has_chores =
        carrier->polls_left |
        atomic_load_explicit(&worker->pool->has_submissions, memory_order_relaxed) |
        (uintptr_t)atomic_load_explicit(&carrier->scheduler->neglected, memory_order_relaxed);
    if (SB_UNLIKELY(has_chores))
        return next_after_chores(carrier, is_yielding);
    return next_in_order(carrier, is_yielding);
}
