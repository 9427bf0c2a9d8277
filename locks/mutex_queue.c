#include "locks/mutex_queue.h"

#include "locks/check.h"
#include "locks/parker.h"
#include "locks/race_point.h"
#include "locks/spinner.h"
#include "locks/waiter_list.h"
#include "locks/word_lock.h"

#include <errno.h>
#include <sched.h>

enum {
    SEARCH_DEPTH = 32,    /* how far down the queue a waiter is picked for its CPU */
    MAX_TIMES_PASSED = 3, /* how often such a pick may pass over the oldest sleeper */
    MAX_FUTILE_WAKES = 2,
    CHECK_PERIOD_NS = 1000000,
    /* A regular that does not return can leave the mutex idle for two periods. After that happens,
     * no waiter is made responsible for this long, so every release wakes one. */
    WARY_NS = 20 * CHECK_PERIOD_NS
};

/* One change of the queue, and the threads to unpark once the queue lock is dropped. */
typedef struct {
    sb_mutex *mutex;
    sb_parker *to_unpark[3];
    unsigned wakes;
    bool owes_wake, paid_wake;
} edit;

static edit begin(sb_mutex *mutex) {
    sb_word_lock(&mutex->queue_lock);
    return (edit){.mutex = mutex};
}

static bool is_woken(const sb_mutex_waiter *waiter) {
    return atomic_load_explicit(&waiter->woken, memory_order_relaxed);
}

static void set_woken(sb_mutex *mutex, sb_mutex_waiter *waiter, bool woken) {
    mutex->woken += (uint32_t)woken - is_woken(waiter);
    atomic_store_explicit(&waiter->woken, woken, memory_order_relaxed);
}

static void wake(edit *change, sb_mutex_waiter *waiter) {
    SB_CHECK(waiter && waiter->queued && !is_woken(waiter), "a wake-up goes to a queued sleeper");
    set_woken(change->mutex, waiter, true);
    if (change->mutex->responsible == waiter)
        change->mutex->responsible = NULL;
    change->to_unpark[change->wakes++] = waiter->parker;
}

static sb_mutex_waiter *oldest_sleeper(const sb_mutex *mutex) {
    sb_mutex_waiter *waiter = mutex->first;
    while (waiter && is_woken(waiter))
        waiter = waiter->next;
    return waiter;
}

