/*
 * Starvation. A bully for each worker keeps that worker's own queue from ever being empty: in a
 * pool it is a task that forks its successor, among virtual threads a pair that unpark each other.
 * Victims become runnable meanwhile, released by an outside thread or by the first bully, and only
 * note when they ran.
 */
#include "workloads/forkjoin/placed_pool.h"
#include "workloads/latency/open_loop.h"
#include "workloads/measure/timeline.h"
#include "workloads/measure/work.h"
#include "workloads/peers/process.h"
#include "workloads/peers/registry.h"
#include "workloads/vthread/placed_scheduler.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stealbench/latch.h>
#include <stealbench/vthread.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_BULLIES = 1024,
    MAX_VICTIMS = 1000,
    TURN_NS = 1000,
    POLL_NS = 1000000,
    /* A victim counts as starved only after the first bully has had this many more turns. A process
     * that merely lost its CPU is then not taken for starvation. */
    TURNS_TO_STARVE = 10000
};

static const sb_param param_impl = {.name = "impl",
                                    .help =
                                        "our virtual threads, tasks of our pool, or Java's threads",
                                    .fallback = "vthread",
                                    SB_CHOICES("vthread", "pool", SB_STARVE_PEERS)};
static const sb_param param_victim = {.name = "victim",
                                      .help = "victims come from another thread, or from a bully",
                                      .fallback = "outside",
                                      SB_CHOICES("outside", "local")};
static const sb_param param_victims = {.name = "victims",
                                       .help = "how many, evenly over the first half of the window",
                                       .kind = SB_PARAM_INTEGER,
                                       .fallback = "20",
                                       .min = 1,
                                       .max = MAX_VICTIMS};

typedef struct starve starve;

typedef struct {
    sb_job job;
    starve *state;
    sb_parker *parker;
    _Atomic int64_t released, ran; /* 0 until then */
    pid_t carrier;                 /* that ran it; only with trace=on */
} victim;

typedef struct {
    _Alignas(2 * SB_CACHE_LINE) sb_job job;
    starve *state;
    sb_parker *parkers[2];
    atomic_uint threads_started;
    _Atomic uint64_t turns; /* its parity says whose turn it is */
} bully;

struct starve {
    sb_placed_pool for_tasks;
    sb_placed_scheduler for_threads;
    sb_peer_process *peer;
    sb_timeline *timeline;
    size_t bully_count, victim_count;
    uint64_t turn_steps;
    int64_t start, end, duration;
    bool victims_are_local, is_traced;
    sb_latch ready, gate;
    atomic_bool is_over;
    atomic_size_t released_count, runs;
    _Atomic uint64_t turns_at_release;
    sb_histogram waits, unserved;
    victim victims[MAX_VICTIMS];
    bully bullies[MAX_BULLIES];
};

static const char *check(const sb_trial *trial) {
    return sb_trial_integer(trial, "threads") > MAX_BULLIES ? "threads is over 1,024" : NULL;
}

static bool ignores(const sb_trial *trial, const char *key) {
    if (SB_KEY_IS(key, "policy"))
        return !sb_trial_is(trial, "impl", "vthread");
    return SB_KEY_IS(key, "order", "wait", "scan", "deque") && !sb_trial_is(trial, "impl", "pool");
}

static int64_t next_release(const starve *state) {
    int64_t gap = state->duration / (2 * (int64_t)state->victim_count);
    return state->released_count == state->victim_count
               ? SB_FOREVER
               : state->start + gap * ((int64_t)state->released_count + 1);
}

/* `worker` is NULL unless the caller is a task. */
static void release_victim(starve *state, sb_worker *worker) {
    victim *next = &state->victims[state->released_count];
    next->released = sb_now();
    if (worker)
        sb_fork(worker, &next->job.task);
    else if (state->for_tasks.pool)
        sb_pool_submit(state->for_tasks.pool, &next->job.task);
    else
        sb_unpark(next->parker);
    state->turns_at_release = state->bullies[0].turns;
    state->released_count++;
}

static void note_run(victim *self) {
    self->ran = sb_now();
    if (self->state->is_traced)
        self->carrier = gettid();
    self->state->runs++;
}

static void take_turn(bully *self, sb_worker *worker) {
    starve *state = self->state;
    sb_work_keep(sb_work(self->turns, state->turn_steps));
    if (state->victims_are_local && self == state->bullies && sb_now() >= next_release(state))
        release_victim(state, worker);
    self->turns++;
}

static void victim_task(sb_worker *worker, sb_job *job) {
    victim *self = (victim *)job;
    note_run(self);
    sb_timeline_ran(self->state->timeline, sb_worker_index(worker), "victim", self->ran);
}

static void bully_task(sb_worker *worker, sb_job *job) {
    bully *self = (bully *)job;
    int64_t since = sb_now();
    take_turn(self, worker);
    sb_timeline_ran(self->state->timeline, sb_worker_index(worker), "bully", since);
    if (!self->state->is_over) {
        sb_job_init(job, bully_task, NULL);
        sb_fork(worker, &job->task);
    }
}

