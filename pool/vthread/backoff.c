/*
 * Threads that run for less time than it costs to move them, or that fight over a mutex, are done
 * sooner on one carrier. So when a carrier runs out of threads, it compares the time for which it
 * had work with the cost of its steals and of its collisions with other carriers at a mutex. If the
 * work was shorter, it pauses before it steals again.
 */
#include "pool/vthread/internal.h"

void sb_backoff_charge(sb_backoff *self, int64_t cost_ns) {
    if (self->cost_ns == 0)
        self->since = sb_now();
    self->cost_ns += cost_ns;
}

bool sb_backoff_is_due(sb_backoff *self) {
    if (self->cost_ns) {
        int64_t gain_ns = sb_now() - self->since - self->cost_ns;
        self->cost_ns = 0;
        self->is_due = gain_ns < 0;
        if (self->is_due)
            self->pause_ns = sb_earlier(2 * self->pause_ns + SB_STEAL_NS, SB_LONGEST_BACKOFF_NS);
        else
            self->pause_ns -= sb_earlier(gain_ns, self->pause_ns / 2);
    }
    return self->is_due;
}

static bool has_work_without_stealing(const sb_carrier *carrier) {
    return sb_deque_size(&carrier->worker->deque) || sb_pool_has_submitted(carrier->worker->pool);
}

/* The carrier stays active meanwhile, so that the busy one does not wake a replacement. It does not
 * sleep while the poller relies on it. */
void sb_backoff_pause(sb_carrier *carrier) {
    sb_backoff *self = &carrier->backoff;
    sb_wait_policy policy = carrier->scheduler->options.wait;
    int64_t end = sb_after(self->pause_ns);
    SB_RACE_POINT("backoff.paused");
    self->is_due = false;
    if (self->pause_ns > SB_ADAPTIVE_SPIN_NS && sb_wait_policy_parks(policy) &&
        !carrier->polls_left && !has_work_without_stealing(carrier)) {
        atomic_uint never_woken = 0;
        sb_futex_wait(&never_woken, 0, end);
        return;
    }
    sb_spinner spinner = sb_spinner_start(policy, end);
    while (!has_work_without_stealing(carrier) && sb_spinner_step(&spinner)) {
    }
}
