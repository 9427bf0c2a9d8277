/*
 * How soon a waiting thread runs once it is called from another CPU. The caller works for `gap`,
 * which lets the waiter settle into its wait, then calls it and spins until it has answered.
 */
#include <stealbench/unstable.h>

#include "workloads/locks/contest.h"
#include "workloads/measure/kernel_file.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { WARM_UP_CALLS = 16 };
enum { NO_CALL = 0, STOP = -1 };

typedef struct {
    sb_trial *trial;
    sb_wait_policy wait;
    unsigned waiter_index;
    pthread_t waiter;
    uint64_t gap_steps, calls;
    /* When the open call was made, in ticks. What the waiter writes changes hands with it. */
    _Alignas(SB_LINE_PAIR) _Atomic int64_t call;
    _Alignas(SB_LINE_PAIR) sb_parker *parker;
    _Alignas(SB_LINE_PAIR) double ns_per_tick;
    uint64_t parks, parks_before;
    sb_histogram delays;
} wakeup;

static int64_t await_call(wakeup *self) {
    sb_spinner spinner = sb_spinner_start(self->wait, SB_FOREVER);
    int64_t call;
    /* Acquire pairs with the release in make_call. */
    while ((call = atomic_load_explicit(&self->call, memory_order_acquire)) == NO_CALL)
        if (!sb_spinner_step(&spinner))
            sb_park_uninterruptibly(SB_FOREVER);
    return call;
}

static void *waiter_main(void *argument) {
    wakeup *self = argument;
    self->trial->place_thread(self->trial, self->waiter_index);
    self->parker = sb_parker_self();
    for (int64_t call; (call = await_call(self)) != STOP;) {
        int64_t ticks = sb_ticks() - call;
        sb_histogram_record(&self->delays, (int64_t)((double)ticks * self->ns_per_tick));
        self->parks = sb_parker_parks();
        atomic_store_explicit(&self->call, NO_CALL, memory_order_release);
    }
    return NULL;
}

static void make_call(wakeup *self, int64_t call) {
    atomic_store_explicit(&self->call, call, memory_order_release);
    if (sb_wait_policy_parks(self->wait))
        sb_unpark(self->parker);
}

/* Acquire pairs with the release in waiter_main. */
static void await_answer(wakeup *self) {
    while (atomic_load_explicit(&self->call, memory_order_acquire) != NO_CALL)
        sb_cpu_relax();
}

static void wake_partner(wakeup *self) {
    sb_work_keep(sb_work(self->calls++, self->gap_steps));
    make_call(self, sb_ticks());
    await_answer(self);
}

/* -1 if the kernel does not say. */
static long socket_of(int cpu) {
    return sb_kernel_number("", "/sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
}

/* The waiter's place in the placement, whose first CPU is the caller's; 0 if there is none. */
static unsigned choose_waiter(const sb_trial *trial, bool same_socket) {
    long home = socket_of(trial->cpus[0]);
    for (unsigned i = 1; i < trial->cpu_count; i++)
        if ((socket_of(trial->cpus[i]) == home) == same_socket)
            return i;
    return 0;
}

static const char *check(const sb_trial *trial) {
    return sb_trial_is(trial, "placement", "siblings") && sb_trial_is(trial, "socket", "other")
               ? "siblings share a socket: socket=other needs placement=cores"
               : NULL;
}

static sb_outcome setup(sb_trial *trial) {
    bool same_socket = sb_trial_is(trial, "socket", "same");
    unsigned waiter_index = choose_waiter(trial, same_socket);
    if (waiter_index == 0)
        return sb_trial_note(trial, SB_SKIPPED, "there is no second %s to run on",
                             same_socket ? "core in the socket" : "socket");
    wakeup *self = sb_contest_state(trial, sizeof *self);
    trial->place_thread(trial, 0);
    self->trial = trial;
    self->wait = (sb_wait_policy)sb_trial_integer(trial, "wait");
    self->waiter_index = waiter_index;
    self->gap_steps = sb_work_steps(trial, sb_trial_integer(trial, "gap"));
    self->ns_per_tick = sb_ticks_calibrate();
    atomic_init(&self->call, sb_ticks()); /* its answer brings the parker */
    int error = pthread_create(&self->waiter, NULL, waiter_main, self);
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot start a thread: %s", strerror(error));
    await_answer(self);
    for (int i = 0; i < WARM_UP_CALLS; i++)
        wake_partner(self);
    sb_histogram_clear(&self->delays);
    self->calls = 0;
    self->parks_before = self->parks;
    return SB_OK;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    for (int64_t end = sb_after(sb_trial_integer(trial, "duration")); sb_now() < end;)
        wake_partner(trial->state);
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    const wakeup *self = trial->state;
    trial->ops = self->calls;
    trial->result = (int64_t)self->delays.samples;
    if (self->delays.samples != self->calls)
        return sb_trial_note(trial, SB_WRONG, "%" PRIu64 " calls had %" PRIu64 " answers",
                             self->calls, self->delays.samples);
    sb_trial_report(trial, "parks", (double)(self->parks - self->parks_before));
    return sb_histogram_report(&self->delays, trial);
}

static void teardown(sb_trial *trial) {
    wakeup *self = trial->state;
    make_call(self, STOP);
    pthread_join(self->waiter, NULL);
}

static const sb_param placement = {.name = "placement",
                                   .help = "on two cores, or on the two halves of one",
                                   .fallback = "cores",
                                   SB_CHOICES("cores", "siblings", "one-core", "two-cores")};

static const sb_param socket_key = {.name = "socket",
                                    .help = "the waiter's, seen from the caller",
                                    .fallback = "same",
                                    SB_CHOICES("same", "other")};

static const sb_param gap = {.name = "gap",
                             .help = "work between an answer and the next call",
                             .kind = SB_PARAM_DURATION,
                             .fallback = "100us",
                             .max = 1e8};

const sb_workload sb_workload_wakeup = {
    .name = "wakeup",
    .summary = "how soon a waiting thread runs when another CPU calls it",
    .op = "wake-up",
    .params = (const sb_param *const[]){&sb_param_wait, &placement, &socket_key, &gap,
                                        &sb_param_duration, NULL},
    .metrics = (const char *const[]){SB_HISTOGRAM_METRICS, "parks", NULL},
    .once = true,
    .check = check,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
