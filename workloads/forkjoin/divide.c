#include "workloads/forkjoin/divide.h"

#include "workloads/measure/random.h"

#include <stealbench/completer.h>

#include <errno.h>
#include <stdlib.h>

const sb_param sb_param_divide_impl = SB_IMPL_PARAM("pool", "serial", "shared-queue");
const sb_param sb_param_divide_style = SB_STYLE_PARAM("completer");

const sb_param sb_param_threshold = {.name = "threshold",
                                     .help = "the most elements that a task handles unsplit",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "2048",
                                     .min = 1,
                                     .max = 1 << 30};

const sb_param sb_param_join_order = {.name = "join_order",
                                      .help =
                                          "style=join: which of its two forks a task joins first",
                                      .fallback = "newest",
                                      SB_CHOICES("newest", "oldest")};

sb_problem sb_divide_zeros(const sb_trial *trial, const sb_kernels *kernels, size_t count,
                           size_t copies) {
    sb_division *division =
        sb_trial_allocate(trial, sizeof *division + copies * count * sizeof(uint64_t));
    division->threshold = (size_t)sb_trial_integer(trial, "threshold");
    division->joins_oldest_first = sb_trial_is(trial, "join_order", "oldest");
    division->is_fifo = sb_trial_is(trial, "order", "fifo");
    return (sb_problem){.kernels = kernels,
                        .size = (int64_t)count,
                        .ops = count,
                        .uses_completers = sb_trial_is(trial, "style", "completer"),
                        .data = division};
}

sb_problem sb_divide_problem(const sb_trial *trial, const sb_kernels *kernels, size_t copies) {
    size_t count = (size_t)sb_trial_integer(trial, "n");
    sb_problem problem = sb_divide_zeros(trial, kernels, count, copies);
    sb_division *division = problem.data;
    uint64_t random = trial->seed;
    for (size_t i = 0; i < count; i++)
        division->values[i] = sb_random_next(&random) >> 32;
    return problem;
}

sb_slicing sb_divide_slicing(const sb_trial *trial) {
    (void)trial;
    return (sb_slicing){.allowed = true, .cache_bound = true};
}

typedef struct {
    const sb_division *division;
    uint64_t *values;
    size_t count;
} range;

static range prepare(const sb_problem *problem) {
    sb_division *division = problem->data;
    range whole = {division, division->values, (size_t)problem->size};
    if (division->prepare)
        division->prepare(whole.values, whole.count);
    return whole;
}

/* False for a leaf. */
static bool split(range whole, range *left, range *right) {
    if (whole.count <= whole.division->threshold)
        return false;
    size_t middle = whole.division->split(whole.values, whole.count);
    *left = (range){whole.division, whole.values, middle};
    *right = (range){whole.division, whole.values + middle, whole.count - middle};
    return true;
}

static int64_t leaf(range part) {
    return part.division->leaf(part.values, part.count);
}

static int64_t solve_serially(range whole) {
    range left, right;
    if (!split(whole, &left, &right))
        return leaf(whole);
    int64_t answer = solve_serially(left);
    return answer + solve_serially(right);
}

int64_t sb_divide_serial(const sb_problem *problem) {
    return solve_serially(prepare(problem));
}

typedef struct {
    sb_task task;
    range range;
    int64_t answer;
} joined_part;

static int run_joined(sb_worker *worker, sb_task *task) {
    joined_part *self = (joined_part *)task, left, right;
    if (!split(self->range, &left.range, &right.range)) {
        self->answer = leaf(self->range);
        return 0;
    }
    left.answer = right.answer = 0;
    sb_task_init(&right.task, run_joined);
    sb_task_init(&left.task, run_joined);
    sb_fork(worker, &right.task);
    sb_fork(worker, &left.task);
    bool oldest_first = self->range.division->joins_oldest_first;
    sb_join(worker, oldest_first ? &right.task : &left.task);
    sb_join(worker, oldest_first ? &left.task : &right.task);
    self->answer = left.answer + right.answer;
    return 0;
}

int64_t sb_divide_pool(sb_worker *worker, const sb_problem *problem) {
    joined_part root = {.range = prepare(problem)};
    run_joined(worker, &root.task);
    return root.answer;
}

typedef struct {
    sb_shared_task task;
    range range;
    int64_t answer;
} shared_part;

static void run_shared(sb_shared_queue *queue, sb_shared_task *task) {
    shared_part *self = (shared_part *)task, left, right;
    if (!split(self->range, &left.range, &right.range)) {
        self->answer = leaf(self->range);
        return;
    }
    sb_shared_fork(queue, &right.task, run_shared);
    run_shared(queue, &left.task);
    sb_shared_join(queue, &right.task);
    self->answer = left.answer + right.answer;
}

int64_t sb_divide_shared_queue(sb_shared_queue *queue, const sb_problem *problem) {
    shared_part root = {.range = prepare(problem)};
    run_shared(queue, &root.task);
    return root.answer;
}

typedef struct completed_part {
    sb_completer completer;
    range range;
    int64_t answer;
    struct completed_part *halves;
} completed_part;

static void add_halves(sb_worker *worker, sb_completer *completer, sb_completer *child) {
    (void)worker, (void)child;
    completed_part *self = (completed_part *)completer;
    if (self->halves)
        self->answer = self->halves[0].answer + self->halves[1].answer;
    free(self->halves);
}

static void compute_part(sb_worker *worker, sb_completer *completer) {
    completed_part *self = (completed_part *)completer;
    range halves[2];
    if (!split(self->range, &halves[0], &halves[1])) {
        self->answer = leaf(self->range);
    } else if (!(self->halves = malloc(2 * sizeof *self->halves))) {
        sb_completer_fail(completer, -ENOMEM);
    } else {
        sb_completer_add_pending(completer, 1);
        /* Either order then reaches the leaves from left to right, as the prefetcher likes. */
        completed_part *parts = self->halves;
        bool is_lifo = !self->range.division->is_fifo;
        for (int i = 0; i < 2; i++) {
            parts[i].range = halves[i ^ is_lifo];
            parts[i].answer = 0;
            parts[i].halves = NULL;
            sb_completer_init(&parts[i].completer, completer, compute_part, add_halves);
            sb_fork(worker, &parts[i].completer.job.task);
        }
        return;
    }
    sb_completer_try_complete(worker, completer);
}

typedef struct {
    completed_part part;
    const sb_problem *problem;
} completed_root;

static void compute_root(sb_worker *worker, sb_completer *completer) {
    completed_root *root = (completed_root *)completer;
    root->part.range = prepare(root->problem);
    compute_part(worker, completer);
}

int64_t sb_divide_completers(sb_pool *pool, const sb_problem *problem) {
    completed_root root = {.problem = problem};
    sb_completer_init(&root.part.completer, NULL, compute_root, add_halves);
    int error = sb_completer_invoke(pool, &root.part.completer);
    return error ? error : root.part.answer;
}
