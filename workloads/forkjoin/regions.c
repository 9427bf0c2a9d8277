/*
 * Short parallel regions, started one after another as an ordinary program does: from its main
 * thread, with default options, and with no thread pinned to a CPU of its own.
 */
#include "workloads/forkjoin/peer_runtime.h"
#include "workloads/forkjoin/region_kernels.h"
#include "workloads/measure/background.h"
#include "workloads/measure/work.h"

#include <stealbench/parallel.h>

#include <string.h>

/* An idle worker of some runtimes spins for milliseconds, and is asleep when a slice begins. */
enum { SHORTEST_SLICE_NS = 4000000 };

/* A process is one trial. */
static struct {
    sb_pool *pool;
    const sb_peer_regions *runtime;
    const sb_region_kernel *kernel;
    sb_peer_schedule schedule;
    uint64_t gap_steps;
    bool is_inside;
} state;

static void loop_serially(const sb_peer_loop *loop) {
    loop->body(loop->context, 0, loop->count);
}

static void sort_serially(sb_peer_partition *partition, uint32_t *keys, size_t count) {
    for (size_t lower; (lower = partition(keys, count)) != 0; count = lower)
        sort_serially(partition, keys + lower, count - lower);
}

static void loop_in_pool(const sb_peer_loop *loop) {
    sb_parallel_for(state.pool, 0, loop->count, 0, loop->body, loop->context);
}

typedef struct {
    sb_task task;
    sb_peer_partition *partition;
    uint32_t *keys;
    size_t count;
} sort_task;

static int sort_part(sb_worker *worker, sb_task *task) {
    const sort_task *self = (sort_task *)task;
    size_t split = self->partition(self->keys, self->count);
    if (split == 0)
        return 0;
    sort_task lower = {.partition = self->partition, .keys = self->keys, .count = split};
    sort_task upper = {
        .partition = self->partition, .keys = self->keys + split, .count = self->count - split};
    sb_task_init(&upper.task, sort_part);
    sb_fork(worker, &upper.task);
    sort_part(worker, &lower.task);
    return sb_join(worker, &upper.task);
}

static void sort_in_pool(sb_peer_partition *partition, uint32_t *keys, size_t count) {
    sort_task whole = {.partition = partition, .count = count};
    whole.keys = keys;
    sb_task_init(&whole.task, sort_part);
    sb_pool_invoke(state.pool, &whole.task);
}

static sb_outcome open_pool(sb_trial *trial, unsigned threads) {
    static const sb_peer_regions in_pool = {.loop = loop_in_pool, .quicksort = sort_in_pool};
    state.runtime = &in_pool;
    bool is_common = sb_trial_is(trial, "impl", "common");
    if (is_common && threads != sb_usable_cpus())
        return sb_trial_note(trial, SB_SKIPPED, "the common pool needs threads=%u here",
                             sb_usable_cpus());
    state.is_inside = !is_common && sb_trial_is(trial, "caller", "task");
    sb_pool_options options = {
        .parallelism = threads,
        .caller = sb_trial_is(trial, "caller", "works") ? SB_CALLER_TAKES_PART : SB_CALLER_WAITS};
    int error = is_common ? sb_pool_common(&state.pool) : sb_pool_create(&state.pool, &options);
    return error ? sb_trial_note(trial, SB_FAILED, "cannot make the pool: %s", strerror(-error))
                 : SB_OK;
}

static sb_outcome open_runtime(sb_trial *trial) {
    static const sb_peer_regions serial = {.loop = loop_serially, .quicksort = sort_serially};
    unsigned threads = (unsigned)sb_trial_integer(trial, "threads");
    state.runtime = &serial;
    if (!sb_peer_of(trial))
        return sb_trial_is(trial, "impl", "serial") ? SB_OK : open_pool(trial, threads);
    const sb_peer_library *library = sb_peer_load(trial);
    if (!library)
        return SB_SKIPPED;
    state.runtime = &library->regions;
    state.runtime->start(threads);
    return sb_trial_note(trial, SB_OK, "%s", library->version());
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_region_kernel *const kernels[] = {&sb_uniform_kernel, &sb_pagerank_kernel,
                                                      &sb_quicksort_kernel};
    trial->place_thread(trial, SB_WHOLE_PLACEMENT); /* every runtime's threads inherit it */
    state.kernel = kernels[sb_trial_integer(trial, "kernel")];
    state.schedule = (sb_peer_schedule)sb_trial_integer(trial, "schedule");
    state.gap_steps = sb_work_steps(trial, sb_trial_integer(trial, "gap"));
    state.kernel->open(trial);
    sb_background_start();
    return open_runtime(trial);
}

