/*
 * A condition is a list of waiters, which live on their own stacks. Only the lock's owner changes
 * the list. It takes the queue lock only to keep the monitoring calls out.
 *
 * A signal can race with a timeout or an interrupt. One compare-and-swap on the waiter's `fate`
 * decides between them:
 *
 *   SIGNALLED   The signaller unlinks the waiter and moves it to the lock's queue, still asleep. It
 *               is woken by the release that lets it in. This is known as wait morphing.
 *   READIED     The signaller unlinks the waiter and has it woken, and it comes to the lock as any
 *               other thread does. In a mutex's queue it would wait behind threads that have no
 *               CPU. Only for a mutex, and not for a broadcast, which would wake a crowd.
 *   CANCELLED   The waiter gave up first, so the signal goes to the next one. That signaller
 *               unlinks it, or it unlinks itself once it has the lock again.
 *
 * A waiter cannot return without the lock, so it outlives whatever a signaller does to it. Once it
 * is unlinked it never touches the condition again.
 */
#include <stealbench/condition.h>

#include "locks/check.h"
#include "locks/condition_locks.h"
#include "locks/parker.h"
#include "locks/race_point.h"
#include "locks/spinner.h"
#include "locks/waiter_list.h"
#include "locks/word_lock.h"

#include <errno.h>

enum { LATECOMER_SPIN_NS = 2000, MOST_FAILURES = 6 };
enum { WAITING, SIGNALLED, READIED, CANCELLED };

/* The atomics are relaxed: the lock and its queue pass on all data. */
typedef struct sb_condition_waiter {
    struct sb_condition_waiter *previous, *next;
    sb_parker *parker;
    sb_wait_reason reason;
    atomic_uint fate, parks;
    bool linked;
    sb_lock_place place;
} waiter;

static bool is_waiting(const waiter *each) {
    return atomic_load_explicit(&each->fate, memory_order_relaxed) == WAITING;
}

static bool settle(waiter *each, unsigned fate) {
    unsigned expected = WAITING;
    return atomic_compare_exchange_strong_explicit(&each->fate, &expected, fate,
                                                   memory_order_relaxed, memory_order_relaxed);
}

static void append(sb_condition *condition, waiter *self) {
    sb_word_lock(&condition->queue_lock);
    self->linked = true;
    SB_WAITERS_APPEND(condition, self);
    condition->waits++;
    sb_word_unlock(&condition->queue_lock);
}

static void detach(sb_condition *condition, waiter *each, bool cancelled) {
    sb_word_lock(&condition->queue_lock);
    each->linked = false;
    SB_WAITERS_REMOVE(condition, each);
    condition->parks += atomic_load_explicit(&each->parks, memory_order_relaxed);
    condition->cancellations += cancelled;
    sb_word_unlock(&condition->queue_lock);
}

static int park(waiter *self, bool interruptible, int64_t deadline) {
    atomic_fetch_add_explicit(&self->parks, 1, memory_order_relaxed);
    SB_RACE_POINT("condition.before_park");
    return sb_park_for(&self->reason, interruptible, deadline);
}

static int await_signal(waiter *self, sb_spinner spinner, bool interruptible, int64_t deadline) {
    int error = 0;
    while (!error && is_waiting(self)) {
        if (interruptible && sb_parker_is_interrupted(self->parker))
            error = -EINTR;
        else if (!sb_spinner_step(&spinner))
            error = park(self, interruptible, deadline);
    }
    if (!error)
        return 0;
    SB_RACE_POINT("condition.before_cancel");
    return settle(self, CANCELLED) ? error : 0;
}

/* A spin pays only if the signaller is running and nearly ready, which the waiter cannot see. So
 * after each spin in vain, a thread skips twice as many as after the last. */
static bool skips_next_spin(sb_spin_history *history) {
    if (history->to_skip == 0)
        return false;
    history->to_skip--;
    return true;
}

static void note_spin(sb_spin_history *history, bool succeeded) {
    history->failures = succeeded ? 0 : history->failures + (history->failures < MOST_FAILURES);
    history->to_skip = (uint8_t)((1U << history->failures) - 1);
}