static uint64_t publish_flags(edit *change) {
    sb_mutex *mutex = change->mutex;
    SB_CHECK((mutex->first != NULL) == (mutex->waiting > 0),
             "the count of waiters matches the queue");
    SB_CHECK(mutex->woken <= mutex->waiting && mutex->starving <= mutex->waiting,
             "woken and starving waiters are in the queue");
    SB_CHECK(!mutex->responsible || (mutex->responsible->queued && !is_woken(mutex->responsible)),
             "the responsible waiter is a queued sleeper");
    uint64_t flags = (mutex->first ? SB_MUTEX_QUEUED : 0) | (mutex->woken ? SB_MUTEX_WOKEN : 0) |
                     (mutex->responsible ? SB_MUTEX_RESPONSIBLE : 0) |
                     (mutex->starving ? SB_MUTEX_STARVING : 0) |
                     (change->owes_wake ? SB_MUTEX_WAKE_OWED : 0);
    bool still_owed = !change->paid_wake && mutex->woken < mutex->waiting;
    uint64_t kept =
        ~(uint64_t)SB_MUTEX_FLAGS | SB_MUTEX_LOCKED | (still_owed ? SB_MUTEX_WAKE_OWED : 0);
    SB_RACE_POINT("mutex.before_flags");
    /* Relaxed: all that matters is its place among the other changes of the word. */
    for (uint64_t word = sb_mutex_load(mutex);;) {
        uint64_t next = (word & kept) | flags;
        if (next == word || __atomic_compare_exchange_n(&mutex->word, &word, next, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            return next;
        }
    }
}

static void commit(edit *change) {
    uint64_t word = publish_flags(change);
    /* The mutex is free, so no release will come to wake a waiter. */
    if (!(word & SB_MUTEX_LOCKED) && sb_mutex_needs_wake(word, true)) {
        SB_RACE_POINT("mutex.found_free");
        wake(change, oldest_sleeper(change->mutex));
        change->owes_wake = false;
        change->paid_wake = true;
        publish_flags(change);
    }
    sb_word_unlock(&change->mutex->queue_lock);
    for (unsigned i = 0; i < change->wakes; i++)
        sb_unpark(change->to_unpark[i]);
}

static void enqueue(sb_mutex *mutex, sb_mutex_waiter *self) {
    SB_CHECK(!self->queued, "a waiter joins the queue once");
    self->queued = true;
    SB_WAITERS_APPEND(mutex, self);
    mutex->waiting++;
    mutex->waits++;
}

/* The first waiter that last ran on that CPU, woken or not; or the first sleeper that did not. */
static sb_mutex_waiter *find_by_cpu(const sb_mutex *mutex, int cpu, bool same) {
    sb_mutex_waiter *waiter = mutex->first;
    for (int depth = 0; waiter && depth < SEARCH_DEPTH; depth++, waiter = waiter->next)
        if (same ? waiter->cpu == cpu : waiter->cpu != cpu && !is_woken(waiter))
            return waiter;
    return NULL;
}

sb_parker *sb_mutex_choose_waiter(sb_mutex *mutex) {
    int cpu = sched_getcpu();
    edit change = begin(mutex);
    sb_mutex_waiter *chosen = oldest_sleeper(mutex), *elsewhere = find_by_cpu(mutex, cpu, false);
    if (elsewhere && !chosen->starving && chosen->times_passed++ < MAX_TIMES_PASSED)
        chosen = elsewhere;
    if (chosen)
        wake(&change, chosen);
    change.paid_wake = true;
    publish_flags(&change);
    sb_word_unlock(&mutex->queue_lock);
    return change.to_unpark[0];
}

void sb_mutex_fall_asleep(sb_mutex *mutex, sb_mutex_waiter *self, bool owner_is_slow) {
    int cpu = sched_getcpu();
    edit change = begin(mutex);
    self->cpu = cpu;
    if (!self->queued) {
        enqueue(mutex, self);
    } else if (++self->futile_wakes == MAX_FUTILE_WAKES) {
        SB_RACE_POINT("mutex.starving");
        self->starving = true;
        mutex->starving++;
    }
    set_woken(mutex, self, false);
    change.owes_wake = owner_is_slow;
    commit(&change);
}

/* Waking a thread on the CPU that we are about to leave costs a tenth of waking an idle CPU. */
bool sb_mutex_step_aside(sb_mutex *mutex, sb_mutex_waiter *self, bool is_saturated) {
    int cpu = sched_getcpu();
    int64_t now = sb_now();
    edit change = begin(mutex);
    sb_mutex_waiter *oldest = oldest_sleeper(mutex), *neighbour = find_by_cpu(mutex, cpu, true);
    if (neighbour && !is_woken(neighbour))
        wake(&change, neighbour);
    /* If the oldest sleeper keeps being passed over, no thread on its CPU is taking turns. */
    if (oldest && oldest != neighbour && (!neighbour || oldest->times_passed++ >= MAX_TIMES_PASSED))
        wake(&change, oldest);
    if (neighbour || (is_saturated && mutex->first)) {
        SB_RACE_POINT("mutex.stepped_aside");
        self->cpu = cpu;
        enqueue(mutex, self);
        if (!mutex->responsible && now >= mutex->wary_until) {
            mutex->responsible = self;
            self->is_responsible = true;
        }
    }
    commit(&change);
    return self->queued;
}

/* The responsible waiter's check. If a whole period had too few acquires for a regular to notice
 * the end of its turn, this gives up the role, and wakes a waiter if the mutex is free. */
static void check_progress(sb_mutex *mutex, sb_mutex_waiter *self, uint32_t *ticket) {
    SB_RACE_POINT("mutex.before_check");
    uint64_t word = sb_mutex_load(mutex);
    if (sb_mutex_ticket(word) - *ticket >= SB_MUTEX_ACQUIRES_PER_CLOCK_READ) {
        *ticket = sb_mutex_ticket(word);
        return;
    }
    self->is_responsible = false;
    int64_t now = sb_now();
    edit change = begin(mutex);
    if (mutex->responsible == self) {
        mutex->responsible = NULL;
        if (!(word & (SB_MUTEX_LOCKED | SB_MUTEX_WOKEN))) {
            SB_RACE_POINT("mutex.abandoned");
            mutex->wary_until = now + WARY_NS;
        }
    }
    commit(&change);
}

static int wait_for_wake(const sb_mutex *mutex, sb_mutex_waiter *self, bool interruptible,
                         int64_t deadline) {
    /* An adaptive waiter already spun before it joined the queue. */
    sb_spinner spinner = sb_spinner_start(
        sb_wait_policy_parks(mutex->wait) ? SB_WAIT_PARK : (sb_wait_policy)mutex->wait, deadline);
    int error = 0;
    while (!error && !is_woken(self)) {
        SB_RACE_POINT("mutex.before_park");
        if (interruptible && sb_parker_is_interrupted(self->parker))
            error = -EINTR;
        else if (!sb_spinner_step(&spinner))
            error = sb_park_for(
                &(sb_wait_reason){.what = "a mutex", .object = mutex, .holder = &mutex->owner},
                interruptible, deadline);
    }
    return error;
}

int sb_mutex_sleep(sb_mutex *mutex, sb_mutex_waiter *self, bool interruptible, int64_t deadline) {
    for (uint32_t ticket = sb_mutex_ticket(sb_mutex_load(mutex));;) {
        int64_t next_check = self->is_responsible ? sb_after(CHECK_PERIOD_NS) : SB_FOREVER;
        bool checks = next_check < deadline;
        int error = wait_for_wake(mutex, self, interruptible, checks ? next_check : deadline);
        if (error != -ETIMEDOUT || !checks) {
            self->is_responsible = false;
            return error;
        }
        check_progress(mutex, self, &ticket);
    }
}

void sb_mutex_leave_queue(sb_mutex *mutex, sb_mutex_waiter *self, bool acquired, uint64_t parks) {
    SB_RACE_POINT("mutex.before_leaving");
    edit change = begin(mutex);
    SB_WAITERS_REMOVE(mutex, self);
    set_woken(mutex, self, false);
    if (mutex->responsible == self)
        mutex->responsible = NULL;
    mutex->waiting--;
    mutex->starving -= self->starving;
    mutex->parks += parks;
    mutex->cancellations += !acquired;
    commit(&change);
}

sb_sync_stats sb_mutex_statistics(sb_mutex *mutex) {
    sb_word_lock(&mutex->queue_lock);
    sb_sync_stats stats = {.waits = mutex->waits,
                           .parks = mutex->parks,
                           .cancellations = mutex->cancellations,
                           .waiting[SB_SYNC_EXCLUSIVE] = mutex->waiting};
    sb_word_unlock(&mutex->queue_lock);
    return stats;
}

size_t sb_mutex_waiters(sb_mutex *mutex, sb_parker **parkers, size_t capacity) {
    sb_word_lock(&mutex->queue_lock);
    size_t stored = 0, length = mutex->waiting;
    for (const sb_mutex_waiter *each = mutex->first; each && stored < capacity; each = each->next)
        parkers[stored++] = each->parker;
    sb_word_unlock(&mutex->queue_lock);
    return length;
}
