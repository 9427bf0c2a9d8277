#include "workloads/locks/contest.h"

#include <stealbench/unstable.h>

#include "workloads/measure/side_file.h"
#include "workloads/measure/work.h"

#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#ifndef sigev_notify_thread_id /* glibc before 2.41 does not name it */
#define sigev_notify_thread_id _sigev_un._tid
#endif

enum { GATE_CLOSED, GATE_LINE_UP, GATE_OPEN };
enum { NAP_SIGNAL = SIGURG, NAP_NS_PER_THREAD = 10000, AWAKE_NS = 20000 };
enum { NS_PER_SECOND = 1000000000 };

const sb_param sb_param_cs = {.name = "cs",
                              .help = "work while holding the lock",
                              .kind = SB_PARAM_DURATION,
                              .fallback = "200ns",
                              .max = 1e9};

const sb_param sb_param_think = {.name = "think",
                                 .help = "work between a release and the next acquire",
                                 .kind = SB_PARAM_DURATION,
                                 .fallback = "500ns",
                                 .max = 1e9};

typedef struct {
    _Alignas(SB_LINE_PAIR) sb_contender contender;
    sb_contest *contest;
    pthread_t thread;
    timer_t nap_timer;
    int error;
    uint64_t parks;
} seat;

struct sb_contest {
    sb_trial *trial;
    sb_contest_plan plan;
    seat *seats;
    unsigned threads, running;
    sem_t ready;
    atomic_uint gate; /* a futex, because one call then wakes every thread */
    double ns_per_tick;
    int64_t start_ticks, end_ticks;
    sb_histogram waits;
    uint64_t counts[SB_MAX_THREADS];
};

static void schedule_nap(seat *self, int64_t when) {
    struct itimerspec once = {.it_value = {when / NS_PER_SECOND, when % NS_PER_SECOND}};
    timer_settime(self->nap_timer, TIMER_ABSTIME, &once, NULL);
}

/* A signal works on any lock, a peer's too, and costs the window nothing. */
static void nap(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    if (info->si_code != SI_TIMER)
        return;
    int saved = errno;
    seat *self = info->si_value.sival_ptr;
    nanosleep(&(struct timespec){.tv_nsec = (long)self->contest->threads * NAP_NS_PER_THREAD},
              NULL);
    schedule_nap(self, sb_after(AWAKE_NS));
    errno = saved;
}

static void mask_naps(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, NAP_SIGNAL);
    pthread_sigmask(how, &signals, NULL);
}

static int create_nap_timer(seat *self) {
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = NAP_SIGNAL, .sigev_value.sival_ptr = self};
    event.sigev_notify_thread_id = gettid();
    mask_naps(SIG_UNBLOCK);
    return timer_create(CLOCK_MONOTONIC, &event, &self->nap_timer) == 0 ? 0 : errno;
}

static int prepare(seat *self) {
    sb_contest *contest = self->contest;
    contest->trial->place_thread(contest->trial, self->contender.index);
    if (!sb_parker_self())
        return ENOMEM;
    sb_histogram_clear(&self->contender.waits);
    if (contest->plan.warm_up)
        contest->plan.warm_up(&self->contender);
    return contest->plan.busy_waits ? create_nap_timer(self) : 0;
}

static void await_gate(sb_contest *contest, unsigned stage) {
    unsigned gate;
    /* Acquire pairs with the release in set_gate: the window is visible. */
    while ((gate = atomic_load_explicit(&contest->gate, memory_order_acquire)) < stage)
        sb_futex_wait(&contest->gate, gate, SB_FOREVER);
}

static void set_gate(sb_contest *contest, unsigned gate) {
    atomic_store_explicit(&contest->gate, gate, memory_order_release);
    sb_futex_wake(&contest->gate, INT_MAX);
}

static void await_ready(sb_contest *contest) {
    while (sem_wait(&contest->ready) != 0) {
    }
}

