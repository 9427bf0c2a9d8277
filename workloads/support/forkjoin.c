#include "workloads/support/forkjoin.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    sb_task root;
    sb_problem problem;
    sb_placed_pool placed; /* without a pool for impl=serial */
    int64_t answer;
} forkjoin;

sb_outcome sb_forkjoin_setup(sb_trial *trial, sb_problem problem) {
    forkjoin *state = calloc(1, sizeof *state);
    sb_outcome outcome = SB_OK;
    if (!state)
        outcome = sb_trial_note(trial, SB_FAILED, "out of memory");
    else if (sb_trial_is(trial, "impl", "serial"))
        trial->place_thread(trial, 0);
    else
        outcome = sb_placed_pool_open(&state->placed, trial, sb_placed_pool_options(trial));
    if (!state || outcome != SB_OK) {
        free(problem.data);
        free(state);
        return outcome;
    }
    state->problem = problem;
    trial->state = state;
    return SB_OK;
}

void sb_forkjoin_begin(sb_trial *trial) {
    forkjoin *state = trial->state;
    if (state->placed.pool)
        sb_placed_pool_begin(&state->placed);
}

static int run_root(sb_worker *worker, sb_task *task) {
    forkjoin *state = (forkjoin *)task;
    state->answer = state->problem.kernels->pool(worker, &state->problem);
    return 0;
}

static void solve(forkjoin *state) {
    const sb_problem *problem = &state->problem;
    state->answer = -1;
    if (!state->placed.pool) {
        state->answer = problem->kernels->serial(problem);
    } else if (problem->uses_completers) {
        state->answer = problem->kernels->completers(state->placed.pool, problem);
    } else {
        sb_task_init(&state->root, run_root);
        sb_pool_invoke(state->placed.pool, &state->root);
    }
}

sb_outcome sb_forkjoin_run(sb_trial *trial, uint64_t iterations) {
    forkjoin *state = trial->state;
    for (; iterations > 0; iterations--) {
        solve(state);
        if (state->answer != state->problem.expected)
            return sb_trial_note(trial, SB_WRONG, "got %" PRId64 ", expected %" PRId64,
                                 state->answer, state->problem.expected);
    }
    return SB_OK;
}

sb_outcome sb_forkjoin_verify(sb_trial *trial) {
    forkjoin *state = trial->state;
    const sb_problem *problem = &state->problem;
    if (state->placed.pool)
        sb_placed_pool_report(&state->placed, trial);
    trial->result = state->answer;
    trial->ops = trial->iterations * problem->ops;
    if (problem->kernels->data_is_right && !problem->kernels->data_is_right(problem))
        return sb_trial_note(trial, SB_WRONG, "the output is not what the input should give");
    return SB_OK;
}

void sb_forkjoin_teardown(sb_trial *trial) {
    forkjoin *state = trial->state;
    sb_placed_pool_close(&state->placed);
    free(state->problem.data);
    free(state);
}
