/*
 * Switching from one virtual thread to the next. internal.h defines the terms.
 *
 * Each carrier owns one spare stack. A thread that ends swaps its stack for the spare, so that its
 * block can be freed while it is still running. The spare is then hot, which means that its pages
 * are in the cache. A thread that starts swaps its own stack for a hot spare. So threads that never
 * wait all run on one stack, and threads that have yet to start have touched none.
 */
#include "pool/vthread/internal.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

/* Null in a program without a C++ runtime. */
__attribute__((weak)) sb_exceptions *__cxa_get_globals(void);

__attribute__((noinline)) int *sb_errno_location(void) {
    __asm__ volatile("" ::: "memory");
    return &errno;
}

void sb_carrier_adopt_thread(sb_carrier *carrier) {
    static sb_exceptions none;
    carrier->errno_location = sb_errno_location();
    carrier->exceptions = __cxa_get_globals ? __cxa_get_globals() : &none;
    carrier->has_sanitizer = sb_has_sanitizer();
    carrier->is_observed = carrier->has_sanitizer || carrier->scheduler->options.trace_mounts;
    if (carrier->has_sanitizer)
        sb_fiber_adopt(&carrier->home_fiber);
}

static void swap_with_spare(sb_carrier *carrier, sb_vthread *thread) {
    sb_stack own = thread->stack;
    thread->stack = carrier->spare;
    carrier->spare = own;
}

static void trace(const sb_carrier *carrier, sb_event_kind kind) {
    if (SB_UNLIKELY(carrier->scheduler->options.trace_mounts))
        sb_scheduler_emit(carrier, kind, carrier->mounted->id, 0);
}

SB_ALWAYS_INLINE void settle_departure(sb_carrier *carrier, sb_vthread *left) {
    SB_CHECK(left != carrier->mounted, "a thread is made ready only after it has left its stack");
    SB_RACE_POINT("carrier.left");
    sb_departure departure = carrier->departure;
    if (departure == SB_LEFT_TO_PARK &&
        sb_parker_mark_unmounted(&left->parker, carrier->left_state))
        return;
    if (departure == SB_LEFT_FOR_INBOX)
        sb_queue_in_inbox(left);
    else
        sb_queue_locally(carrier, left);
}

SB_ALWAYS_INLINE void arrive(sb_carrier *carrier, sb_context *self, void *fake_stack,
                             bool is_observed) {
    if (is_observed && carrier->has_sanitizer) {
        sb_fiber_arrive(fake_stack);
        sb_fiber_destroy(&carrier->ended_fiber);
    }
    self->stack_pointer = SB_CONTEXT_RUNNING;
    sb_parker_install(carrier->mounted ? &carrier->mounted->parker : carrier->own_parker);
    if (carrier->left)
        settle_departure(carrier, carrier->left);
}

static void sb_vthread_main(sb_carrier *carrier);

SB_ALWAYS_INLINE sb_fiber *fiber_of(sb_carrier *carrier, const sb_vthread *thread) {
    return thread ? sb_fiber_at(sb_stack_top(thread->stack)) : &carrier->home_fiber;
}

/* Switches to `next`, or home if that is NULL. Returns once `from` is resumed, with the carrier
 * that resumed it. `is_observed` is the carrier's, and a constant where speed matters. */
