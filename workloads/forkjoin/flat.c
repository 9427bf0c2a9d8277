/* One parent forks every task and then joins them, newest first: all work starts in one queue. */
#include "workloads/forkjoin/piece.h"

static const sb_param param_impl = SB_IMPL_PARAM(SB_ALL_IMPLS);
static const sb_param param_tasks = {.name = "tasks",
                                     .help = "of 1 us each",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "100000",
                                     .min = 1,
                                     .max = 1e7};

static int64_t solve_serially(const sb_problem *problem) {
    return sb_piece_sum(problem->size, problem->work_steps);
}

static int64_t solve_in_pool(sb_worker *worker, const sb_problem *problem) {
    sb_piece *pieces = problem->data;
    for (int64_t i = 0; i < problem->size; i++)
        sb_piece_fork(worker, &pieces[i], i, problem->work_steps);
    int64_t sum = 0;
    for (int64_t i = problem->size - 1; i >= 0; i--) {
        sb_join(worker, &pieces[i].task);
        sum += pieces[i].value;
    }
    return sum;
}

static int64_t solve_typed(sb_worker *worker, sb_slot *slot, const sb_problem *problem) {
    sb_typed_piece_forked *pieces = problem->data;
    for (int64_t i = 0; i < problem->size; i++)
        pieces[i] = sb_typed_piece_fork(worker, &slot, (sb_piece_input){i, problem->work_steps});
    int64_t sum = 0;
    for (int64_t i = problem->size - 1; i >= 0; i--)
        sum += sb_typed_piece_join(worker, &slot, pieces[i]);
    return sum;
}

static int64_t solve_in_shared_queue(sb_shared_queue *queue, const sb_problem *problem) {
    sb_piece *pieces = problem->data;
    for (int64_t i = 0; i < problem->size; i++)
        sb_piece_fork_shared(queue, &pieces[i], i, problem->work_steps);
    int64_t sum = 0;
    for (int64_t i = problem->size - 1; i >= 0; i--) {
        sb_shared_join(queue, &pieces[i].shared_task);
        sum += pieces[i].value;
    }
    return sum;
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_piece_overhead_ns(trial, 1);
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {.serial = solve_serially,
                                       .pool = solve_in_pool,
                                       .typed = solve_typed,
                                       .shared_queue = solve_in_shared_queue};
    sb_problem problem = sb_piece_problem(trial, &kernels, 1);
    static_assert(sizeof(sb_typed_piece_forked) <= sizeof(sb_piece), "one array serves both");
    problem.data = sb_trial_allocate(trial, (size_t)problem.size * sizeof(sb_piece));
    return sb_forkjoin_setup(trial, problem);
}

const sb_workload sb_workload_flat = {
    .name = "flat",
    .summary = "one parent forks many 1 us tasks, then joins them",
    .op = "task",
    .params = (const sb_param *const[]){&param_tasks, &param_impl, SB_POOL_PARAMS, NULL},
    .overhead_ns = overhead_ns,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
