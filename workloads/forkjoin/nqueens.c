/* Counting the ways to place n queens, one task a queen placed: an irregular, compute-bound tree.
 */
#include "workloads/forkjoin/board.h"
#include "workloads/forkjoin/shared_queue.h"

static const sb_param param_impl = SB_IMPL_PARAM(SB_ALL_IMPLS);
static const sb_param param_n = {.name = "n",
                                 .help = "the side of the board",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "11",
                                 .min = 1,
                                 .max = SB_BOARD_MAX_SIDE};

static int64_t count_serially(const sb_board *position) {
    if (position->rows == position->side)
        return 1;
    int64_t solutions = 0;
    for (int column = 0; column < position->side; column++)
        if (sb_board_is_safe(position, column)) {
            sb_board next;
            sb_board_add_queen(&next, position, column);
            solutions += count_serially(&next);
        }
    return solutions;
}

static int64_t solve_serially(const sb_problem *problem) {
    return count_serially(&(sb_board){.side = (int)problem->size});
}

typedef struct {
    sb_task task;
    sb_board position;
    int64_t solutions;
} queen_task;

static int run_queen_task(sb_worker *worker, sb_task *task);

static int64_t count_in_pool(sb_worker *worker, const sb_board *position) {
    if (position->rows == position->side)
        return 1;
    queen_task children[SB_BOARD_MAX_SIDE], *child = children;
    for (int column = 0; column < position->side; column++)
        if (sb_board_is_safe(position, column)) {
            sb_task_init(&child->task, run_queen_task);
            sb_board_add_queen(&child->position, position, column);
            sb_fork(worker, &child++->task);
        }
    int64_t solutions = 0;
    while (child > children) {
        child--;
        if (sb_try_unfork(worker, &child->task))
            solutions += count_in_pool(worker, &child->position);
        else if (sb_join(worker, &child->task) == 0)
            solutions += child->solutions;
    }
    return solutions;
}

static int run_queen_task(sb_worker *worker, sb_task *task) {
    queen_task *self = (queen_task *)task;
    self->solutions = count_in_pool(worker, &self->position);
    return 0;
}

static int64_t solve_in_pool(sb_worker *worker, const sb_problem *problem) {
    return count_in_pool(worker, &(sb_board){.side = (int)problem->size});
}

SB_TYPED_TASK(count_typed, int64_t, const sb_board *);

static int64_t count_typed(sb_worker *worker, sb_slot *slot, const sb_board *position) {
    if (position->rows == position->side)
        return 1;
    sb_board boards[SB_BOARD_MAX_SIDE];
    count_typed_forked children[SB_BOARD_MAX_SIDE];
    int count = 0;
    for (int column = 0; column < position->side; column++)
        if (sb_board_is_safe(position, column)) {
            sb_board_add_queen(&boards[count], position, column);
            children[count] = count_typed_fork(worker, &slot, &boards[count]);
            count++;
        }
    int64_t solutions = 0;
    while (count > 0)
        solutions += count_typed_join(worker, &slot, children[--count]);
    return solutions;
}

static int64_t solve_typed(sb_worker *worker, sb_slot *slot, const sb_problem *problem) {
    return count_typed(worker, slot, &(sb_board){.side = (int)problem->size});
}

typedef struct {
    sb_shared_task task;
    sb_board position;
    int64_t solutions;
} shared_queen_task;

static void run_shared_queen_task(sb_shared_queue *queue, sb_shared_task *task) {
    shared_queen_task *self = (shared_queen_task *)task, children[SB_BOARD_MAX_SIDE],
                      *child = children;
    const sb_board *position = &self->position;
    for (int column = 0; column < position->side; column++)
        if (sb_board_is_safe(position, column)) {
            sb_board_add_queen(&child->position, position, column);
            sb_shared_fork(queue, &child++->task, run_shared_queen_task);
        }
    self->solutions = position->rows == position->side;
    while (child > children) {
        sb_shared_join(queue, &(--child)->task);
        self->solutions += child->solutions;
    }
}

static int64_t solve_in_shared_queue(sb_shared_queue *queue, const sb_problem *problem) {
    shared_queen_task root = {.position.side = (int)problem->size};
    run_shared_queen_task(queue, &root.task);
    return root.solutions;
}

/* The check: the same tree, walked with bit masks of the attacked squares. */
static void count_with_masks(sb_problem *problem, uint32_t open, uint32_t rising,
                             uint32_t falling) {
    problem->expected += open == 0;
    for (uint32_t safe = open & ~(rising | falling); safe; safe &= safe - 1) {
        uint32_t queen = safe & -safe;
        problem->ops++;
        count_with_masks(problem, open ^ queen, (rising | queen) << 1, (falling | queen) >> 1);
    }
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {.serial = solve_serially,
                                       .pool = solve_in_pool,
                                       .typed = solve_typed,
                                       .shared_queue = solve_in_shared_queue};
    sb_problem problem = {.kernels = &kernels, .size = sb_trial_integer(trial, "n")};
    count_with_masks(&problem, (1U << problem.size) - 1, 0, 0);
    return sb_forkjoin_setup(trial, problem);
}

const sb_workload sb_workload_nqueens = {
    .name = "nqueens",
    .summary = "count the placements of n queens, with no cutoff",
    .op = "queen placed",
    .params = (const sb_param *const[]){&param_n, &param_impl, SB_POOL_PARAMS, NULL},
    .overhead_ns = sb_peer_overhead_ns,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
