/*
 * The permit, the interrupt flag and the ASLEEP mark share one word, so one atomic operation
 * settles each race between a sleeper and a waker:
 *
 *     sleeper                                 waker
 *     no permit? set ASLEEP, in one step      set PERMIT and clear ASLEEP, in one step
 *     sleep while ASLEEP is set               was ASLEEP set? wake the futex
 *
 * A virtual thread sets UNMOUNTED instead. Nobody else can touch that thread between the moment
 * when a waker clears UNMOUNTED and the moment when it resumes the thread. So the waker passes the
 * permit in a plain field, and the thread needs no atomic operation to consume it.
 */
#include "locks/check.h"
#include "locks/parker.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAP_NS = 1000000 };

typedef struct thread_parker {
    _Alignas(SB_CACHE_LINE) sb_parker parker;
    struct thread_parker *next_free;
} thread_parker;

static _Thread_local sb_parker *current __attribute__((tls_model("initial-exec")));
_Thread_local const void *sb_mounted_identity __attribute__((tls_model("initial-exec")));

void (*_Atomic sb_parker_sleep_hook)(sb_parker *, unsigned, int64_t) = sb_parker_sleep;

static pthread_mutex_t free_list_mutex = PTHREAD_MUTEX_INITIALIZER;
static thread_parker *free_list;
static pthread_key_t exit_key;
static bool exit_key_made;

/* A virtual thread changes carrier between two calls. The barrier keeps a compiler from taking
 * these functions for pure and reusing the old carrier's thread-local address. */
__attribute__((noinline)) sb_parker *sb_parker_current(void) {
    __asm__ volatile("" ::: "memory");
    return current;
}

__attribute__((noinline)) sb_parker *sb_parker_install(sb_parker *parker) {
    __asm__ volatile("" ::: "memory");
    sb_parker *previous = current;
    current = parker;
    sb_mounted_identity = parker && parker->ops ? parker : NULL;
    return previous;
}

__attribute__((noinline)) const void *sb_thread_identity(void) {
    __asm__ volatile("" ::: "memory");
    return sb_thread_identity_on_entry();
}

void sb_parker_reset(sb_parker *parker) {
    atomic_store_explicit(&parker->state, 0, memory_order_relaxed);
    parker->parks = 0;
    memset(parker->reading, 0, sizeof parker->reading);
    parker->spins = (sb_spin_history){0};
    parker->turn = (sb_mutex_turn){0};
}

/* Another thread may have held the mutex when the process forked. And if a virtual thread forked,
 * it goes on in the child as the OS thread that it is mounted on. */
