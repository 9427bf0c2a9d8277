/* A tree of tasks with ten children each. Every leaf returns its own number, and parents add up. */
#include "workloads/forkjoin/shared_queue.h"

enum { FAN_OUT = 10 };

static const sb_param param_impl = SB_IMPL_PARAM(SB_ALL_IMPLS);
static const sb_param param_leaves = {.name = "leaves",
                                      .help = "a power of 10",
                                      .kind = SB_PARAM_INTEGER,
                                      .fallback = "1000000",
                                      .min = 1,
                                      .max = 1e9};

static int64_t add_serially(int64_t first, int64_t leaves) {
    if (leaves == 1)
        return first;
    int64_t sum = 0, each = leaves / FAN_OUT;
    for (int i = 0; i < FAN_OUT; i++)
        sum += add_serially(first + i * each, each);
    return sum;
}

static int64_t solve_serially(const sb_problem *problem) {
    return add_serially(0, problem->size);
}

typedef struct {
    sb_task task;
    int64_t value; /* the first leaf going in, the sum coming out */
    int64_t leaves;
} branch;

static int64_t add_children(sb_worker *worker, int64_t first, int64_t leaves);

static inline int64_t add_in_pool(sb_worker *worker, int64_t first, int64_t leaves) {
    return leaves == 1 ? first : add_children(worker, first, leaves);
}

static int run_branch(sb_worker *worker, sb_task *task) {
    branch *self = (branch *)task;
    self->value = add_in_pool(worker, self->value, self->leaves);
    return 0;
}

__attribute__((noinline)) static int64_t add_children(sb_worker *worker, int64_t first,
                                                      int64_t leaves) {
    branch children[FAN_OUT];
    int64_t sum = 0, each = leaves / FAN_OUT;
    for (int i = 0; i < FAN_OUT; i++) {
        sb_task_init(&children[i].task, run_branch);
        children[i].value = first + i * each;
        children[i].leaves = each;
        sb_fork(worker, &children[i].task);
    }
    for (int i = FAN_OUT - 1; i >= 0; i--)
        if (sb_try_unfork(worker, &children[i].task))
            sum += add_in_pool(worker, children[i].value, each);
        else if (sb_join(worker, &children[i].task) == 0)
            sum += children[i].value;
    return sum;
}

static int64_t solve_in_pool(sb_worker *worker, const sb_problem *problem) {
    return add_in_pool(worker, 0, problem->size);
}

typedef struct {
    uint32_t first, leaves;
} span;

SB_TYPED_TASK(add_typed, int64_t, span);

__attribute__((noinline)) static int64_t add_typed_children(sb_worker *worker, sb_slot *slot,
                                                            uint32_t first, uint32_t leaves) {
    add_typed_forked children[FAN_OUT];
    uint32_t each = leaves / FAN_OUT;
    for (uint32_t i = 0; i < FAN_OUT; i++)
        children[i] = add_typed_fork(worker, &slot, (span){first + i * each, each});
    int64_t sum = 0;
    for (int i = FAN_OUT - 1; i >= 0; i--)
        sum += add_typed_join(worker, &slot, children[i]);
    return sum;
}

static inline int64_t add_typed(sb_worker *worker, sb_slot *slot, span whole) {
    return whole.leaves == 1 ? whole.first
                             : add_typed_children(worker, slot, whole.first, whole.leaves);
}

static int64_t solve_typed(sb_worker *worker, sb_slot *slot, const sb_problem *problem) {
    return add_typed(worker, slot, (span){0, (uint32_t)problem->size});
}

typedef struct {
    sb_shared_task task;
    int64_t value, leaves;
} shared_branch;

static void run_shared_branch(sb_shared_queue *queue, sb_shared_task *task) {
    shared_branch *self = (shared_branch *)task, children[FAN_OUT];
    if (self->leaves == 1)
        return;
    int64_t sum = 0, each = self->leaves / FAN_OUT;
    for (int i = 0; i < FAN_OUT; i++) {
        children[i].value = self->value + i * each;
        children[i].leaves = each;
        sb_shared_fork(queue, &children[i].task, run_shared_branch);
    }
    for (int i = FAN_OUT - 1; i >= 0; i--) {
        sb_shared_join(queue, &children[i].task);
        sum += children[i].value;
    }
    self->value = sum;
}

static int64_t solve_in_shared_queue(sb_shared_queue *queue, const sb_problem *problem) {
    shared_branch root = {.leaves = problem->size};
    run_shared_branch(queue, &root.task);
    return root.value;
}

static const char *check(const sb_trial *trial) {
    int64_t leaves = sb_trial_integer(trial, "leaves");
    while (leaves % FAN_OUT == 0)
        leaves /= FAN_OUT;
    return leaves == 1 ? NULL : "leaves must be a power of 10, such as 1000000";
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {.serial = solve_serially,
                                       .pool = solve_in_pool,
                                       .typed = solve_typed,
                                       .shared_queue = solve_in_shared_queue};
    int64_t leaves = sb_trial_integer(trial, "leaves");
    sb_problem problem = {.kernels = &kernels,
                          .size = leaves,
                          .expected = leaves * (leaves - 1) / 2,
                          .ops = (uint64_t)(leaves * FAN_OUT - 1) / (FAN_OUT - 1)};
    return sb_forkjoin_setup(trial, problem);
}

const sb_workload sb_workload_skynet = {
    .name = "skynet",
    .summary = "a tree of empty tasks with ten children each",
    .op = "task",
    .params = (const sb_param *const[]){&param_leaves, &param_impl, SB_POOL_PARAMS, NULL},
    .check = check,
    .overhead_ns = sb_peer_overhead_ns,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
