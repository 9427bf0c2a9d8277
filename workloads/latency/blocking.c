/*
 * The latency of short requests beside hogs: long tasks that sleep or compute, and come in a burst
 * every period. Hogs may declare that they block, or be given a second pool on the same CPUs.
 */
#include "workloads/forkjoin/placed_pool.h"
#include "workloads/latency/open_loop.h"
#include "workloads/measure/work.h"

#include <errno.h>
#include <stealbench/unstable.h>
#include <string.h>

enum { MAX_HOGS = 1000000 };

static const sb_param param_hogs = {.name = "hogs",
                                    .help = "long tasks submitted each period",
                                    .kind = SB_PARAM_INTEGER,
                                    .fallback = "2",
                                    .max = SB_MAX_THREADS};
static const sb_param param_hog = {.name = "hog",
                                   .help = "how long each takes",
                                   .kind = SB_PARAM_DURATION,
                                   .fallback = "10ms",
                                   .max = 10e9};
static const sb_param param_period = {.name = "period",
                                      .help = "between two bursts of hogs",
                                      .kind = SB_PARAM_DURATION,
                                      .fallback = "30ms",
                                      .min = 1e4,
                                      .max = 3600e9};
static const sb_param param_hog_kind = {.name = "hog_kind",
                                        .help = "how a hog spends its time",
                                        .fallback = "sleep",
                                        SB_CHOICES("sleep", "compute")};
static const sb_param param_blocking = {.name = "blocking",
                                        .help = "whether a hog calls sb_blocking_begin first",
                                        .fallback = "unmanaged",
                                        SB_CHOICES("unmanaged", "managed")};
static const sb_param param_pools = {.name = "pools",
                                     .help = "hogs share the requests' pool, or have one like it",
                                     .fallback = "shared",
                                     SB_CHOICES("shared", "separate")};

typedef struct blocking blocking;

typedef struct {
    sb_task task;
    blocking *state;
    unsigned runs;
} counted_task;

struct blocking {
    sb_placed_pool for_requests, for_hogs; /* the second has no pool with pools=shared */
    sb_open_loop *loop;
    sb_timeline *timeline;
    unsigned first_hog_lane; /* in the timeline, the second pool's workers follow the first's */
    uint64_t service_steps, hog_steps;
    int64_t hog_ns;
    size_t burst, task_count;
    bool hogs_sleep, is_managed, is_traced;
    counted_task tasks[]; /* the requests, and then the hogs */
};

static int64_t hog_count(const sb_trial *trial) {
    int64_t period = sb_trial_integer(trial, "period");
    int64_t bursts = (sb_trial_integer(trial, "duration") + period - 1) / period;
    return bursts * sb_trial_integer(trial, "hogs");
}

static const char *check(const sb_trial *trial) {
    if (hog_count(trial) > MAX_HOGS)
        return "hogs times duration / period is over 1,000,000 tasks";
    return sb_open_loop_check(trial);
}

static bool ignores(const sb_trial *trial, const char *key) {
    if (sb_trial_integer(trial, "hogs") > 0)
        return false;
    /* An idle second pool costs nothing only if its workers sleep. */
    if (SB_KEY_IS(key, "pools"))
        return sb_wait_policy_parks((sb_wait_policy)sb_trial_integer(trial, "wait"));
    return SB_KEY_IS(key, "hog", "period", "hog_kind", "blocking");
}

static int serve(sb_worker *worker, sb_task *task) {
    counted_task *self = (counted_task *)task;
    const blocking *state = self->state;
    size_t index = (size_t)(self - state->tasks);
    if (state->is_traced)
        sb_open_loop_trace_start(state->loop, index);
    self->runs++;
    sb_work_keep(sb_work(index, state->service_steps));
    sb_open_loop_finish(state->loop, index);
    if (state->is_traced)
        sb_timeline_ran(state->timeline, sb_worker_index(worker), "request",
                        state->loop->traced[index].first.began);
    return 0;
}

static int hog(sb_worker *worker, sb_task *task) {
    counted_task *self = (counted_task *)task;
    const blocking *state = self->state;
    int64_t since = state->is_traced ? sb_now() : 0;
    int error = state->is_managed ? sb_blocking_begin() : 0;
    if (error)
        return error;
    self->runs++;
    if (state->hogs_sleep)
        sb_sleep_thread_until(sb_after(state->hog_ns));
    else
        sb_work_keep(sb_work((uintptr_t)self, state->hog_steps));
    if (state->is_managed)
        sb_blocking_end();
    sb_timeline_ran(state->timeline, state->first_hog_lane + sb_worker_index(worker), "hog", since);
    return 0;
}

static sb_pool *hog_pool(const blocking *state) {
    return state->for_hogs.pool ? state->for_hogs.pool : state->for_requests.pool;
}

