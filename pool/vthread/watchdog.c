/*
 * The watchdog. It runs in ticks on the timer thread. Under the JDK policy it only looks for
 * stalls.
 *
 *   count out   To treat a stuck carrier as blocked, so that the pool replaces it when there is
 *               work.
 *   count in    To undo that. The carrier does it itself, at its next dispatch.
 *   demote      To lower a stuck carrier's OS priority, so that its replacement gets a CPU at once.
 *   check-in    A sign of progress other than a mount, such as a yield that found no other thread.
 *   doze        To tick rarely or not at all, because no carrier needs watching.
 *
 * A carrier is stuck if it has had no mount and no check-in for stuck_after_ns. The watchdog then
 * demotes it and counts it out.
 *
 * The watchdog must not doze while a carrier runs a thread. One of these two sees the other:
 *
 *     a carrier that leaves home            the watchdog, after a quiet while
 *     1. sets its watch to WATCHED          1. sets `dozing`
 *     2. if `dozing`, requests a tick       2. ticks once more, and goes on if one is WATCHED
 */
#include "pool/vthread/internal.h"
#include "pool/vthread/priority.h"

#include <unistd.h>

void sb_watchdog_init(sb_scheduler *scheduler, const sb_environment *environment) {
    scheduler->dozing = true;
    scheduler->watchdog = (sb_watchdog){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                        .may_demote = sb_scheduler_is_guarded(scheduler) &&
                                                      environment->policy == SCHED_OTHER};
}

static int64_t tick_period(const sb_scheduler *scheduler) {
    return sb_scheduler_is_guarded(scheduler)
               ? sb_earlier(scheduler->options.stuck_after_ns, SB_LONGEST_NAP_NS)
               : SB_LONGEST_NAP_NS;
}

static void describe_thread(sb_carrier *carrier, pid_t thread) {
    pthread_mutex_lock(&carrier->scheduler->watchdog.mutex);
    carrier->demotable = thread;
    if (thread)
        sb_nudges_enrol(carrier);
    else
        sb_nudges_dismiss(carrier);
    pthread_mutex_unlock(&carrier->scheduler->watchdog.mutex);
}

void sb_watchdog_enrol(sb_carrier *carrier) {
    describe_thread(carrier, carrier->scheduler->watchdog.may_demote ? gettid() : 0);
}

void sb_watchdog_dismiss(sb_carrier *carrier) {
    describe_thread(carrier, 0);
}

/* The carrier stays STUCK until it is counted as active again. Otherwise the watchdog could count
 * it out a second time first, and the count would fall below zero. The priority is restored after
 * that, which renew_demotion relies on. */
static void count_in(sb_carrier *carrier, sb_watch watch) {
    sb_scheduler *scheduler = carrier->scheduler;
    SB_RACE_POINT("watchdog.counted_in");
    sb_control_add(scheduler->pool, 1, 0);
    atomic_store(&carrier->watch, watch);
    atomic_fetch_sub_explicit(&scheduler->stuck_now, 1, memory_order_relaxed);
    atomic_fetch_sub(&scheduler->pool->blocked, 1);
    if (carrier->demotable)
        sb_priority_restore(0);
    sb_nudges_cancel(carrier);
}

void sb_watchdog_set(sb_carrier *carrier, sb_watch watch) {
    SB_CHECK(watch != SB_STUCK, "only the watchdog marks a carrier as stuck");
    sb_scheduler *scheduler = carrier->scheduler;
    /* The end of a blocking call is no sign of life: the thread still has the carrier. */
    if (watch == SB_WATCHED &&
        atomic_load_explicit(&carrier->watch, memory_order_relaxed) != SB_BLOCKING)
        sb_stat_add(&carrier->check_ins, 1);
    sb_watch seen = atomic_load(&carrier->watch);
    if (seen == SB_STUCK || !atomic_compare_exchange_strong(&carrier->watch, &seen, watch))
        count_in(carrier, watch); /* the only change that others make is to STUCK */
    if (watch == SB_WATCHED && atomic_load(&scheduler->dozing) &&
        atomic_exchange(&scheduler->dozing, false))
        sb_timer_thread_request_tick(&scheduler->timer_thread, sb_after(tick_period(scheduler)));
}

