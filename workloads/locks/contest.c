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
#include <sys/param.h>
#include <sys/prctl.h>

#ifndef sigev_notify_thread_id /* glibc before 2.41 does not name it */
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* The gate is a counter that only rises. It takes these steps in each slice. */
enum { GATE_LEADER = 1, GATE_FOLLOWERS, GATE_OPEN, GATE_STEPS = GATE_OPEN };
enum { SHORTEST_SLICE_NS = 4000000, FEWEST_ROUNDS = 200 };
enum { ROUGH_START_NS = 1500000, ROUGH_NS_PER_THREAD = 150000 };
enum {
    NAP_SIGNAL = SIGURG,
    NAP_NS_PER_THREAD = 10000,
    NAP_NS_PER_PLACE = 100000,
    AWAKE_NS = 20000
};
enum { FEW_THREADS = 32 };
enum { NS_PER_SECOND = 1000000000, PERIOD_NS = 1000000 };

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
    atomic_bool may_nap;
    atomic_int place; /* in the order in which the threads will probably drain; 0 if unknown */
    int error;
    uint64_t parks;
} contest_thread;

struct sb_contest {
    sb_trial *trial;
    sb_contest_plan plan;
    contest_thread *threads;
    unsigned thread_count, started;
    /* Each thread posts it when it has warmed up, when it lines up and when it has drained. */
    sem_t arrived;
    atomic_uint gate; /* a futex, because one call then wakes every thread */
    atomic_int drained;
    double ns_per_tick;
    /* The main thread writes these, and the gate publishes them. */
    unsigned gate_at_begin;
    enum { BETWEEN_SLICES, LINED_UP, DRAINING } phase;
    bool is_closing;
    int64_t start_ticks, end_ticks;
    uint64_t periods; /* the whole milliseconds of all slices */
    sb_histogram waits, cut_off;
    uint64_t counts[SB_MAX_THREADS];
};

/* A time of 0 cancels the nap. */
static void schedule_nap(contest_thread *self, int64_t when) {
    struct itimerspec once = {.it_value = {when / NS_PER_SECOND, when % NS_PER_SECOND}};
    timer_settime(self->nap_timer, TIMER_ABSTIME, &once, NULL);
}

/* With equal naps, each thread in a queue lock would wait half a nap for the one before it, and a
 * long queue would drain in quadratic time. So a thread naps less as its place comes nearer. */
static int64_t nap_ns(const contest_thread *self) {
    int64_t threads = self->contest->thread_count;
    if (threads <= FEW_THREADS)
        return threads * NAP_NS_PER_THREAD;
    int64_t ahead = self->place ? self->place - 1 - self->contest->drained : threads;
    return ahead > 0 ? ahead * NAP_NS_PER_PLACE : NAP_NS_PER_THREAD;
}

typedef struct {
    int64_t last_served;
    contest_thread *thread;
} queue_entry;

static int by_last_served(const void *a, const void *b) {
    int64_t first = ((const queue_entry *)a)->last_served;
    int64_t second = ((const queue_entry *)b)->last_served;
    return (first > second) - (first < second);
}

/* A queue lock serves in rounds. Threads that have drained already come first. */
static void guess_places(sb_contest *contest) {
    static queue_entry queue[SB_MAX_THREADS];
    for (unsigned i = 0; i < contest->thread_count; i++) {
        contest_thread *each = &contest->threads[i];
        queue[i] = (queue_entry){each->may_nap ? each->contender.last_served : INT64_MIN, each};
    }
    qsort(queue, contest->thread_count, sizeof *queue, by_last_served);
    for (unsigned i = 0; i < contest->thread_count; i++)
        queue[i].thread->place = (int)i + 1;
}

/* A signal works on any lock, a peer's too, and costs the slice nothing. */
static void nap(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    contest_thread *self = info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER || !atomic_load(&self->may_nap))
        return;
    int saved = errno;
    nanosleep(&(struct timespec){.tv_nsec = nap_ns(self)}, NULL);
    schedule_nap(self, sb_after(AWAKE_NS));
    errno = saved;
}

/* The flag comes first, or a signal that is already on its way would set the timer again. */
static void stop_naps(contest_thread *self) {
    atomic_store(&self->may_nap, false);
    self->contest->drained++;
    schedule_nap(self, 0);
}

static int create_nap_timer(contest_thread *self) {
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = NAP_SIGNAL, .sigev_value.sival_ptr = self};
    event.sigev_notify_thread_id = gettid();
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, NAP_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    return timer_create(CLOCK_MONOTONIC, &event, &self->nap_timer) == 0 ? 0 : errno;
}

static int prepare(contest_thread *self) {
    sb_contest *contest = self->contest;
    contest->trial->place_thread(contest->trial, self->contender.index);
    if (!sb_parker_self())
        return ENOMEM;
    sb_histogram_clear(&self->contender.waits);
    if (contest->plan.warm_up)
        contest->plan.warm_up(&self->contender);
    return contest->plan.busy_waits ? create_nap_timer(self) : 0;
}

