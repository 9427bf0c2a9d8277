/*
 * Nudges, which a scheduler gives if it has a `nudge_signal`.
 *
 * A hog is a thread that has made its carrier stuck by computing.
 *
 * A thread that wakes on a hog's CPU may not be due at that very moment. The kernel then looks
 * again only at its next tick, which is milliseconds away. A nudge is a signal to the hog's
 * carrier, whose handler yields the CPU, and then sets a timer for the next nudge.
 *
 * The watchdog begins that chain, which ends by itself if the hog stops computing. A carrier that
 * is no longer stuck cancels its timer, or the signal would interrupt a call of its next thread.
 * A lock orders those two: a tick either sets the timer before it is cancelled, or sees no hog.
 */
#include "locks/word_lock.h"
#include "pool/vthread/internal.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

static int64_t cpu_time(const sb_carrier *carrier) {
    struct timespec time = {0};
    clock_gettime(carrier->nudges.cpu_clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* 0 cancels the timer. */
static void set_timer(sb_carrier *carrier, long after_ns) {
    atomic_store(&carrier->nudges.expected_until, after_ns ? sb_after(SB_NUDGE_LOST_AFTER_NS) : 0);
    timer_settime(carrier->nudges.timer, 0, &(struct itimerspec){.it_value.tv_nsec = after_ns},
                  NULL);
}

static bool has_computed(const sb_carrier *carrier, int64_t *last_cpu_ns) {
    int64_t before_ns = *last_cpu_ns;
    *last_cpu_ns = cpu_time(carrier);
    return *last_cpu_ns - before_ns >= SB_NUDGE_COMPUTING_NS;
}

static void on_nudge(int number) {
    (void)number;
    sb_carrier *carrier = sb_carrier_self();
    if (!carrier || !carrier->nudges.has_timer || atomic_load(&carrier->watch) != SB_STUCK)
        return;
    int saved = errno;
    SB_RACE_POINT("nudge.given");
    sched_yield();
    if (has_computed(carrier, &carrier->nudges.cpu_at_nudge_ns))
        set_timer(carrier, SB_NUDGE_PERIOD_NS);
    else
        atomic_store(&carrier->nudges.expected_until, 0);
    errno = saved;
}

int sb_nudges_claim_signal(int number) {
    struct sigaction previous,
        action = {.sa_handler = on_nudge, .sa_flags = SA_RESTART | SA_ONSTACK};
    if (number < SIGRTMIN || number > SIGRTMAX)
        return -EINVAL;
    sigaction(number, NULL, &previous);
    if (previous.sa_handler != SIG_DFL && previous.sa_handler != on_nudge)
        return -EBUSY;
    return sigaction(number, &action, NULL) == 0 ? 0 : -errno;
}

void sb_nudges_enrol(sb_carrier *carrier) {
    int number = carrier->scheduler->options.nudge_signal;
    if (!number)
        return;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = number};
    event._sigev_un._tid = gettid(); /* only recent C libraries have a better name for it */
    carrier->nudges = (sb_nudges){0};
    pthread_getcpuclockid(pthread_self(), &carrier->nudges.cpu_clock);
    carrier->nudges.has_timer = timer_create(CLOCK_MONOTONIC, &event, &carrier->nudges.timer) == 0;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

void sb_nudges_dismiss(sb_carrier *carrier) {
    if (carrier->nudges.has_timer)
        timer_delete(carrier->nudges.timer);
    carrier->nudges.has_timer = false;
}

void sb_nudges_note_stuck(sb_carrier *carrier) {
    if (carrier->nudges.has_timer)
        carrier->nudges.cpu_when_stuck_ns = cpu_time(carrier);
}

/* A carrier is also stuck when it is in a system call, or the kernel has preempted it. */
static bool has_hog(const sb_carrier *carrier) {
    return atomic_load(&carrier->watch) == SB_STUCK &&
           cpu_time(carrier) - carrier->nudges.cpu_when_stuck_ns >=
               carrier->scheduler->options.stuck_after_ns / 2;
}

/* Ticks can come more often than nudges, so a tick leaves a nudge alone until it has been handled.
 * To set the timer again would put it off or, if it has just expired, could discard its signal.
 * One that is long overdue counts as lost: sigwait can take it, and ThreadSanitizer drops some. */
void sb_nudges_tick(sb_carrier *carrier) {
    if (!carrier->nudges.has_timer)
        return;
    sb_word_lock(&carrier->nudges.lock);
    if (has_hog(carrier) && has_computed(carrier, &carrier->nudges.cpu_at_tick_ns) &&
        sb_now() > atomic_load(&carrier->nudges.expected_until)) {
        SB_RACE_POINT("nudge.begun");
        set_timer(carrier, SB_NUDGE_PERIOD_NS);
    }
    sb_word_unlock(&carrier->nudges.lock);
}

void sb_nudges_cancel(sb_carrier *carrier) {
    if (!carrier->nudges.has_timer)
        return;
    sb_word_lock(&carrier->nudges.lock);
    set_timer(carrier, 0);
    sb_word_unlock(&carrier->nudges.lock);
}