static int wait_on(sb_condition *condition, bool interruptible, int64_t deadline) {
    const sb_condition_ops *ops = condition->ops;
    void *lock = condition->lock;
    uint32_t holds = ops->holds(lock);
    if (holds == 0)
        return -EPERM;
    waiter self = {.parker = sb_parker_self(),
                   .reason = {.what = "a condition", .object = condition}};
    if (interruptible && sb_parker_is_interrupted(self.parker))
        return -EINTR;
    bool is_adaptive = condition->wait == SB_WAIT_ADAPTIVE && self.parker && !self.parker->ops;
    bool skips_spin = is_adaptive && skips_next_spin(&self.parker->spins);
    sb_spinner spinner = sb_spinner_start(skips_spin ? SB_WAIT_PARK : condition->wait, deadline);
    /* The next signal is for an earlier waiter, who may need this CPU to act on it. */
    if (is_adaptive && !skips_spin && condition->first)
        spinner =
            sb_spinner_start(SB_WAIT_PAUSE, sb_earlier(deadline, sb_after(LATECOMER_SPIN_NS)));
    append(condition, &self);
    ops->release(lock, &self.place, self.parker);
    int error = await_signal(&self, spinner, interruptible, deadline);
    if (is_adaptive && !skips_spin)
        note_spin(&self.parker->spins,
                  atomic_load_explicit(&self.parks, memory_order_relaxed) == 0);
    SB_RACE_POINT("condition.before_reacquire");
    bool is_queued = atomic_load_explicit(&self.fate, memory_order_relaxed) == SIGNALLED;
    ops->reacquire(lock, is_queued ? &self.place : NULL, holds);
    SB_CHECK(error || !self.linked, "a signal unlinks its waiter");
    if (self.linked)
        detach(condition, &self, true);
    return error;
}

static int move_waiters(sb_condition *condition, bool all) {
    if (!condition->ops->holds(condition->lock))
        return -EPERM;
    for (waiter *first; (first = condition->first);) {
        bool readies = !all && condition->ops->ready;
        bool signalled = settle(first, readies ? READIED : SIGNALLED);
        detach(condition, first, !signalled);
        if (!signalled) {
            SB_RACE_POINT("condition.signal_passed_on");
            continue;
        }
        SB_RACE_POINT("condition.before_move");
        if (readies)
            condition->ops->ready(condition->lock, first->parker);
        else
            condition->ops->enqueue(condition->lock, &first->place);
        if (!all)
            break;
    }
    return 0;
}

static int init(sb_condition *condition, void *lock, const sb_condition_ops *ops, uint8_t wait) {
    *condition = (sb_condition){.lock = lock, .ops = ops, .wait = wait};
    return 0;
}

int sb_condition_init_mutex(sb_condition *condition, sb_mutex *mutex) {
    return mutex ? init(condition, mutex, &sb_condition_mutex_ops, mutex->wait) : -EINVAL;
}

int sb_condition_init_lock(sb_condition *condition, sb_lock *lock) {
    return lock ? init(condition, lock, &sb_condition_lock_ops, lock->sync.wait) : -EINVAL;
}

int sb_condition_init_rwlock(sb_condition *condition, sb_rwlock *lock) {
    return lock ? init(condition, lock, &sb_condition_rwlock_ops, lock->sync.wait) : -EINVAL;
}

int sb_condition_destroy(sb_condition *condition) {
    sb_word_lock(&condition->queue_lock);
    bool is_busy = condition->first != NULL;
    sb_word_unlock(&condition->queue_lock);
    return is_busy ? -EBUSY : 0;
}

int sb_condition_wait(sb_condition *condition) {
    return wait_on(condition, false, SB_FOREVER);
}

int sb_condition_wait_interruptibly(sb_condition *condition) {
    return wait_on(condition, true, SB_FOREVER);
}

int sb_condition_wait_until(sb_condition *condition, int64_t deadline) {
    return wait_on(condition, true, deadline);
}

int sb_condition_signal(sb_condition *condition) {
    return move_waiters(condition, false);
}

int sb_condition_broadcast(sb_condition *condition) {
    return move_waiters(condition, true);
}

sb_sync_stats sb_condition_statistics(sb_condition *condition) {
    sb_word_lock(&condition->queue_lock);
    sb_sync_stats stats = {.waits = condition->waits,
                           .parks = condition->parks,
                           .cancellations = condition->cancellations};
    for (const waiter *each = condition->first; each; each = each->next)
        stats.waiting[SB_SYNC_EXCLUSIVE] += is_waiting(each);
    sb_word_unlock(&condition->queue_lock);
    return stats;
}

size_t sb_condition_waiters(sb_condition *condition, sb_parker **parkers, size_t capacity) {
    size_t length = 0;
    sb_word_lock(&condition->queue_lock);
    for (const waiter *each = condition->first; each; each = each->next)
        if (is_waiting(each) && length++ < capacity)
            parkers[length - 1] = each->parker;
    sb_word_unlock(&condition->queue_lock);
    return length;
}