static void await_gate(sb_contest *contest, unsigned wanted) {
    unsigned gate;
    /* Acquire pairs with the release in set_gate. */
    while ((gate = atomic_load_explicit(&contest->gate, memory_order_acquire)) < wanted)
        sb_futex_wait(&contest->gate, gate, SB_FOREVER);
}

static void set_gate(sb_contest *contest, unsigned gate) {
    atomic_store_explicit(&contest->gate, gate, memory_order_release);
    sb_futex_wake(&contest->gate, INT_MAX);
}

static void await_arrivals(sb_contest *contest, unsigned count) {
    while (count > 0)
        count -= sem_wait(&contest->arrived) == 0;
}

/* A follower must report before it queues, since it will not return until the slice has begun. */
static void line_up(contest_thread *self, unsigned gate_at_begin) {
    sb_contest *contest = self->contest;
    bool leads = self->contender.index == contest->thread_count - 1;
    if (leads) {
        if (contest->plan.line_up)
            contest->plan.line_up(&self->contender);
        set_gate(contest, gate_at_begin + GATE_FOLLOWERS);
    } else {
        await_gate(contest, gate_at_begin + GATE_FOLLOWERS);
    }
    sem_post(&contest->arrived);
    self->contender.last_served = sb_ticks();
    if (!leads && contest->plan.line_up)
        contest->plan.line_up(&self->contender);
}

static void contend_in_slice(contest_thread *self) {
    sb_contest *contest = self->contest;
    self->contender.window_start = contest->start_ticks;
    self->contender.next_period = contest->start_ticks;
    self->contender.window_end = contest->end_ticks;
    self->contender.cut_off_ns = SB_NO_WAIT_CUT_OFF;
    uint64_t parks_before = sb_parker_parks();
    contest->plan.contend(&self->contender);
    self->parks += sb_parker_parks() - parks_before;
    if (contest->plan.busy_waits)
        stop_naps(self);
    sem_post(&contest->arrived);
}

static void *contender_main(void *argument) {
    contest_thread *self = argument;
    sb_contest *contest = self->contest;
    self->error = prepare(self);
    sem_post(&contest->arrived);
    if (self->error)
        return NULL;
    for (unsigned gate_at_begin = 0;; gate_at_begin += GATE_STEPS) {
        await_gate(contest, gate_at_begin + GATE_LEADER);
        if (contest->is_closing)
            break;
        line_up(self, gate_at_begin);
        await_gate(contest, gate_at_begin + GATE_OPEN);
        contend_in_slice(self);
    }
    if (contest->plan.busy_waits)
        timer_delete(self->nap_timer);
    return NULL;
}

static int start_contender(sb_contest *contest) {
    contest_thread *next = &contest->threads[contest->started];
    next->contest = contest;
    next->contender.shared = contest->plan.shared;
    next->contender.index = contest->started;
    next->contender.ns_per_tick = contest->ns_per_tick;
    int error = pthread_create(&next->thread, NULL, contender_main, next);
    if (error)
        return error;
    contest->started++;
    await_arrivals(contest, 1);
    return next->error;
}