static void *victim_thread(void *argument) {
    victim *self = argument;
    sb_timeline_take_role(self->state->timeline, "victim");
    self->parker = sb_parker_self();
    sb_latch_count_down(&self->state->ready);
    while (!self->released && !self->state->is_over)
        sb_park(SB_FOREVER);
    note_run(self);
    return NULL;
}

static void *bully_thread(void *argument) {
    bully *self = argument;
    starve *state = self->state;
    unsigned side = self->threads_started++;
    self->parkers[side] = sb_parker_self();
    sb_latch_count_down(&state->ready);
    sb_latch_wait(&state->gate);
    while (!state->is_over) {
        if (self->turns % 2 == side) {
            take_turn(self, NULL);
            sb_unpark(self->parkers[1 - side]);
        }
        sb_park(SB_FOREVER);
    }
    return NULL;
}

/* Lets every bully and victim end, and waits for that. */
static void close_runtime(starve *state) {
    state->is_over = true;
    if (state->for_tasks.pool)
        sb_placed_pool_close(&state->for_tasks);
    if (!state->for_threads.scheduler)
        return;
    sb_latch_count_down(&state->gate);
    for (size_t i = 0; i < state->victim_count; i++)
        sb_unpark(state->victims[i].parker);
    for (size_t i = 0; i < 2 * state->bully_count; i++)
        sb_unpark(state->bullies[i / 2].parkers[i % 2]);
    sb_placed_scheduler_close(&state->for_threads);
}

static void teardown(sb_trial *trial) {
    starve *state = trial->state;
    if (state->peer)
        sb_peer_stop(state->peer);
    close_runtime(state);
    sb_timeline_destroy(state->timeline);
}

static sb_outcome open_threads(starve *state, sb_trial *trial) {
    sb_scheduler_options options = sb_placed_scheduler_options(trial);
    sb_timeline_attach(state->timeline, &options);
    sb_outcome outcome = sb_placed_scheduler_open(&state->for_threads, trial, options);
    if (outcome != SB_OK)
        return outcome;
    size_t victims = state->victim_count, count = victims + 2 * state->bully_count;
    sb_scheduler *scheduler = state->for_threads.scheduler;
    sb_latch_init(&state->ready, (uint32_t)count, SB_WAIT_PARK);
    sb_latch_init(&state->gate, 1, SB_WAIT_PARK);
    for (size_t i = 0; i < count; i++) {
        int error = i < victims
                        ? sb_vthread_spawn(scheduler, NULL, victim_thread, &state->victims[i])
                        : sb_vthread_spawn(scheduler, NULL, bully_thread,
                                           &state->bullies[(i - victims) / 2]);
        if (error)
            sb_latch_count_down(&state->ready);
        if (error && outcome == SB_OK)
            outcome = sb_trial_note(trial, SB_FAILED, "cannot spawn: %s", strerror(-error));
    }
    sb_latch_wait(&state->ready);
    return outcome;
}

static sb_outcome open_peer(starve *state, sb_trial *trial) {
    if (sb_trial_is(trial, "trace", "on"))
        return sb_trial_note(trial, SB_SKIPPED, "trace=on needs impl=vthread or impl=pool");
    char steps[48], turns[48];
    snprintf(steps, sizeof steps, "turn_steps=%" PRIu64, state->turn_steps);
    snprintf(turns, sizeof turns, "turns_to_starve=%d", TURNS_TO_STARVE);
    return sb_peer_start(&state->peer, trial, sb_peer_of(trial)->program,
                         (const char *const[]){steps, turns, NULL});
}

