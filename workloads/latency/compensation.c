/*
 * Virtual threads that make declared blocking calls, for which the scheduler starts spare carriers.
 * A semaphore may limit how many are in such a call at once.
 */
#include "workloads/latency/burst.h"
#include "workloads/latency/disk_file.h"
#include "workloads/latency/open_loop.h"
#include "workloads/latency/spares.h"
#include "workloads/measure/random.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"

#include <stdlib.h>
#include <stealbench/offload.h>
#include <stealbench/semaphore.h>
#include <string.h>
#include <unistd.h>

enum { ROUGH_NS_PER_TASK = 100000, ROUGH_NS_PER_READ = 30000 };

static const sb_param param_tasks = {.name = "tasks",
                                     .help = "virtual threads, all spawned at once",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "400",
                                     .min = 1,
                                     .max = 2e4};
static const sb_param param_call = {.name = "call",
                                    .help = "a read of 16 KiB from a disk, or a plain wait",
                                    .fallback = "read",
                                    SB_CHOICES("read", "wait")};
static const sb_param param_calls = {.name = "calls",
                                     .help =
                                         "how many each thread makes, each followed by `service`",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "1",
                                     .min = 1,
                                     .max = 1e4};
static const sb_param param_sleep = {.name = "sleep",
                                     .help = "how long one blocks, with call=wait",
                                     .kind = SB_PARAM_DURATION,
                                     .fallback = "100ms",
                                     .max = 10e9};
static const sb_param param_permits = {.name = "permits",
                                       .help = "threads in a call at once; 0 for no semaphore",
                                       .kind = SB_PARAM_INTEGER,
                                       .fallback = "0",
                                       .max = 1e6};

static const sb_param param_via = {
    .name = "via",
    .help = "a call blocks its carrier and says so, or runs on a helper thread of sb_offload",
    .fallback = "carrier",
    SB_CHOICES("carrier", "offload")};

typedef struct {
    sb_burst *burst;
    sb_semaphore permits;
    bool is_limited, offloads;
    int file;
    sb_disk_block *buffers; /* one a thread; NULL with call=wait */
    int64_t calls, sleep_ns;
    uint64_t seed, service_steps;
} compensation;

static const char *check(const sb_trial *trial) {
    return sb_spare_params_check(trial, (unsigned)sb_trial_integer(trial, "threads"));
}

static bool ignores(const sb_trial *trial, const char *key) {
    return SB_KEY_IS(key, "sleep") && sb_trial_is(trial, "call", "read");
}

/* It has no `duration`, so this is its whole length. */
static int64_t overhead_ns(const sb_trial *trial) {
    int64_t cap = sb_trial_integer(trial, "max_pool_size");
    int64_t permits = sb_trial_integer(trial, "permits"), at_once = cap ? cap : 256;
    if (permits && permits < at_once)
        at_once = permits;
    int64_t tasks = sb_trial_integer(trial, "tasks"), rounds = (tasks + at_once - 1) / at_once;
    int64_t one_call_each = sb_trial_is(trial, "call", "wait")
                                ? rounds * sb_trial_integer(trial, "sleep")
                                : tasks * ROUGH_NS_PER_READ;
    return tasks * ROUGH_NS_PER_TASK + sb_trial_integer(trial, "calls") * one_call_each;
}

typedef struct {
    const compensation *state;
    size_t index;
    uint64_t random;
    int error;
} slow_call;

static void make_call(void *argument) {
    slow_call *call = argument;
    const compensation *state = call->state;
    if (state->buffers)
        call->error = sb_disk_file_read(state->file, call->random, &state->buffers[call->index]);
    else
        sb_sleep_thread_until(sb_after(state->sleep_ns));
}

/* With no deadline and no interrupt, an offloaded call is never abandoned while it runs. */
static int block(compensation *state, size_t index, uint64_t random) {
    slow_call call = {state, index, random, 0};
    int error =
        state->offloads ? sb_offload(make_call, NULL, &call, SB_FOREVER) : sb_blocking_begin();
    if (!error && !state->offloads) {
        make_call(&call);
        sb_blocking_end();
    }
    return error ? error : call.error;
}

static int make_calls(void *context, size_t index) {
    compensation *state = context;
    uint64_t random = state->seed + index;
    int error = 0;
    for (int64_t call = 0; call < state->calls && !error; call++) {
        if (state->is_limited)
            sb_semaphore_acquire(&state->permits, 1);
        error = block(state, index, sb_random_next(&random));
        if (state->is_limited)
            sb_semaphore_release(&state->permits, 1);
        sb_work_keep(sb_work(random, state->service_steps));
    }
    return error;
}

static sb_outcome prepare_reads(compensation *state, sb_trial *trial) {
    size_t size = (size_t)sb_trial_integer(trial, "tasks") * sizeof(sb_disk_block);
    sb_outcome outcome = sb_disk_file_open(&state->file, trial);
    if (outcome != SB_OK)
        return outcome;
    state->buffers = aligned_alloc(sizeof(sb_disk_block), size);
    if (!state->buffers) {
        close(state->file);
        return sb_trial_note(trial, SB_FAILED, "out of memory");
    }
    memset(state->buffers, 1, size); /* so that the window takes no page faults for them */
    return SB_OK;
}

static void teardown(sb_trial *trial) {
    compensation *state = trial->state;
    if (state->burst)
        sb_burst_close(state->burst);
    if (state->buffers)
        close(state->file);
    free(state->buffers);
}

static sb_outcome setup(sb_trial *trial) {
    compensation *state = trial->state = sb_trial_allocate(trial, sizeof *state);
    int64_t permits = sb_trial_integer(trial, "permits");
    *state =
        (compensation){.is_limited = permits > 0,
                       .offloads = sb_trial_is(trial, "via", "offload"),
                       .calls = sb_trial_integer(trial, "calls"),
                       .sleep_ns = sb_trial_integer(trial, "sleep"),
                       .seed = trial->seed,
                       .service_steps = sb_work_steps(trial, sb_trial_integer(trial, "service"))};
    sb_semaphore_init(&state->permits, (uint32_t)permits, SB_SYNC_BARGING, SB_WAIT_PARK);
    sb_scheduler_options options = sb_placed_scheduler_options(trial);
    sb_spare_params_apply(trial, &options);
    sb_outcome outcome = sb_trial_is(trial, "call", "read") ? prepare_reads(state, trial) : SB_OK;
    if (outcome == SB_OK)
        outcome = sb_burst_open(&state->burst, trial, options, make_calls, state);
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    sb_burst_run(((compensation *)trial->state)->burst);
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    compensation *state = trial->state;
    sb_outcome outcome = sb_burst_report(state->burst);
    trial->ops *= (uint64_t)state->calls;
    return outcome;
}

const sb_workload sb_workload_compensation = {
    .name = "compensation",
    .summary = "virtual threads in declared blocking calls, and the carriers that those start",
    .op = "blocking call",
    .params = (const sb_param *const[]){&param_tasks, &param_call, &param_calls, &param_sleep,
                                        &sb_param_service, &param_permits, &param_via,
                                        SB_SPARE_PARAMS, SB_BURST_PARAMS, NULL},
    .metrics = (const char *const[]){SB_BURST_METRICS, NULL},
    .once = true,
    .check = check,
    .overhead_ns = overhead_ns,
    .ignores = ignores,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