bool sb_watchdog_begin_blocking(sb_carrier *carrier) {
    sb_watch watched = SB_WATCHED;
    return atomic_compare_exchange_strong(&carrier->watch, &watched, SB_BLOCKING);
}

/* The carrier may count itself in before we have counted it out, which only overstates the count
 * for a moment. We demote it before we mark it STUCK, so that it cannot restore its priority before
 * we have lowered it. */
static void count_out(sb_carrier *carrier) {
    sb_pool *pool = carrier->scheduler->pool;
    atomic_fetch_add(&pool->blocked, 1);
    if (carrier->demotable)
        sb_priority_demote(carrier->demotable, carrier->nudges.has_timer);
    sb_nudges_note_stuck(carrier);
    SB_RACE_POINT("watchdog.suspected");
    sb_watch watched = SB_WATCHED;
    if (!atomic_compare_exchange_strong(&carrier->watch, &watched, SB_STUCK)) {
        if (carrier->demotable)
            sb_priority_restore(carrier->demotable);
        atomic_fetch_sub(&pool->blocked, 1);
        sb_pool_check_quiescence(pool);
        return;
    }
    SB_RACE_POINT("watchdog.counted_out");
    atomic_fetch_add_explicit(&carrier->scheduler->stuck_now, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&carrier->scheduler->stuck_carriers, 1, memory_order_relaxed);
    sb_pool_after_deactivation(pool, sb_control_add(pool, -1, 0));
    sb_scheduler_emit(carrier, SB_EVENT_STUCK, 0, 0);
}

static void renew_demotion(sb_carrier *carrier) {
    sb_priority_renew_demotion(carrier->demotable);
    if (atomic_load(&carrier->watch) != SB_STUCK) /* it may have just restored its priority */
        sb_priority_restore(carrier->demotable);
    sb_nudges_tick(carrier);
}

static void rescue_hand_off(sb_carrier *carrier, int64_t now) {
    if (!atomic_load_explicit(&carrier->hand_off, memory_order_relaxed))
        return;
    /* Acquire pairs with the release in sb_queue_ready. */
    sb_vthread *thread = atomic_exchange_explicit(&carrier->hand_off, NULL, memory_order_acquire);
    if (thread) {
        SB_RACE_POINT("watchdog.rescued");
        carrier->seen.no_hand_off_until = now + SB_HAND_OFF_PAUSE_NS;
        sb_queue_in_inbox(thread);
    }
}

/* Returns whether the next tick may find a thread in the slot. That is also so right after
 * hand-offs have been forbidden, as the carrier may have looked just before. */
static bool pace_hand_offs(sb_carrier *carrier, int64_t now, int64_t elapsed) {
    uint64_t wakes = sb_stat_read(&carrier->local_wakes);
    bool allowed = now >= carrier->seen.no_hand_off_until &&
                   wakes - carrier->seen.local_wakes > (uint64_t)elapsed / SB_HAND_OFF_PACE_NS;
    carrier->seen.local_wakes = wakes;
    bool was_allowed = atomic_load_explicit(&carrier->may_hand_off, memory_order_relaxed);
    if (was_allowed != allowed)
        atomic_store_explicit(&carrier->may_hand_off, allowed, memory_order_relaxed);
    return allowed || was_allowed ||
           atomic_load_explicit(&carrier->hand_off, memory_order_relaxed) != NULL;
}