sb_contest *sb_contest_create(sb_trial *trial, const sb_contest_plan *plan) {
    sb_contest *contest = sb_trial_allocate(trial, sizeof *contest);
    contest->trial = trial;
    contest->plan = *plan;
    contest->thread_count = (unsigned)sb_trial_integer(trial, "threads");
    contest->ns_per_tick = sb_ticks_calibrate();
    contest->threads = sb_trial_allocate(trial, contest->thread_count * sizeof(contest_thread));
    sem_init(&contest->arrived, 0, 0);
    struct sigaction action = {.sa_sigaction = nap, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (plan->busy_waits)
        sigaction(NAP_SIGNAL, &action, NULL);
    int error = 0;
    while (!error && contest->started < contest->thread_count)
        error = start_contender(contest);
    /* The usual slack of 50 us would add 1% to a short slice. The contenders keep theirs. */
    prctl(PR_SET_TIMERSLACK, 1);
    if (!error)
        return contest;
    sb_trial_note(trial, SB_FAILED, "cannot start %u threads: %s", contest->thread_count,
                  strerror(error));
    sb_contest_destroy(contest);
    return NULL;
}

static void set_late(sb_contest *contest, bool late) {
    for (unsigned i = 0; i < contest->thread_count; i++)
        atomic_store_explicit(&contest->threads[i].contender.late, late, memory_order_relaxed);
}

void sb_contest_begin(sb_contest *contest) {
    if (contest->plan.reset)
        contest->plan.reset(contest->plan.shared);
    set_late(contest, false);
    set_gate(contest, contest->gate_at_begin + GATE_LEADER);
    await_arrivals(contest, contest->thread_count);
    contest->phase = LINED_UP;
}

static void open_gate_for(sb_contest *contest, int64_t duration) {
    contest->start_ticks = sb_ticks();
    contest->end_ticks = contest->start_ticks + (int64_t)((double)duration / contest->ns_per_tick);
    contest->periods += (uint64_t)(duration / PERIOD_NS);
    int64_t end = sb_after(duration);
    for (unsigned i = 0; contest->plan.busy_waits && i < contest->thread_count; i++) {
        contest->threads[i].place = 0;
        atomic_store(&contest->threads[i].may_nap, true);
        schedule_nap(&contest->threads[i], end);
    }
    contest->drained = 0;
    unsigned open = contest->gate_at_begin + GATE_OPEN;
    set_gate(contest, open);
    while (sb_now() < end)
        sb_futex_wait(&contest->gate, open, end);
    set_late(contest, true);
    contest->phase = DRAINING;
}

void sb_contest_run(sb_contest *contest) {
    open_gate_for(contest, contest->trial->slice_ns);
}

void sb_contest_end(sb_contest *contest) {
    if (contest->phase == BETWEEN_SLICES)
        return;
    if (contest->phase == LINED_UP)
        open_gate_for(contest, 0);
    if (contest->plan.busy_waits && contest->thread_count > FEW_THREADS)
        guess_places(contest);
    await_arrivals(contest, contest->thread_count);
    for (unsigned i = 0; i < contest->thread_count; i++)
        if (contest->threads[i].contender.cut_off_ns != SB_NO_WAIT_CUT_OFF)
            sb_histogram_record(&contest->cut_off, contest->threads[i].contender.cut_off_ns);
    contest->gate_at_begin += GATE_STEPS;
    contest->phase = BETWEEN_SLICES;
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
                                    const sb_histogram *waits, const sb_histogram *cut_off) {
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
        sb_trial_note(trial, SB_OK, "a trial finished no operation; try a longer duration");
    sb_outcome outcome =
        waits ? sb_histogram_report_cut_off(waits, cut_off, SB_CUT_OFF_ROUTINELY, trial)
              : sb_trial_note(trial, SB_OK, "waits were not timed");
    return outcome == SB_OK ? sb_side_file_write(trial, "series", write_shares, &all) : outcome;
}

sb_outcome sb_contest_report(sb_contest *contest) {
    sb_contest_end(contest);
    uint64_t parks = 0;
    for (unsigned i = 0; i < contest->thread_count; i++) {
        contest->counts[i] = contest->threads[i].contender.ops;
        parks += contest->threads[i].parks;
        sb_histogram_merge(&contest->waits, &contest->threads[i].contender.waits);
    }
    if (contest->plan.foreign)
        sb_trial_note(contest->trial, SB_OK, SB_PARKS_NOT_COUNTED);
    else
        sb_trial_report(contest->trial, "parks", (double)parks);
    return sb_contest_report_counts(contest->trial, contest->counts,
                                    contest->plan.untimed ? NULL : &contest->waits,
                                    &contest->cut_off);
}

void sb_contender_note_period(sb_contender *self, int64_t granted) {
    int64_t period = (int64_t)(PERIOD_NS / self->ns_per_tick);
    self->next_period = granted + period - (granted - self->window_start) % period;
    self->periods_served += self->next_period <= self->window_end;
}

double sb_contest_holders(const sb_contest *contest) {
    uint64_t served = 0;
    for (unsigned i = 0; i < contest->thread_count; i++)
        served += contest->threads[i].contender.periods_served;
    return contest->plan.untimed || !contest->periods ? NAN
                                                      : (double)served / (double)contest->periods;
}

void sb_contest_destroy(sb_contest *contest) {
    if (!contest)
        return;
    sb_contest_end(contest);
    contest->is_closing = true;
    set_gate(contest, contest->gate_at_begin + GATE_LEADER);
    while (contest->started > 0)
        pthread_join(contest->threads[--contest->started].thread, NULL);
    sem_destroy(&contest->arrived);
}

static int64_t duration_or_zero(const sb_trial *trial, const char *key) {
    return sb_param_index(trial->workload, key) >= 0 ? sb_trial_integer(trial, key) : 0;
}

sb_slicing sb_contest_slicing(const sb_trial *trial) {
    int64_t round_ns = duration_or_zero(trial, "cs") + duration_or_zero(trial, "think");
    return (sb_slicing){.allowed = true,
                        .shortest_ns = MAX(SHORTEST_SLICE_NS, FEWEST_ROUNDS * round_ns)};
}

int64_t sb_contest_overhead_ns(const sb_trial *trial) {
    return ROUGH_START_NS + sb_trial_integer(trial, "threads") * ROUGH_NS_PER_THREAD;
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
    return trial->state = memset(sb_trial_allocate(trial, size), 0, size);
}

sb_outcome sb_contest_setup(sb_trial *trial, sb_contest_plan plan) {
    sb_contest **contest = plan.shared = trial->state;
    *contest = sb_contest_create(trial, &plan);
    return *contest ? SB_OK : SB_FAILED;
}

void sb_contest_begin_hook(sb_trial *trial) {
    sb_contest_begin(*(sb_contest **)trial->state);
}

sb_outcome sb_contest_run_hook(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    sb_contest_run(*(sb_contest **)trial->state);
    return SB_OK;
}

sb_outcome sb_contest_end_hook(sb_trial *trial) {
    sb_contest_end(*(sb_contest **)trial->state);
    return SB_OK;
}

void sb_contest_teardown(sb_trial *trial) {
    sb_contest_destroy(*(sb_contest **)trial->state);
}