static void start_afresh_in_child(void) {
    free_list_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (current && current->ops)
        current = NULL; /* its identity stays, and so it still owns its locks */
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static void recycle(void *value) {
    thread_parker *unused = value;
    if (current && current->ops) { /* its joiner and the carrier's queue would wait for ever */
        fputs("stealbench: a virtual thread has ended its carrier, as by pthread_exit\n", stderr);
        abort();
    }
    sb_parker_install(NULL);
    pthread_mutex_lock(&free_list_mutex);
    unused->next_free = free_list;
    /* Release keeps the list whole at every moment, for the child of a fork. */
    __atomic_store_n(&free_list, unused, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&free_list_mutex);
}

static thread_parker *take_parker(void) {
    pthread_mutex_lock(&free_list_mutex);
    if (!exit_key_made)
        exit_key_made = pthread_key_create(&exit_key, recycle) == 0;
    bool recyclable = exit_key_made;
    thread_parker *taken = free_list;
    if (taken)
        free_list = taken->next_free;
    pthread_mutex_unlock(&free_list_mutex);
    if (taken || !recyclable)
        return taken;
    taken = aligned_alloc(SB_CACHE_LINE, sizeof *taken);
    if (taken)
        *taken = (thread_parker){0};
    return taken;
}

__attribute__((noinline, cold)) static sb_parker *adopt_parker(void) {
    thread_parker *adopted = take_parker();
    if (!adopted)
        return NULL;
    if (pthread_setspecific(exit_key, adopted) != 0) {
        recycle(adopted);
        return NULL;
    }
    sb_parker_reset(&adopted->parker);
    current = &adopted->parker;
    return &adopted->parker;
}

sb_parker *sb_parker_self(void) {
    sb_parker *self = sb_parker_current();
    return self ? self : adopt_parker();
}

static bool has_passed(int64_t deadline) {
    return deadline != SB_FOREVER && sb_now() >= deadline;
}

static int nap(int64_t deadline) {
    atomic_uint never_woken = 0;
    int64_t end = sb_after(NAP_NS);
    sb_futex_wait(&never_woken, 0, end < deadline ? end : deadline);
    return has_passed(deadline) ? -ETIMEDOUT : 0;
}

void sb_parker_sleep(sb_parker *self, unsigned state, int64_t deadline) {
    if (!atomic_compare_exchange_strong_explicit(&self->state, &state, state | SB_PARKER_ASLEEP,
                                                 memory_order_relaxed, memory_order_relaxed))
        return;
    SB_RACE_POINT("park.before_sleep");
    sb_futex_wait(&self->state, state | SB_PARKER_ASLEEP, deadline);
    if (atomic_load_explicit(&self->state, memory_order_relaxed) & SB_PARKER_ASLEEP)
        atomic_fetch_and_explicit(&self->state, ~SB_PARKER_ASLEEP, memory_order_relaxed);
}

bool sb_parker_mark_unmounted(sb_parker *parker, unsigned state) {
    SB_CHECK(parker->ops && !(state & SB_PARKER_PERMIT),
             "only a virtual thread without a permit is unmounted");
    /* Release pairs with the acquire in replace_state: the waker gets the saved context. */
    return atomic_compare_exchange_strong_explicit(&parker->state, &state,
                                                   state | SB_PARKER_UNMOUNTED,
                                                   memory_order_release, memory_order_relaxed);
}

static inline int await_flag(sb_parker *self, int64_t deadline, unsigned interrupt_mask) {
    for (;;) {
        unsigned state = atomic_load_explicit(&self->state, memory_order_acquire);
        SB_CHECK(!(state & (SB_PARKER_ASLEEP | SB_PARKER_UNMOUNTED)),
                 "a running thread is not marked as sleeping");
        /* Acquire, above and below, pairs with the release in replace_state. */
        if (state & interrupt_mask)
            return -EINTR;
        if (state & SB_PARKER_PERMIT) {
            atomic_fetch_and_explicit(&self->state, ~SB_PARKER_PERMIT, memory_order_acquire);
            return 0;
        }
        if (has_passed(deadline))
            return -ETIMEDOUT;
        self->parks++;
        if (!self->ops) {
            atomic_load_explicit(&sb_parker_sleep_hook, memory_order_relaxed)(self, state,
                                                                              deadline);
            continue;
        }
        self->was_handed_permit = false;
        self->ops->park(self, state, deadline);
        if (self->was_handed_permit)
            return 0;
    }
}

int sb_park_for(const sb_wait_reason *reason, bool interruptible, int64_t deadline) {
    sb_parker *self = sb_parker_current();
    if (!self) /* no waker would know of a parker that we made now */
        return nap(deadline);
    self->reason = reason;
    int result = await_flag(self, deadline, interruptible ? SB_PARKER_INTERRUPTED : 0);
    sb_note_acquire(self);
    return result;
}

int sb_park(int64_t deadline) {
    return sb_park_for(NULL, true, deadline);
}

int sb_park_uninterruptibly(int64_t deadline) {
    return sb_park_for(NULL, false, deadline);
}

static bool replace_state(sb_parker *parker, unsigned *seen, unsigned next) {
    return atomic_compare_exchange_weak_explicit(&parker->state, seen, next, memory_order_acq_rel,
                                                 memory_order_relaxed);
}

static inline void raise_flag(sb_parker *parker, unsigned flag) {
    if (!parker)
        return;
    sb_note_release(parker);
    unsigned state = atomic_load_explicit(&parker->state, memory_order_relaxed), next;
    /* The word is written even if the flag is already set, so that the thread that clears the flag
     * also acquires this caller's writes. */
    do
        next = state & SB_PARKER_UNMOUNTED
                   ? (state | flag) & ~(SB_PARKER_UNMOUNTED | SB_PARKER_PERMIT)
                   : (state | flag) & ~SB_PARKER_ASLEEP;
    while (!replace_state(parker, &state, next));
    if (state & SB_PARKER_UNMOUNTED) {
        parker->was_handed_permit = flag == SB_PARKER_PERMIT;
        parker->ops->resume(parker);
    } else if (state & SB_PARKER_ASLEEP) {
        sb_futex_wake(&parker->state, 1);
    }
}

void sb_parker_nudge(sb_parker *parker) {
    unsigned state = atomic_load_explicit(&parker->state, memory_order_relaxed);
    while (!replace_state(parker, &state, (state + SB_PARKER_NUDGE) & ~SB_PARKER_UNMOUNTED)) {
    }
    if (state & SB_PARKER_UNMOUNTED)
        parker->ops->resume(parker);
}

void sb_unpark(sb_parker *parker) {
    raise_flag(parker, SB_PARKER_PERMIT);
}

void sb_interrupt(sb_parker *parker) {
    raise_flag(parker, SB_PARKER_INTERRUPTED);
}

bool sb_interrupted(void) {
    sb_parker *self = sb_parker_current();
    if (!sb_parker_is_interrupted(self))
        return false;
    /* Acquire pairs with the release in replace_state. */
    atomic_fetch_and_explicit(&self->state, ~SB_PARKER_INTERRUPTED, memory_order_acquire);
    sb_note_acquire(self);
    return true;
}

uint64_t sb_parker_parks(void) {
    sb_parker *self = sb_parker_current();
    return self ? self->parks : 0;
}

void sb_parker_yield(void) {
    sb_parker *self = sb_parker_current();
    if (self && self->ops)
        self->ops->yield();
    else
        sched_yield();
}

void sb_parker_may_yield(bool has_timed_out) {
    sb_parker *self = sb_parker_current();
    if (self && self->ops && self->ops->may_yield)
        self->ops->may_yield(has_timed_out);
}