typedef struct {
    sb_task task;
    uint64_t count;
} series;

static int run_series(sb_worker *worker, sb_task *task) {
    (void)worker;
    for (uint64_t left = ((series *)task)->count; left > 0; left--) {
        state.kernel->run(state.runtime, state.schedule);
        sb_work_keep(sb_work(left, state.gap_steps));
    }
    return 0;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)trial;
    series all = {.count = iterations};
    sb_task_init(&all.task, run_series);
    if (state.is_inside)
        sb_pool_invoke(state.pool, &all.task);
    else
        run_series(NULL, &all.task);
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    trial->ops = trial->iterations;
    if (!state.kernel->is_right())
        return sb_trial_note(trial, SB_WRONG, "the output is not what the input should give");
    return sb_background_stop(trial);
}

static void teardown(sb_trial *trial) {
    if (sb_trial_is(trial, "impl", "pool"))
        sb_pool_destroy(state.pool);
}

/* The processes of `background` would go on running through the other arms' slices. */
static sb_slicing slicing(const sb_trial *trial) {
    return (sb_slicing){.allowed = sb_trial_integer(trial, "background") == 0,
                        .cache_bound = true,
                        .shortest_ns = SHORTEST_SLICE_NS};
}

static bool ignores(const sb_trial *trial, const char *key) {
    if (SB_KEY_IS(key, "schedule"))
        return !sb_peer_of(trial) || sb_trial_is(trial, "kernel", "quicksort");
    if (SB_KEY_IS(key, "caller"))
        return !sb_trial_is(trial, "impl", "pool");
    return SB_KEY_IS(key, "work") && !sb_trial_is(trial, "kernel", "uniform");
}

static const sb_param param_impl = {
    .name = "impl",
    .help = "the common pool, a pool of `threads` workers, no threads, or a peer",
    .fallback = "pool",
    SB_CHOICES("common", "pool", "serial", SB_REGION_PEERS)};
static const sb_param param_kernel = {
    .name = "kernel",
    .help = "an even loop, a step of PageRank on a skewed graph, or a sort of 50,000 keys",
    .fallback = "uniform",
    SB_CHOICES("uniform", "pagerank", "quicksort")};
static const sb_param param_work = {.name = "work",
                                    .help = "of one whole loop, with kernel=uniform",
                                    .kind = SB_PARAM_DURATION,
                                    .fallback = "65us",
                                    .max = 1e9};
static const sb_param param_gap = {.name = "gap",
                                   .help = "serial work after each region",
                                   .kind = SB_PARAM_DURATION,
                                   .fallback = "0",
                                   .max = 1e9};
static const sb_param param_caller = {
    .name = "caller",
    .help = "impl=pool: the main thread takes part, or it waits, or a task starts the regions",
    .fallback = "works",
    SB_CHOICES("works", "waits", "task")};
static const sb_param param_schedule = {
    .name = "schedule",
    .help = "how a peer shares a loop out",
    .fallback = "default",
    SB_CHOICES([SB_SCHEDULE_DEFAULT] = "default", [SB_SCHEDULE_STATIC] = "static",
               [SB_SCHEDULE_DYNAMIC] = "dynamic")};

const sb_workload sb_workload_regions = {
    .name = "regions",
    .summary = "short parallel loops or sorts, started one after another from the main thread",
    .op = "region",
    .params = (const sb_param *const[]){&param_kernel, &param_work, &param_gap, &param_impl,
                                        &param_caller, &param_schedule, &sb_param_threads,
                                        &sb_param_placement, &sb_param_background, NULL},
    .metrics = (const char *const[]){NULL},
    .slicing = slicing,
    .ignores = ignores,
    .fork_bystanders = sb_background_fork,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
