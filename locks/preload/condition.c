/*
 * Our wait policies behind a pthread condition. sb_condition cannot serve, because POSIX lets a
 * thread signal without the mutex, and be cancelled while it waits.
 *
 * Waiters queue in a wiped table, by the condition's address, and nothing is written to the
 * condition itself. So it may be freed right after a broadcast, and has no waiters after a fork.
 * A waiter sleeps on a futex of its own and not in its parker: a cancellation may unwind it at any
 * instruction of the sleep, and the deadline may be on the real-time clock.
 *
 * A process-shared condition stays with glibc. If its mutex is ours, glibc gets a proxy mutex
 * instead. A waiter holds the proxy from before it releases its own mutex until glibc has queued
 * it, and a signaller passes through the proxy, so no signal is lost in between.
 */
#include "locks/preload/preload.h"
#include "locks/waiter_list.h"
#include "locks/word_lock.h"

#include <stealbench/unstable.h>

enum { BUCKET_BITS = 10 };
enum { SPINNING, ASLEEP, SIGNALLED };

typedef struct waiter {
    struct waiter *previous, *next;
    const pthread_cond_t *condition;
    pthread_mutex_t *mutex;
    atomic_uint state; /* becomes SIGNALLED under the queue's lock, as the waiter is taken off */
} waiter;

typedef struct {
    _Alignas(SB_CACHE_LINE) uint32_t lock;
    atomic_uint waiting;
    waiter *first, *last;
} bucket;

static struct {
    bucket buckets[1 << BUCKET_BITS];
    pthread_mutex_t proxy;
} * table;

void sb_conditions_start(void) {
    table = sb_preload_map(sizeof *table);
}

static bucket *bucket_of(const pthread_cond_t *condition) {
    return &table->buckets[sb_hash_address(condition, BUCKET_BITS)];
}

static void dequeue(bucket *queue, waiter *leaving) {
    SB_WAITERS_REMOVE(queue, leaving);
    atomic_fetch_sub_explicit(&queue->waiting, 1, memory_order_relaxed);
}

/* Wakes the longest waiter, or all. The futexes are woken after the lock is dropped, as far as
 * `sleepers` has room, so that a thread that we wake does not find the lock held. */
static void wake(const pthread_cond_t *condition, bool all) {
    bucket *queue = bucket_of(condition);
    /* Relaxed: the program's mutex orders this after every wait that must not miss the signal. */
    if (atomic_load_explicit(&queue->waiting, memory_order_relaxed) == 0)
        return;
    atomic_uint *sleepers[32];
    size_t count = 0;
    sb_word_lock(&queue->lock);
    for (waiter *each = queue->first, *next; each; each = next) {
        next = each->next;
        if (each->condition != condition)
            continue;
        dequeue(queue, each);
        /* The waiter may return from now on. Release pairs with the acquire in is_signalled. */
        atomic_uint *state = &each->state;
        if (atomic_exchange_explicit(state, SIGNALLED, memory_order_release) == ASLEEP) {
            if (count < sizeof sleepers / sizeof *sleepers)
                sleepers[count++] = state;
            else
                sb_futex_wake(state, 1);
        }
        if (!all)
            break;
    }
    sb_word_unlock(&queue->lock);
    for (size_t i = 0; i < count; i++)
        sb_futex_wake(sleepers[i], 1);
}

static bool is_signalled(waiter *self) {
    return atomic_load_explicit(&self->state, memory_order_acquire) == SIGNALLED;
}

/* Leaves the queue. Returns false if a signal came first. */
static bool withdraw(waiter *self) {
    bucket *queue = bucket_of(self->condition);
    sb_word_lock(&queue->lock);
    bool is_queued = !is_signalled(self);
    if (is_queued)
        dequeue(queue, self);
    sb_word_unlock(&queue->lock);
    return is_queued;
}

/* A thread that leaves without returning from its wait must not consume a signal. */
static void abandon(waiter *self) {
    if (!withdraw(self))
        wake(self->condition, false);
}

