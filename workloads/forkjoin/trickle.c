/* A nearly idle pool: what its waiting costs in CPU time, and how soon a lone task starts. */
#include "workloads/forkjoin/placed_pool.h"
#include "workloads/measure/background.h"
#include "workloads/measure/histogram.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/prctl.h>
#include <time.h>

enum { MAX_TASKS = 10000000, MAX_CPUS = 8192 };

static const sb_param param_impl = {
    .name = "impl", .help = "the runtime", .fallback = "pool", SB_CHOICES("pool")};
static const sb_param param_interval = {.name = "interval",
                                        .help = "between two tasks",
                                        .kind = SB_PARAM_DURATION,
                                        .fallback = "1ms",
                                        .min = 1e3,
                                        .max = 60e9};

typedef struct {
    sb_task task;
    int64_t submitted, started;
} timed_task;

typedef struct {
    sb_placed_pool placed;
    sb_histogram delays;
    int64_t count;
    timed_task tasks[];
} trickle;

static int64_t task_count(const sb_trial *trial) {
    return sb_trial_integer(trial, "duration") / sb_trial_integer(trial, "interval");
}

static const char *check(const sb_trial *trial) {
    if (task_count(trial) < 1)
        return "duration is shorter than interval";
    return task_count(trial) > MAX_TASKS ? "duration / interval is over 10,000,000 tasks" : NULL;
}

static int note_start(sb_worker *worker, sb_task *task) {
    (void)worker;
    ((timed_task *)task)->started = sb_now();
    return 0;
}

static sb_outcome setup(sb_trial *trial) {
    int64_t count = task_count(trial);
    trickle *state = trial->state =
        sb_trial_allocate(trial, sizeof *state + (size_t)count * sizeof(timed_task));
    state->count = count;
    for (int64_t i = 0; i < count; i++)
        sb_task_init(&state->tasks[i].task, note_start);
    sb_outcome outcome = sb_placed_pool_open(&state->placed, trial, sb_placed_pool_options(trial));
    prctl(PR_SET_TIMERSLACK, 1);
    return outcome;
}

/* Left alone, the submitter stays on the CPU where `setup` ran, which is a worker's. The two would
 * then wait for each other's time slices, and that is not the delay of the pool. */
static bool leave_workers_cpus(const sb_trial *trial) {
    cpu_set_t others[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof others, others) != 0)
        return false;
    for (unsigned i = 0; i < trial->cpu_count; i++)
        CPU_CLR_S(trial->cpus[i], sizeof others, others);
    return sched_setaffinity(0, sizeof others, others) == 0;
}

static void begin(sb_trial *trial) {
    if (!leave_workers_cpus(trial))
        sb_trial_note(trial, SB_OK, "the submitter shares a CPU with a worker");
    sb_background_start();
    sb_placed_pool_begin(&((trickle *)trial->state)->placed);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    trickle *state = trial->state;
    int64_t interval = sb_trial_integer(trial, "interval"), due = sb_now();
    for (int64_t i = 0; i < state->count; i++) {
        due += interval;
        struct timespec until = {due / 1000000000, due % 1000000000};
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) != 0) {
        }
        /* From the submission, not from `due`: the submitter's own wake-up is not the pool's. */
        state->tasks[i].submitted = sb_now();
        sb_pool_submit(state->placed.pool, &state->tasks[i].task);
    }
    for (int64_t i = 0; i < state->count; i++)
        sb_task_wait(&state->tasks[i].task, SB_FOREVER);
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    trickle *state = trial->state;
    sb_placed_pool_report(&state->placed, trial);
    for (const timed_task *each = state->tasks; each < state->tasks + state->count; each++)
        if (each->started)
            sb_histogram_record(&state->delays, each->started - each->submitted);
    trial->ops = state->delays.samples;
    trial->result = (int64_t)state->delays.samples;
    if (trial->result != state->count)
        return sb_trial_note(trial, SB_WRONG, "%" PRId64 " of %" PRId64 " tasks ran", trial->result,
                             state->count);
    return sb_histogram_report(&state->delays, trial);
}

static void teardown(sb_trial *trial) {
    sb_placed_pool_close(&((trickle *)trial->state)->placed);
}

const sb_workload sb_workload_trickle = {
    .name = "trickle",
    .summary = "one empty task each interval: the CPU cost and start delay of a nearly idle pool",
    .op = "task",
    .params = (const sb_param *const[]){&param_interval, &sb_param_duration, &param_impl,
                                        SB_POOL_PARAMS, &sb_param_background, NULL},
    .metrics = (const char *const[]){SB_POOL_METRICS, SB_HISTOGRAM_METRICS, NULL},
    .once = true,
    .check = check,
    .fork_bystanders = sb_background_fork,
    .setup = setup,
    .begin = begin,
    .run = run,
    .end = sb_background_stop,
    .verify = verify,
    .teardown = teardown};