SB_ALWAYS_INLINE sb_carrier *transfer(sb_carrier *carrier, sb_context *from, sb_vthread *next,
                                      bool is_observed) {
    bool for_good = from == &carrier->ended;
    sb_context *to = next ? &next->context : &carrier->home;
    SB_CHECK(!next || next->scheduler == carrier->scheduler,
             "a thread runs on its own scheduler's carriers");
    carrier->mounted = next;
    if (next) {
        sb_stat_add(&carrier->mounts, 1);
        if (is_observed)
            trace(carrier, SB_EVENT_MOUNT);
    }
    void *fake_stack = NULL;
    if (next && to->stack_pointer == SB_CONTEXT_NEW) {
        if (carrier->spare_is_hot)
            swap_with_spare(carrier, next);
        carrier->spare_is_hot = false;
        next->stack |= SB_STACK_TOUCHED;
        char *top = sb_stack_top(next->stack);
        if (is_observed && carrier->has_sanitizer) {
            top = sb_fiber_create(top, carrier->scheduler->options.stack_size);
            sb_fiber_leave(for_good ? NULL : &fake_stack, fiber_of(carrier, next));
        }
        carrier = sb_context_start(&from->stack_pointer, top, carrier, sb_vthread_main);
    } else {
        if (is_observed && carrier->has_sanitizer)
            sb_fiber_leave(for_good ? NULL : &fake_stack, fiber_of(carrier, next));
        carrier = sb_context_switch(&from->stack_pointer, to->stack_pointer, carrier);
    }
    arrive(carrier, from, fake_stack, is_observed);
    return carrier;
}

static void prepare_end(sb_vthread *self) {
    if (SB_UNLIKELY(self->locals))
        sb_locals_destroy(self);
    sb_carrier *carrier = sb_carrier_self();
    if (SB_UNLIKELY(!carrier))
        exit(0); /* it has forked, and the only thread of the child has ended */
    carrier->pins = 0;
    while (SB_UNLIKELY(carrier->worker->blocking_depth))
        sb_vthread_end_blocking();
}

static void publish_end(sb_carrier *carrier, sb_vthread *self) {
    self->scheduler = NULL;
    sb_note_release(self);
    /* Release pairs with the acquire in sb_scheduler_get_stats: a thread seen to have finished was
     * seen to be spawned. */
    atomic_store_explicit(&carrier->finished, sb_stat_read(&carrier->finished) + 1,
                          memory_order_release);
    /* Release pairs with has_ended; acquire with a detach, or with a joiner's registration. */
    uintptr_t joiner = atomic_load_explicit(&self->joiner, memory_order_acquire);
    if (joiner != SB_VTHREAD_DETACHED)
        joiner = atomic_exchange_explicit(&self->joiner, SB_VTHREAD_ENDED, memory_order_acq_rel);
    SB_CHECK(joiner != SB_VTHREAD_ENDED, "a thread ends once");
    SB_RACE_POINT("vthread.ended");
    if (joiner == SB_VTHREAD_DETACHED)
        sb_vthread_free(carrier, self);
    else
        sb_unpark((sb_parker *)joiner);
}

/* It has the library's prefix because every backtrace shows it. */
static void sb_vthread_main(sb_carrier *carrier) {
    sb_vthread *self = carrier->mounted;
    arrive(carrier, &self->context, NULL, SB_UNLIKELY(carrier->is_observed));
    sb_note_acquire(self);
    *carrier->errno_location = 0;
    self->value = self->run(self->value);
    prepare_end(self);

    carrier = sb_carrier_self();
    trace(carrier, SB_EVENT_UNMOUNT);
    if (SB_UNLIKELY(carrier->has_sanitizer))
        carrier->ended_fiber = *fiber_of(carrier, self);
    swap_with_spare(carrier, self);
    carrier->spare_is_hot = true;
    carrier->left = NULL;
    publish_end(carrier, self);
    transfer(carrier, &carrier->ended, sb_queue_successor(carrier),
             SB_UNLIKELY(carrier->is_observed));
}

/* A thread that waits in a catch block, or in a destructor, takes its exceptions along. */
__attribute__((noinline, cold)) static sb_carrier *leave_slowly(sb_carrier *carrier,
                                                                sb_vthread *next) {
    trace(carrier, SB_EVENT_UNMOUNT);
    sb_exceptions own = *carrier->exceptions;
    bool has_exceptions = own.caught || own.uncaught;
    if (has_exceptions)
        *carrier->exceptions = (sb_exceptions){0};
    carrier = transfer(carrier, &carrier->left->context, next, true);
    if (has_exceptions)
        *carrier->exceptions = own;
    return carrier;
}