static void on_cancel(void *argument) {
    waiter *self = argument;
    abandon(self);
    sb_replaced_resume(self->mutex);
}

/* Returns false once the deadline has passed. */
static bool sleep_cancellably(waiter *self, clockid_t clock, const struct timespec *until) {
    if (until && until->tv_sec < 0)
        return false;
    int operation =
        FUTEX_WAIT_BITSET_PRIVATE | (clock == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0);
    int saved = errno, type;
    /* NOLINTNEXTLINE(cert-pos47-c): only the system call runs so, which is how glibc does it. */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    long result =
        syscall(SYS_futex, &self->state, operation, ASLEEP, until, NULL, FUTEX_BITSET_MATCH_ANY);
    pthread_setcanceltype(type, NULL);
    bool timed_out = result != 0 && errno == ETIMEDOUT;
    errno = saved;
    return !timed_out;
}

__attribute__((noinline)) static void await_signal(waiter *self, clockid_t clock,
                                                   const struct timespec *until) {
    sb_spinner spinner =
        sb_spinner_start(sb_preload_wait, until ? sb_preload_deadline(clock, until) : SB_FOREVER);
    do
        pthread_testcancel();
    while (!is_signalled(self) && sb_spinner_step(&spinner));
    unsigned state = SPINNING;
    atomic_compare_exchange_strong_explicit(&self->state, &state, ASLEEP, memory_order_relaxed,
                                            memory_order_relaxed);
    while (!is_signalled(self) && sleep_cancellably(self, clock, until)) {
    }
}

__attribute__((noinline)) static void await_or_cancel(waiter *self, clockid_t clock,
                                                      const struct timespec *until) {
    pthread_cleanup_push(on_cancel, self);
    await_signal(self, clock, until);
    pthread_cleanup_pop(0);
}

static void leave_proxy(void *argument) {
    waiter *self = argument;
    sb_glibc.unlock(&table->proxy);
    sb_replaced_resume(self->mutex);
}

static int wait_through_proxy(pthread_cond_t *condition, waiter *self, clockid_t clock,
                              const struct timespec *until) {
    sb_glibc.lock(&table->proxy);
    volatile int error = sb_replaced_suspend(self->mutex);
    if (error) {
        sb_glibc.unlock(&table->proxy);
        return error;
    }
    pthread_cleanup_push(leave_proxy, self);
    error = sb_glibc.wait(condition, &table->proxy, clock, until);
    pthread_cleanup_pop(1);
    return error;
}

int sb_replaced_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                     const struct timespec *until) {
    if (until && (!sb_is_valid_clock(clock) || !sb_is_valid_time(until)))
        return EINVAL;
    waiter self = {.condition = condition, .mutex = mutex};
    if (sb_condition_has(condition, sb_shared_flag))
        return sb_is_foreign(mutex) ? sb_glibc.wait(condition, mutex, clock, until)
                                    : wait_through_proxy(condition, &self, clock, until);
    bucket *queue = bucket_of(condition);
    sb_word_lock(&queue->lock);
    SB_WAITERS_APPEND(queue, &self);
    atomic_fetch_add_explicit(&queue->waiting, 1, memory_order_relaxed);
    sb_word_unlock(&queue->lock);
    int error = sb_replaced_suspend(mutex);
    if (error) {
        abandon(&self);
        return error;
    }
    await_or_cancel(&self, clock, until);
    bool timed_out = !is_signalled(&self) && withdraw(&self);
    error = sb_replaced_resume(mutex);
    return !error && timed_out ? ETIMEDOUT : error;
}

static int notify(pthread_cond_t *condition, bool all) {
    if (!sb_condition_has(condition, sb_shared_flag)) {
        wake(condition, all);
        return 0;
    }
    sb_glibc.lock(&table->proxy);
    sb_glibc.unlock(&table->proxy);
    return all ? sb_glibc.broadcast(condition) : sb_glibc.signal(condition);
}

int sb_replaced_signal(pthread_cond_t *condition) {
    return notify(condition, false);
}

int sb_replaced_broadcast(pthread_cond_t *condition) {
    return notify(condition, true);
}
