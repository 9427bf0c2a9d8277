/* The ways in which a virtual thread waits: unmounted, or pinned to its carrier. */
#include "pool/vthread/internal.h"

#include <errno.h>
#include <sched.h>

static void park_pinned(sb_carrier *carrier, unsigned state, int64_t deadline) {
    sb_scheduler *scheduler = carrier->scheduler;
    sb_parker *self = &carrier->mounted->parker;
    int saved = *carrier->errno_location;
    sb_queue_cancel_hand_off(carrier);
    atomic_fetch_add(&scheduler->pinned_waits, 1);
    int64_t began = sb_now();
    do
        sb_parker_sleep(self, state, deadline);
    while (atomic_load_explicit(&self->state, memory_order_relaxed) == state &&
           sb_now() < deadline);
    sb_scheduler_emit(carrier, SB_EVENT_PINNED_WAIT, carrier->mounted->id, sb_now() - began);
    *carrier->errno_location = saved;
}

static void park_until(sb_carrier *carrier, sb_parker *self, unsigned state, int64_t deadline) {
    sb_timer timer = {.deadline = deadline, .parker = self};
    sb_timer_heap *heap = sb_timer_thread_add_timer(carrier, &timer);
    sb_carrier_park(carrier, state);
    sb_timer_thread_cancel_timer(heap, &timer);
}

__attribute__((noinline)) static void park_slowly(sb_carrier *carrier, sb_parker *self,
                                                  unsigned state, int64_t deadline) {
    if (SB_UNLIKELY(self->reason && self->reason->is_descriptor) && !sb_carrier_is_pinned(carrier))
        sb_polling_begin(carrier);
    if (SB_UNLIKELY(carrier->worker->blocking_depth))
        sb_parker_sleep(self, state, deadline);
    else if (SB_UNLIKELY(carrier->pins))
        park_pinned(carrier, state, deadline);
    else if (deadline != SB_FOREVER)
        park_until(carrier, self, state, deadline);
    else
        sb_carrier_park(carrier, state);
}

static void park(sb_parker *self, unsigned state, int64_t deadline) {
    sb_carrier *carrier = sb_carrier_self();
    if (deadline != SB_FOREVER || sb_carrier_is_pinned(carrier) ||
        (self->reason && self->reason->is_descriptor))
        park_slowly(carrier, self, state, deadline);
    else
        sb_carrier_park(carrier, state);
}

static void resume(sb_parker *parker) {
    sb_queue_ready(sb_carrier_self(), (sb_vthread *)parker);
}

void sb_yield(void) {
    sb_carrier *carrier = sb_carrier_self();
    if (SB_UNLIKELY(!carrier || sb_carrier_is_pinned(carrier)))
        sched_yield();
    else
        sb_carrier_yield(carrier);
}

static void yield_while_waiting(void) {
    sb_carrier_share_cpu(sb_carrier_self());
    sb_yield();
}

/* A stuck carrier that can be replaced has no reason to delay its thread. */
static bool is_stuck_at_cap(const sb_carrier *carrier) {
    if (atomic_load_explicit(&carrier->watch, memory_order_relaxed) != SB_STUCK)
        return false;
    sb_control control = sb_control_load(carrier->scheduler->pool);
    return !control.idle && control.total == carrier->scheduler->options.max_pool_size;
}

/* The JDK's threads never give way unasked. */
static void may_yield(bool has_timed_out) {
    sb_carrier *carrier = sb_carrier_self();
    uint64_t mount = sb_stat_read(&carrier->mounts);
    if (carrier->calls_mount != mount) {
        carrier->calls_mount = mount;
        carrier->calls_unwaited = 0;
    }
    bool is_due = !has_timed_out && ++carrier->calls_unwaited % SB_CALLS_PER_YIELD == 0;
    if ((is_due || is_stuck_at_cap(carrier)) && sb_scheduler_is_guarded(carrier->scheduler) &&
        !sb_carrier_is_pinned(carrier))
        sb_carrier_yield(carrier);
}

static void note_contention(void) {
    sb_backoff_charge(&sb_carrier_self()->backoff, SB_COLLISION_NS);
}

const sb_parker_ops sb_vthread_parker_ops = {park, resume, yield_while_waiting, may_yield,
                                             note_contention};

int sb_sleep_until(int64_t deadline) {
    sb_parker *self = sb_parker_self();
    bool took_permit = false;
    int status;
    while ((status = sb_park_for(&(sb_wait_reason){.what = "the end of a sleep"}, true,
                                 deadline)) == 0 &&
           sb_now() < deadline)
        took_permit = true;
    if (took_permit || status == 0)
        sb_unpark(self);
    sb_parker_may_yield(false); /* a periodic thread that has fallen behind never really sleeps */
    return status == -EINTR ? -EINTR : 0;
}

void sb_pin_begin(void) {
    sb_carrier *carrier = sb_carrier_self();
    if (carrier)
        carrier->pins++;
}

int sb_pin_end(void) {
    sb_carrier *carrier = sb_carrier_self();
    if (!carrier)
        return 0;
    if (carrier->pins == 0)
        return -EPERM;
    carrier->pins--;
    return 0;
}