static sb_outcome setup(sb_trial *trial) {
    sb_timeline *timeline = sb_timeline_create(trial, "bully");
    starve *state = trial->state = sb_trial_allocate(trial, sizeof *state);
    *state = (starve){.timeline = timeline,
                      .bully_count = (size_t)sb_trial_integer(trial, "threads"),
                      .victim_count = (size_t)sb_trial_integer(trial, "victims"),
                      .turn_steps = sb_work_steps(trial, TURN_NS),
                      .duration = sb_trial_integer(trial, "duration"),
                      .victims_are_local = sb_trial_is(trial, "victim", "local"),
                      .is_traced = sb_trial_is(trial, "trace", "on")};
    for (size_t i = 0; i < state->victim_count; i++) {
        state->victims[i].state = state;
        sb_job_init(&state->victims[i].job, victim_task, NULL);
    }
    for (size_t i = 0; i < state->bully_count; i++) {
        state->bullies[i].state = state;
        sb_job_init(&state->bullies[i].job, bully_task, NULL);
    }
    sb_outcome outcome;
    if (sb_trial_is(trial, "impl", "pool"))
        outcome = sb_placed_pool_open(&state->for_tasks, trial, sb_placed_pool_options(trial));
    else if (sb_trial_is(trial, "impl", "vthread"))
        outcome = open_threads(state, trial);
    else
        outcome = open_peer(state, trial);
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static void start_bullies(starve *state) {
    if (state->for_tasks.pool) {
        sb_placed_pool_begin(&state->for_tasks);
        for (size_t i = 0; i < state->bully_count; i++)
            sb_pool_submit(state->for_tasks.pool, &state->bullies[i].job.task);
    } else {
        sb_placed_scheduler_begin(&state->for_threads);
        sb_latch_count_down(&state->gate);
    }
}

static bool is_outcome_known(const starve *state) {
    return state->released_count == state->victim_count &&
           (state->runs == state->victim_count ||
            state->bullies[0].turns - state->turns_at_release >= TURNS_TO_STARVE);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    starve *state = trial->state;
    if (state->peer)
        return sb_peer_run(state->peer, iterations);
    sb_timeline_start(state->timeline);
    state->start = sb_now();
    start_bullies(state);
    while (!state->victims_are_local && state->released_count < state->victim_count) {
        sb_sleep_thread_until(next_release(state));
        release_victim(state, NULL);
    }
    sb_sleep_thread_until(state->start + state->duration);
    while (!is_outcome_known(state))
        sb_sleep_thread_until(sb_after(POLL_NS));
    sb_timeline_stop(state->timeline);
    state->end = sb_now();
    state->is_over = true;
    return SB_OK;
}

static sb_outcome report_waits(sb_trial *trial, const sb_histogram *waits,
                               const sb_histogram *unserved) {
    trial->ops = waits->samples - unserved->samples;
    trial->result = (int64_t)trial->ops;
    sb_trial_report(trial, "unserved", (double)unserved->samples);
    if (unserved->samples > 0)
        sb_trial_note(trial, SB_OK, "with unserved victims, waits are lower bounds");
    return sb_histogram_report_cut_off(waits, unserved, SB_CUT_OFF_STARVED, trial);
}

static sb_outcome verify_peer(starve *state, sb_trial *trial) {
    sb_peer_process *peer = state->peer;
    sb_outcome outcome = sb_peer_report(peer);
    if (outcome != SB_OK)
        return outcome;
    if (peer->histogram.samples != state->victim_count ||
        trial->ops + peer->cut_off.samples != state->victim_count)
        return sb_trial_note(trial, SB_WRONG, "the peer lost victims");
    return report_waits(trial, &peer->histogram, &peer->cut_off);
}

/* A victim's wait runs from its release to its start, so it is all spent in a queue. */
static sb_outcome explain(const starve *state, sb_trial *trial) {
    sb_request requests[MAX_VICTIMS];
    for (size_t i = 0; i < state->victim_count; i++) {
        const victim *each = &state->victims[i];
        requests[i] = (sb_request){.due = each->released,
                                   .finished = each->ran < state->end ? each->ran : state->end,
                                   .first = {each->released, each->ran, each->carrier}};
    }
    sb_timeline_load load = {.long_role = "", .parallelism = (unsigned)state->bully_count};
    sb_timeline_explain(state->timeline, trial, load, requests, state->victim_count);
    return sb_timeline_write(state->timeline, trial);
}

static sb_outcome verify(sb_trial *trial) {
    starve *state = trial->state;
    if (!sb_trial_is(trial, "impl", "vthread"))
        sb_trial_note(trial, SB_OK, "impl=%s ignores policy", sb_trial_choice(trial, "impl"));
    if (state->peer)
        return verify_peer(state, trial);
    if (state->for_tasks.pool)
        sb_placed_pool_report(&state->for_tasks, trial);
    else
        sb_placed_scheduler_report(&state->for_threads, trial);
    close_runtime(state);
    if (state->runs != state->victim_count)
        return sb_trial_note(trial, SB_WRONG, "%zu victims ran %zu times once the bullies had left",
                             state->victim_count, (size_t)state->runs);
    for (const victim *each = state->victims; each < state->victims + state->victim_count; each++) {
        bool is_served = each->ran < state->end;
        int64_t wait = (is_served ? each->ran : state->end) - each->released;
        sb_histogram_record(&state->waits, wait);
        if (!is_served)
            sb_histogram_record(&state->unserved, wait);
        sb_timeline_waited(state->timeline, each->released, each->ran);
    }
    sb_outcome outcome = explain(state, trial);
    return outcome == SB_OK ? report_waits(trial, &state->waits, &state->unserved) : outcome;
}

const sb_workload sb_workload_starve = {
    .name = "starve",
    .summary = "how long victims wait while bullies keep every worker's own queue full",
    .op = "victim served",
    .params =
        (const sb_param *const[]){&param_impl, &param_victim, &param_victims, &sb_param_duration,
                                  &sb_param_policy, SB_POOL_PARAMS, &sb_param_trace, NULL},
    .metrics = (const char *const[]){SB_POOL_METRICS, SB_HISTOGRAM_METRICS, "unserved",
                                     SB_TAIL_METRICS, NULL},
    .once = true,
    .check = check,
    .overhead_ns = sb_peer_overhead_ns,
    .ignores = ignores,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
