/*
 * Virtual threads that each sleep once: in a pinned section, as under `synchronized` in JDK 21, or
 * holding a reentrant lock. Each has a lock of its own, so only the carriers can serialise them.
 */
#include "workloads/latency/burst.h"

#include <errno.h>
#include <stealbench/lock.h>
#include <stealbench/vthread.h>
#include <sys/param.h>

enum { USUAL_MAX_CARRIERS = 256, ROUGH_NS_TO_REPLACE = 5000000 /* a pinned carrier */ };

static const sb_param param_tasks = {.name = "tasks",
                                     .help = "virtual threads, all spawned at once",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "20",
                                     .min = 1,
                                     .max = 1e5};
static const sb_param param_sleep = {.name = "sleep",
                                     .help = "how long each sleeps",
                                     .kind = SB_PARAM_DURATION,
                                     .fallback = "50ms",
                                     .max = 10e9};
static const sb_param param_section = {.name = "section",
                                       .help = "it sleeps pinned, or under a reentrant lock",
                                       .fallback = "pinned",
                                       SB_CHOICES("pinned", "lock")};

typedef struct {
    sb_burst *burst;
    int64_t sleep_ns;
} pinning;

static int sleep_fully(const pinning *state) {
    int64_t deadline = sb_after(state->sleep_ns);
    int error = sb_sleep_until(deadline);
    return !error && sb_now() < deadline ? -EBADMSG : error;
}

static int sleep_pinned(void *context, size_t index) {
    (void)index;
    sb_pin_begin();
    int error = sleep_fully(context), end_error = sb_pin_end();
    return error ? error : end_error;
}

static int sleep_under_lock(void *context, size_t index) {
    (void)index;
    sb_lock lock;
    sb_lock_init(&lock, SB_SYNC_BARGING, SB_WAIT_PARK);
    sb_lock_acquire(&lock);
    int error = sleep_fully(context), release_error = sb_lock_release(&lock);
    return error ? error : release_error;
}

/* It has no `duration`, so this is its whole length. */
static int64_t overhead_ns(const sb_trial *trial) {
    int64_t threads = sb_trial_integer(trial, "threads"),
            sleep_ns = sb_trial_integer(trial, "sleep");
    int64_t rounds = (sb_trial_integer(trial, "tasks") + threads - 1) / threads;
    if (sb_trial_is(trial, "section", "lock"))
        return sleep_ns;
    if (sb_trial_is(trial, "policy", "jdk"))
        return rounds * sleep_ns;
    int64_t waves =
        (sb_trial_integer(trial, "tasks") + USUAL_MAX_CARRIERS - 1) / USUAL_MAX_CARRIERS;
    return MIN(rounds * sleep_ns, waves * sleep_ns + rounds * ROUGH_NS_TO_REPLACE);
}

static sb_outcome setup(sb_trial *trial) {
    pinning *state = trial->state = sb_trial_allocate(trial, sizeof *state);
    state->sleep_ns = sb_trial_integer(trial, "sleep");
    sb_burst_fn *body = sb_trial_is(trial, "section", "pinned") ? sleep_pinned : sleep_under_lock;
    return sb_burst_open(&state->burst, trial, sb_placed_scheduler_options(trial), body, state);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    sb_burst_run(((pinning *)trial->state)->burst);
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    return sb_burst_report(((pinning *)trial->state)->burst);
}

static void teardown(sb_trial *trial) {
    sb_burst_close(((pinning *)trial->state)->burst);
}

const sb_workload sb_workload_pinning = {
    .name = "pinning",
    .summary = "virtual threads that each sleep once, pinned or under a lock that parks",
    .op = "thread",
    .params = (const sb_param *const[]){&param_tasks, &param_sleep, &param_section, SB_BURST_PARAMS,
                                        NULL},
    .metrics = (const char *const[]){SB_BURST_METRICS, NULL},
    .once = true,
    .overhead_ns = overhead_ns,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