/* One call site for every thread that waits, so that the CPU predicts the return. */
__attribute__((noinline)) static sb_carrier *leave(sb_carrier *carrier, sb_vthread *next,
                                                   sb_departure departure) {
    SB_CHECK(!sb_carrier_is_pinned(carrier), "a pinned thread keeps its carrier");
    carrier->left = carrier->mounted;
    carrier->departure = departure;
    const sb_exceptions *own = carrier->exceptions;
    if (SB_UNLIKELY((uintptr_t)own->caught | own->uncaught | carrier->is_observed))
        return leave_slowly(carrier, next);
    return transfer(carrier, &carrier->left->context, next, false);
}

void sb_carrier_park(sb_carrier *carrier, unsigned parker_state) {
    int saved = *carrier->errno_location;
    carrier->left_state = parker_state;
    carrier = leave(carrier, sb_queue_successor(carrier), SB_LEFT_TO_PARK);
    *carrier->errno_location = saved;
}

void sb_carrier_yield(sb_carrier *carrier) {
    int saved = *carrier->errno_location;
    /* With nothing else of its own to run, the JDK queues a thread as if from outside. */
    bool goes_outside = sb_scheduler_is_guarded(carrier->scheduler)
                            ? sb_queue_make_room(carrier)
                            : sb_deque_size(&carrier->worker->deque) == 0;
    sb_vthread *next = goes_outside ? NULL : sb_queue_next(carrier, true);
    if (next || goes_outside)
        carrier = leave(carrier, next, goes_outside ? SB_LEFT_FOR_INBOX : SB_LEFT_FOR_OWN_QUEUE);
    else
        sb_stat_add(&carrier->check_ins, 1);
    *carrier->errno_location = saved;
}

/* The thread that it waits for may be an OS thread, or on a carrier, that needs this CPU. */
void sb_carrier_share_cpu(sb_carrier *carrier) {
    if (++carrier->idle_yields % SB_YIELDS_PER_OS_YIELD == 0)
        sched_yield();
}

/* A replacement shares its CPU with a stuck carrier. Spinning would take time from that, and the
 * kernel would make up for it by delaying the replacement's next wake-up. */
static bool shares_its_cpu(const sb_carrier *carrier) {
    const sb_scheduler *scheduler = carrier->scheduler;
    int stuck = atomic_load_explicit(&scheduler->stuck_now, memory_order_relaxed);
    return stuck > 0 && (unsigned)stuck + sb_control_load(scheduler->pool).active >
                            scheduler->options.parallelism;
}

static sb_vthread *next_from_home(sb_carrier *carrier) {
    /* The pool's own search would not keep to one queue, as the JDK does. */
    if (!sb_scheduler_is_guarded(carrier->scheduler))
        return sb_queue_successor(carrier);
    if (carrier->own_parker)
        carrier->own_parker->spinning_is_useless = shares_its_cpu(carrier);
    return sb_queue_next_after_backoff(carrier);
}

void sb_carrier_run(sb_worker *worker, sb_job *job) {
    sb_vthread *first = sb_vthread_of_task(&job->task);
    sb_carrier *carrier = &first->scheduler->carriers[worker->index];
    carrier->worker = worker;
    carrier->own_parker = sb_parker_current();
    sb_worker_install(NULL); /* a thread that may move must not hold a worker */
    sb_carrier_install(carrier);
    sb_watchdog_set(carrier, SB_WATCHED);
    for (sb_vthread *next = first; next; next = next_from_home(carrier)) {
        carrier->left = NULL;
        transfer(carrier, &carrier->home, next, carrier->is_observed);
    }
    sb_polling_end(carrier);
    sb_queue_cancel_hand_off(carrier);
    sb_watchdog_set(carrier, SB_AT_HOME);
    sb_carrier_install(NULL);
    sb_worker_install(worker);
}