/* The last thread to start leads the line, since by then every warm-up is over. */
static void take_position(seat *self) {
    sb_contest *contest = self->contest;
    bool leads = self->contender.index == contest->threads - 1;
    if (contest->plan.line_up && leads)
        contest->plan.line_up(&self->contender);
    sem_post(&contest->ready);
    if (contest->plan.line_up && !leads) {
        await_gate(contest, GATE_LINE_UP);
        sem_post(&contest->ready);
        contest->plan.line_up(&self->contender);
    }
    await_gate(contest, GATE_OPEN);
}

static void *contender_main(void *argument) {
    seat *self = argument;
    sb_contest *contest = self->contest;
    self->error = prepare(self);
    if (self->error) {
        sem_post(&contest->ready);
        return NULL;
    }
    take_position(self);
    self->contender.window_start = contest->start_ticks;
    self->contender.window_end = contest->end_ticks;
    uint64_t parks_before = sb_parker_parks();
    contest->plan.contend(&self->contender);
    self->parks = sb_parker_parks() - parks_before;
    if (contest->plan.busy_waits) {
        mask_naps(SIG_BLOCK);
        timer_delete(self->nap_timer);
    }
    return NULL;
}

static void line_up(sb_contest *contest) {
    set_gate(contest, GATE_LINE_UP);
    for (unsigned followers = contest->threads - 1; followers > 0; followers--)
        await_ready(contest);
}

/* Returns when the window will end. */
static int64_t open_window(sb_contest *contest, int64_t duration) {
    contest->start_ticks = sb_ticks();
    contest->end_ticks = contest->start_ticks + (int64_t)((double)duration / contest->ns_per_tick);
    int64_t end = sb_after(duration);
    for (unsigned i = 0; contest->plan.busy_waits && i < contest->running; i++)
        if (!contest->seats[i].error)
            schedule_nap(&contest->seats[i], end);
    set_gate(contest, GATE_OPEN);
    return end;
}

static int start_contender(sb_contest *contest) {
    seat *next = &contest->seats[contest->running];
    next->contest = contest;
    next->contender.shared = contest->plan.shared;
    next->contender.index = contest->running;
    next->contender.ns_per_tick = contest->ns_per_tick;
    next->contender.ops = 0;
    atomic_init(&next->contender.late, false);
    int error = pthread_create(&next->thread, NULL, contender_main, next);
    if (error)
        return error;
    contest->running++;
    await_ready(contest);
    return next->error;
}

