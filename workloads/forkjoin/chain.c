/* Fork one task, do as much again, join, and repeat: only a quick hand-over gains anything. */
#include "workloads/forkjoin/piece.h"

static const sb_param param_impl = SB_IMPL_PARAM(SB_ALL_IMPLS);
static const sb_param param_tasks = {.name = "tasks",
                                     .help = "of 1 us each, beside 1 us of the parent's own",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "20000",
                                     .min = 1,
                                     .max = 1e7};

static int64_t solve_serially(const sb_problem *problem) {
    return sb_piece_sum(2 * problem->size, problem->work_steps);
}

static int64_t solve_in_pool(sb_worker *worker, const sb_problem *problem) {
    int64_t sum = 0;
    for (int64_t i = 0; i < problem->size; i++) {
        sb_piece piece;
        sb_piece_fork(worker, &piece, 2 * i, problem->work_steps);
        sum += sb_piece_result(2 * i + 1, problem->work_steps);
        sb_work_keep((uint64_t)sum); /* or the compiler may put the work after the join */
        sb_join(worker, &piece.task);
        sum += piece.value;
    }
    return sum;
}

static int64_t solve_typed(sb_worker *worker, sb_slot *slot, const sb_problem *problem) {
    int64_t sum = 0;
    for (int64_t i = 0; i < problem->size; i++) {
        sb_typed_piece_forked piece =
            sb_typed_piece_fork(worker, &slot, (sb_piece_input){2 * i, problem->work_steps});
        sum += sb_piece_result(2 * i + 1, problem->work_steps);
        sb_work_keep((uint64_t)sum);
        sum += sb_typed_piece_join(worker, &slot, piece);
    }
    return sum;
}

static int64_t solve_in_shared_queue(sb_shared_queue *queue, const sb_problem *problem) {
    int64_t sum = 0;
    for (int64_t i = 0; i < problem->size; i++) {
        sb_piece piece;
        sb_piece_fork_shared(queue, &piece, 2 * i, problem->work_steps);
        sum += sb_piece_result(2 * i + 1, problem->work_steps);
        sb_work_keep((uint64_t)sum);
        sb_shared_join(queue, &piece.shared_task);
        sum += piece.value;
    }
    return sum;
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_piece_overhead_ns(trial, 2);
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {.serial = solve_serially,
                                       .pool = solve_in_pool,
                                       .typed = solve_typed,
                                       .shared_queue = solve_in_shared_queue};
    return sb_forkjoin_setup(trial, sb_piece_problem(trial, &kernels, 2));
}

const sb_workload sb_workload_chain = {
    .name = "chain",
    .summary = "fork a 1 us task, work for 1 us, join, and repeat",
    .op = "task",
    .params = (const sb_param *const[]){&param_tasks, &param_impl, SB_POOL_PARAMS, NULL},
    .overhead_ns = overhead_ns,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
