#include "workloads/forkjoin/forkjoin.h"

#include "workloads/forkjoin/peer_runtime.h"
#include "workloads/forkjoin/shared_queue.h"

#include <inttypes.h>
#include <math.h>

static sb_outcome open_serial(void **self, sb_trial *trial, const sb_problem *problem) {
    (void)self, (void)problem;
    trial->place_thread(trial, 0);
    return SB_OK;
}

static int64_t solve_serially(void *self, const sb_problem *problem) {
    (void)self;
    return problem->kernels->serial(problem);
}

static const sb_runtime serial_runtime = {
    .impl = "serial", .open = open_serial, .solve = solve_serially};

static sb_outcome open_pool(void **self, sb_trial *trial, const sb_problem *problem) {
    (void)problem;
    *self = sb_trial_allocate(trial, sizeof(sb_placed_pool));
    return sb_placed_pool_open(*self, trial, sb_placed_pool_options(trial));
}

static void begin_pool(void *self) {
    sb_placed_pool_begin(self);
}

static void end_pool(void *self) {
    sb_placed_pool_end(self);
}

typedef struct {
    sb_task task;
    const sb_problem *problem;
    int64_t answer;
} root_task;

static int run_root(sb_worker *worker, sb_task *task) {
    root_task *root = (root_task *)task;
    root->answer = root->problem->kernels->pool(worker, root->problem);
    return 0;
}

static int64_t invoke_root(sb_placed_pool *placed, sb_task_fn *run, const sb_problem *problem) {
    root_task root = {.problem = problem, .answer = -1};
    sb_task_init(&root.task, run);
    sb_pool_invoke(placed->pool, &root.task);
    return root.answer;
}

static int64_t solve_in_pool(void *self, const sb_problem *problem) {
    sb_placed_pool *placed = self;
    return problem->uses_completers ? problem->kernels->completers(placed->pool, problem)
                                    : invoke_root(placed, run_root, problem);
}

static int run_typed_root(sb_worker *worker, sb_task *task) {
    root_task *root = (root_task *)task;
    root->answer = root->problem->kernels->typed(worker, sb_free_slot(worker), root->problem);
    return 0;
}

static int64_t solve_typed(void *self, const sb_problem *problem) {
    return invoke_root(self, run_typed_root, problem);
}

static void report_pool(void *self, sb_trial *trial) {
    sb_placed_pool_report(self, trial);
    if (sb_trial_is(trial, "impl", "typed"))
        sb_trial_report(trial, "peak_queue", NAN); /* the pool keeps none for typed tasks */
}

static void close_pool(void *self) {
    sb_placed_pool_close(self);
}

static const sb_runtime pool_runtime = {.impl = "pool",
                                        .open = open_pool,
                                        .begin = begin_pool,
                                        .end = end_pool,
                                        .solve = solve_in_pool,
                                        .report = report_pool,
                                        .close = close_pool};

static const sb_runtime typed_runtime = {.impl = "typed",
                                         .open = open_pool,
                                         .begin = begin_pool,
                                         .end = end_pool,
                                         .solve = solve_typed,
                                         .report = report_pool,
                                         .close = close_pool};

static const sb_runtime *runtime_of(const sb_trial *trial) {
    static const sb_runtime *const ours[] = {&pool_runtime, &typed_runtime, &serial_runtime,
                                             &sb_shared_queue_runtime};
    for (size_t i = 0; i < sizeof ours / sizeof(const sb_runtime *); i++)
        if (sb_trial_is(trial, "impl", ours[i]->impl))
            return ours[i];
    return sb_peer_runtime(sb_peer_of(trial));
}

typedef struct {
    const sb_runtime *runtime;
    void *self;
    sb_problem problem;
    int64_t answer;
} forkjoin;

sb_outcome sb_forkjoin_setup(sb_trial *trial, sb_problem problem) {
    forkjoin *state = trial->state = sb_trial_allocate(trial, sizeof *state);
    state->problem = problem;
    state->runtime = runtime_of(trial);
    return state->runtime->open(&state->self, trial, &state->problem);
}

/* A peer does not ignore the pool's other policies: they make it skip the trial. */
bool sb_forkjoin_ignores(const sb_trial *trial, const char *key) {
    if (sb_trial_is(trial, "impl", "pool"))
        return SB_KEY_IS(key, "join_order") && sb_trial_is(trial, "style", "completer");
    if (sb_trial_is(trial, "impl", "typed"))
        return SB_KEY_IS(key, "style");
    if (sb_trial_is(trial, "impl", "shared-queue"))
        return SB_KEY_IS(key, "order", "scan", "deque", "style", "join_order");
    if (sb_trial_is(trial, "impl", "serial"))
        return SB_KEY_IS(key, "threads", "wait", "order", "scan", "deque", "style", "join_order");
    return SB_KEY_IS(key, "deque");
}

void sb_forkjoin_begin(sb_trial *trial) {
    forkjoin *state = trial->state;
    if (state->runtime->begin)
        state->runtime->begin(state->self);
}

sb_outcome sb_forkjoin_run(sb_trial *trial, uint64_t iterations) {
    forkjoin *state = trial->state;
    const sb_runtime *runtime = state->runtime;
    int64_t expected = state->problem.expected;
    state->answer = expected;
    if (runtime->run) {
        sb_outcome outcome = runtime->run(state->self, trial, iterations, &state->answer);
        if (outcome != SB_OK)
            return outcome;
    } else {
        for (; iterations > 0 && state->answer == expected; iterations--)
            state->answer = runtime->solve(state->self, &state->problem);
    }
    if (state->answer != expected)
        return sb_trial_note(trial, SB_WRONG, "got %" PRId64 ", expected %" PRId64, state->answer,
                             expected);
    return SB_OK;
}

sb_outcome sb_forkjoin_end(sb_trial *trial) {
    forkjoin *state = trial->state;
    if (state->runtime->end)
        state->runtime->end(state->self);
    return SB_OK;
}

sb_outcome sb_forkjoin_verify(sb_trial *trial) {
    forkjoin *state = trial->state;
    const sb_problem *problem = &state->problem;
    if (state->runtime->report)
        state->runtime->report(state->self, trial);
    trial->result = state->answer;
    trial->ops = trial->iterations * problem->ops;
    if (problem->kernels->data_is_right && !problem->kernels->data_is_right(problem))
        return sb_trial_note(trial, SB_WRONG, "the output is not what the input should give");
    return SB_OK;
}

void sb_forkjoin_teardown(sb_trial *trial) {
    forkjoin *state = trial->state;
    if (state->runtime->close)
        state->runtime->close(state->self);
}