static void submit_request(void *context, size_t index) {
    blocking *state = context;
    sb_pool_submit(state->for_requests.pool, &state->tasks[index].task);
}

static void submit_burst(void *context, size_t index) {
    blocking *state = context;
    counted_task *hogs = &state->tasks[state->loop->count + index * state->burst];
    for (size_t i = 0; i < state->burst; i++)
        sb_pool_submit(hog_pool(state), &hogs[i].task);
}

static void teardown(sb_trial *trial) {
    blocking *state = trial->state;
    sb_placed_pool_close(&state->for_hogs);
    sb_placed_pool_close(&state->for_requests);
    sb_timeline_destroy(state->timeline);
}

static blocking *create(const sb_trial *trial, sb_open_loop *loop) {
    size_t task_count = loop->count + (size_t)hog_count(trial);
    blocking *state = sb_trial_allocate(trial, sizeof *state + task_count * sizeof(counted_task));
    *state = (blocking){.loop = loop,
                        .service_steps = sb_work_steps(trial, sb_trial_integer(trial, "service")),
                        .hog_steps = sb_work_steps(trial, sb_trial_integer(trial, "hog")),
                        .hog_ns = sb_trial_integer(trial, "hog"),
                        .burst = (size_t)sb_trial_integer(trial, "hogs"),
                        .task_count = task_count,
                        .hogs_sleep = sb_trial_is(trial, "hog_kind", "sleep"),
                        .is_managed = sb_trial_is(trial, "blocking", "managed"),
                        .is_traced = loop->traced != NULL};
    for (size_t i = 0; i < task_count; i++) {
        state->tasks[i] = (counted_task){.state = state};
        sb_task_init(&state->tasks[i].task, i < loop->count ? serve : hog);
    }
    return state;
}

static sb_outcome setup(sb_trial *trial) {
    blocking *state = trial->state = create(trial, sb_open_loop_create(trial));
    sb_pool_options options = sb_placed_pool_options(trial);
    state->timeline = sb_timeline_create(trial, "request");
    sb_outcome outcome = sb_placed_pool_open(&state->for_requests, trial, options);
    if (outcome == SB_OK && sb_trial_is(trial, "pools", "separate")) {
        state->first_hog_lane = options.parallelism;
        outcome = sb_placed_pool_open(&state->for_hogs, trial, options);
    }
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static void begin(sb_trial *trial) {
    sb_placed_pool_begin(&((blocking *)trial->state)->for_requests);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    blocking *state = trial->state;
    sb_timeline_start(state->timeline);
    sb_open_loop_run(state->loop, &(sb_open_loop_plan){.issue = submit_request,
                                                       .tick = state->burst ? submit_burst : NULL,
                                                       .period = sb_trial_integer(trial, "period"),
                                                       .context = state});
    for (size_t i = 0; i < state->loop->count; i++)
        if (sb_task_wait(&state->tasks[i].task, state->loop->cutoff) == -ETIMEDOUT)
            break;
    sb_timeline_stop(state->timeline);
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    blocking *state = trial->state;
    sb_placed_pool_report(&state->for_requests, trial);
    sb_pool_shutdown_now(state->for_requests.pool);
    sb_pool_shutdown_now(hog_pool(state));
    for (size_t i = 0; i < state->task_count; i++) {
        int error = sb_task_wait(&state->tasks[i].task, SB_FOREVER);
        if (error && error != -ECANCELED)
            return sb_trial_note(trial, SB_FAILED, "a task failed: %s", strerror(-error));
        if (state->tasks[i].runs != (error ? 0 : 1))
            return sb_trial_note(trial, SB_WRONG, "task %zu ran %u times", i, state->tasks[i].runs);
    }
    sb_timeline_load load = {"hog", (unsigned)sb_trial_integer(trial, "threads"),
                             state->is_managed || state->for_hogs.pool};
    sb_outcome outcome = sb_open_loop_explain(state->loop, trial, state->timeline, load);
    return outcome == SB_OK ? sb_open_loop_report(state->loop, trial) : outcome;
}

const sb_workload sb_workload_blocking = {
    .name = "blocking",
    .summary = "the latency of short requests beside long tasks that sleep or compute",
    .op = "request served",
    .params =
        (const sb_param *const[]){&sb_param_rate, &sb_param_service, &param_hogs, &param_hog,
                                  &param_period, &param_hog_kind, &param_blocking, &param_pools,
                                  &sb_param_duration, SB_POOL_PARAMS, &sb_param_trace, NULL},
    .metrics = (const char *const[]){SB_POOL_METRICS, SB_OPEN_LOOP_METRICS, SB_TAIL_METRICS, NULL},
    .once = true,
    .check = check,
    .ignores = ignores,
    .setup = setup,
    .begin = begin,
    .run = run,
    .verify = verify,
    .teardown = teardown};