/* Returns whether the carrier has done anything since the last tick. */
static bool inspect(sb_carrier *carrier, sb_watch watch, int64_t now) {
    sb_watchdog_sample *seen = &carrier->seen;
    uint64_t mounts = sb_stat_read(&carrier->mounts);
    uint64_t check_ins = sb_stat_read(&carrier->check_ins);
    bool has_moved = mounts != seen->mounts || check_ins != seen->check_ins;
    if (mounts != seen->mounts)
        seen->mounted_since = now;
    else
        rescue_hand_off(carrier, now);
    if (has_moved)
        seen->quiet_since = now;
    else if (watch == SB_WATCHED && sb_scheduler_is_guarded(carrier->scheduler) &&
             now - seen->quiet_since >= carrier->scheduler->options.stuck_after_ns)
        count_out(carrier);
    seen->mounts = mounts;
    seen->check_ins = check_ins;
    return has_moved;
}

/* Names one neglected queue, taking the carriers in rotation. Release pairs with the acquire in
 * serve_neglected. */
static void name_neglected_queue(sb_scheduler *scheduler, unsigned count, int64_t now) {
    sb_deque *found = NULL;
    for (unsigned left = count; left > 0 && !found; left--) {
        unsigned at = scheduler->watchdog.last_neglected =
            (scheduler->watchdog.last_neglected + 1) % count;
        sb_deque *queue = &scheduler->pool->workers[at]->deque;
        if (now - scheduler->carriers[at].seen.mounted_since >= scheduler->options.stuck_after_ns &&
            sb_deque_size(queue) > 0)
            found = queue;
    }
    if (atomic_load_explicit(&scheduler->neglected, memory_order_relaxed) != found)
        atomic_store_explicit(&scheduler->neglected, found, memory_order_release);
}

int64_t sb_watchdog_tick(sb_scheduler *scheduler, int64_t now) {
    sb_watchdog *watchdog = &scheduler->watchdog;
    sb_pool *pool = scheduler->pool;
    bool is_guarded = sb_scheduler_is_guarded(scheduler);
    pthread_mutex_lock(&watchdog->mutex);
    bool may_doze = now - watchdog->last_activity >= SB_QUIET_BEFORE_DOZING_NS;
    if (may_doze)
        atomic_store(&scheduler->dozing, true);
    SB_RACE_POINT("watchdog.tick");

    bool any_moved = false, any_watched = false, any_held = false, any_hand_off = false;
    /* Renewing demotions helps only while few carriers are stuck. If there are many, most are
     * asleep or each gets little of a CPU. */
    bool few_are_stuck = atomic_load_explicit(&scheduler->stuck_now, memory_order_relaxed) <=
                         (int)scheduler->options.parallelism;
    unsigned count = atomic_load(&pool->worker_count);
    for (sb_carrier *carrier = scheduler->carriers; carrier < scheduler->carriers + count;
         carrier++) {
        sb_watch watch = atomic_load(&carrier->watch);
        any_moved |= inspect(carrier, watch, now);
        any_watched |= watch == SB_WATCHED;
        any_held |= watch == SB_STUCK || watch == SB_BLOCKING;
        any_hand_off |= is_guarded && pace_hand_offs(carrier, now, now - watchdog->last_tick);
        if (watch == SB_STUCK && few_are_stuck && carrier->demotable)
            renew_demotion(carrier);
    }
    if (is_guarded)
        name_neglected_queue(scheduler, count, now);
    sb_stall_check(scheduler, any_moved, now - watchdog->last_tick);
    sb_control control = sb_control_load(pool);
    if (any_held && control.active == 0 && sb_pool_has_work(pool))
        sb_pool_signal(pool); /* a replacement failed to start: try again */
    bool any_active = any_moved || any_watched;
    if (any_active) {
        watchdog->last_activity = now;
        if (may_doze)
            atomic_store(&scheduler->dozing, false);
    }
    watchdog->last_tick = now;
    pthread_mutex_unlock(&watchdog->mutex);

    int64_t period = tick_period(scheduler);
    if (may_doze && !any_active)
        return any_held ? sb_after(SB_LONGEST_NAP_NS) : SB_FOREVER;
    return sb_after(any_hand_off && period > SB_HAND_OFF_TICK_NS ? SB_HAND_OFF_TICK_NS : period);
}