sb_contest *sb_contest_create(sb_trial *trial, const sb_contest_plan *plan) {
    sb_contest *contest = calloc(1, sizeof *contest);
    if (!contest) {
        sb_trial_note(trial, SB_FAILED, "out of memory");
        return NULL;
    }
    contest->trial = trial;
    contest->plan = *plan;
    contest->threads = (unsigned)sb_trial_integer(trial, "threads");
    contest->ns_per_tick = sb_ticks_calibrate();
    contest->seats = aligned_alloc(_Alignof(seat), contest->threads * sizeof(seat));
    sem_init(&contest->ready, 0, 0);
    struct sigaction action = {.sa_sigaction = nap, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (plan->busy_waits)
        sigaction(NAP_SIGNAL, &action, NULL);
    int error = contest->seats ? 0 : ENOMEM;
    while (!error && contest->running < contest->threads)
        error = start_contender(contest);
    if (!error && plan->line_up)
        line_up(contest);
    if (!error)
        return contest;
    sb_trial_note(trial, SB_FAILED, "cannot start %u threads: %s", contest->threads,
                  strerror(error));
    sb_contest_destroy(contest);
    return NULL;
}

static void close_window(sb_contest *contest) {
    for (unsigned i = 0; i < contest->running; i++)
        atomic_store_explicit(&contest->seats[i].contender.late, true, memory_order_relaxed);
}

void sb_contest_run(sb_contest *contest) {
    int64_t end = open_window(contest, sb_trial_integer(contest->trial, "duration"));
    while (sb_now() < end)
        sb_futex_wait(&contest->gate, GATE_OPEN, end);
    close_window(contest);
}

void sb_contest_join(sb_contest *contest) {
    if (atomic_load_explicit(&contest->gate, memory_order_relaxed) != GATE_OPEN) {
        close_window(contest);
        open_window(contest, 0);
    }
    while (contest->running > 0)
        pthread_join(contest->seats[--contest->running].thread, NULL);
}

typedef struct {
    const uint64_t *counts;
    unsigned threads;
} shares;

static void write_shares(FILE *file, const void *data) {
    const shares *all = data;
    for (unsigned i = 0; i < all->threads; i++)
        fprintf(file, "share,%u,%" PRIu64 "\n", i, all->counts[i]);
}

sb_outcome sb_contest_report_counts(sb_trial *trial, const uint64_t *counts,
                                    const sb_histogram *waits) {
    shares all = {counts, (unsigned)sb_trial_integer(trial, "threads")};
    uint64_t ops = 0;
    double squares = 0;
    for (unsigned i = 0; i < all.threads; i++) {
        ops += counts[i];
        squares += (double)counts[i] * (double)counts[i];
    }
    trial->ops = ops;
    if (ops > 0)
        sb_trial_report(trial, "jain", (double)ops * (double)ops / (all.threads * squares));
    else
        sb_trial_note(trial, SB_OK, "no operation fell inside the window");
    sb_outcome outcome = waits ? sb_histogram_report(waits, trial)
                               : sb_trial_note(trial, SB_OK, "waits were not timed");
    return outcome == SB_OK ? sb_side_file_write(trial, "series", write_shares, &all) : outcome;
}

sb_outcome sb_contest_report(sb_contest *contest) {
    sb_contest_join(contest);
    uint64_t parks = 0;
    for (unsigned i = 0; i < contest->threads; i++) {
        contest->counts[i] = contest->seats[i].contender.ops;
        parks += contest->seats[i].parks;
        sb_histogram_merge(&contest->waits, &contest->seats[i].contender.waits);
    }
    if (contest->plan.foreign)
        sb_trial_note(contest->trial, SB_OK, SB_PARKS_NOT_COUNTED);
    else
        sb_trial_report(contest->trial, "parks", (double)parks);
    return sb_contest_report_counts(contest->trial, contest->counts,
                                    contest->plan.untimed ? NULL : &contest->waits);
}

void sb_contest_destroy(sb_contest *contest) {
    if (!contest)
        return;
    sb_contest_join(contest);
    sem_destroy(&contest->ready);
    free(contest->seats);
    free(contest);
}

void sb_contender_repeat(sb_contender *self, void (*acquire)(sb_contender *self),
                         void (*use_and_release)(sb_contender *self, bool in_time),
                         uint64_t think_steps) {
    for (int64_t asked = self->window_start;; acquire(self)) {
        int64_t granted = sb_ticks();
        use_and_release(self, granted < self->window_end);
        sb_contender_record(self, asked, granted);
        if (granted >= self->window_end)
            break;
        sb_work_keep(sb_work((uint64_t)granted, think_steps));
        asked = sb_ticks();
        if (asked >= self->window_end)
            break;
    }
}

void *sb_contest_state(sb_trial *trial, size_t size) {
    trial->state = aligned_alloc(SB_LINE_PAIR, size);
    if (trial->state)
        return memset(trial->state, 0, size);
    sb_trial_note(trial, SB_FAILED, "out of memory");
    return NULL;
}

sb_outcome sb_contest_setup(sb_trial *trial, sb_contest_plan plan) {
    sb_contest **contest = plan.shared = trial->state;
    *contest = sb_contest_create(trial, &plan);
    if (*contest)
        return SB_OK;
    free(trial->state);
    return SB_FAILED;
}

sb_outcome sb_contest_window(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    sb_contest_run(*(sb_contest **)trial->state);
    return SB_OK;
}

void sb_contest_teardown(sb_trial *trial) {
    sb_contest_destroy(*(sb_contest **)trial->state);
    free(trial->state);
}
