/* Fibonacci by plain recursion, with no cutoff: nothing but the cost of fork and join. */
#include "workloads/forkjoin/shared_queue.h"

#include <stealbench/completer.h>

#include <errno.h>
#include <stdlib.h>

/* With order=fifo every completer of the tree is in memory at once: 3 GB at this size. */
enum { MAX_COMPLETER_N = 35 };

static const sb_param param_impl = SB_IMPL_PARAM(SB_ALL_IMPLS);
static const sb_param param_style = SB_STYLE_PARAM("join");
static const sb_param param_n = {.name = "n",
                                 .help = "which Fibonacci number",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "32",
                                 .min = 0,
                                 .max = 60};

static int64_t fib_serial(int64_t n) {
    return n < 2 ? n : fib_serial(n - 1) + fib_serial(n - 2);
}

static int64_t solve_serially(const sb_problem *problem) {
    return fib_serial(problem->size);
}

typedef struct {
    sb_task task;
    int64_t value; /* n going in, the answer coming out */
} fib_task;

static int64_t fib_split(sb_worker *worker, int64_t n);

static inline int64_t fib_pool(sb_worker *worker, int64_t n) {
    return n < 2 ? n : fib_split(worker, n);
}

static int run_fib_task(sb_worker *worker, sb_task *task) {
    fib_task *self = (fib_task *)task;
    self->value = fib_pool(worker, self->value);
    return 0;
}

__attribute__((noinline)) static int64_t fib_split(sb_worker *worker, int64_t n) {
    fib_task larger;
    sb_task_init(&larger.task, run_fib_task);
    larger.value = n - 1;
    sb_fork(worker, &larger.task);
    int64_t smaller = fib_pool(worker, n - 2);
    if (sb_try_unfork(worker, &larger.task))
        return smaller + fib_pool(worker, n - 1);
    sb_join(worker, &larger.task);
    return smaller + larger.value;
}

static int64_t solve_in_pool(sb_worker *worker, const sb_problem *problem) {
    return fib_pool(worker, problem->size);
}

SB_TYPED_TASK(fib_typed, int64_t, int64_t);

__attribute__((noinline)) static int64_t fib_typed_split(sb_worker *worker, sb_slot *slot,
                                                         int64_t n) {
    fib_typed_forked larger = fib_typed_fork(worker, &slot, n - 1);
    int64_t smaller = fib_typed(worker, slot, n - 2);
    return smaller + fib_typed_join(worker, &slot, larger);
}

static inline int64_t fib_typed(sb_worker *worker, sb_slot *slot, int64_t n) {
    return n < 2 ? n : fib_typed_split(worker, slot, n);
}

static int64_t solve_typed(sb_worker *worker, sb_slot *slot, const sb_problem *problem) {
    return fib_typed(worker, slot, problem->size);
}

typedef struct {
    sb_shared_task task;
    int64_t value;
} shared_fib_task;

static int64_t fib_shared(sb_shared_queue *queue, int64_t n);

static void run_shared_fib_task(sb_shared_queue *queue, sb_shared_task *task) {
    shared_fib_task *self = (shared_fib_task *)task;
    self->value = fib_shared(queue, self->value);
}

static int64_t fib_shared(sb_shared_queue *queue, int64_t n) {
    if (n < 2)
        return n;
    shared_fib_task larger;
    larger.value = n - 1;
    sb_shared_fork(queue, &larger.task, run_shared_fib_task);
    int64_t smaller = fib_shared(queue, n - 2);
    sb_shared_join(queue, &larger.task);
    return smaller + larger.value;
}

static int64_t solve_in_shared_queue(sb_shared_queue *queue, const sb_problem *problem) {
    return fib_shared(queue, problem->size);
}

typedef struct fib_completer {
    sb_completer completer;
    int64_t value;
    struct fib_completer *terms;
} fib_completer;

static void add_terms(sb_worker *worker, sb_completer *completer, sb_completer *child) {
    (void)worker, (void)child;
    fib_completer *self = (fib_completer *)completer;
    if (self->terms)
        self->value = self->terms[0].value + self->terms[1].value;
    free(self->terms);
}

static void fork_terms(sb_worker *worker, sb_completer *completer) {
    fib_completer *self = (fib_completer *)completer;
    int64_t n = self->value;
    fib_completer *terms = self->terms = n < 2 ? NULL : malloc(2 * sizeof *terms);
    if (!terms) {
        if (n >= 2)
            sb_completer_fail(completer, -ENOMEM);
        sb_completer_try_complete(worker, completer);
        return;
    }
    sb_completer_add_pending(completer, 1);
    for (int i = 0; i < 2; i++) {
        terms[i].value = n - 1 - i;
        terms[i].terms = NULL;
        sb_completer_init(&terms[i].completer, completer, fork_terms, add_terms);
        sb_fork(worker, &terms[i].completer.job.task);
    }
}

static int64_t solve_with_completers(sb_pool *pool, const sb_problem *problem) {
    fib_completer root = {.value = problem->size};
    sb_completer_init(&root.completer, NULL, fork_terms, add_terms);
    int error = sb_completer_invoke(pool, &root.completer);
    return error ? error : root.value;
}

static const char *check(const sb_trial *trial) {
    if (sb_trial_is(trial, "style", "completer") && sb_trial_integer(trial, "n") > MAX_COMPLETER_N)
        return "style=completer keeps its tasks on the heap, and takes n up to 35";
    return NULL;
}

/* Completers live on the heap, and reuse the memory that the previous iteration freed. */
static sb_slicing slicing(const sb_trial *trial) {
    return (sb_slicing){.allowed = true, .cache_bound = sb_trial_is(trial, "style", "completer")};
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {.serial = solve_serially,
                                       .pool = solve_in_pool,
                                       .typed = solve_typed,
                                       .completers = solve_with_completers,
                                       .shared_queue = solve_in_shared_queue};
    int64_t n = sb_trial_integer(trial, "n"), current = 0, next = 1;
    for (int64_t i = 0; i < n; i++) {
        next += current;
        current = next - current;
    }
    return sb_forkjoin_setup(
        trial, (sb_problem){.kernels = &kernels,
                            .size = n,
                            .expected = current,
                            .ops = n < 2 ? 1 : (uint64_t)next - 1,
                            .uses_completers = sb_trial_is(trial, "style", "completer")});
}

const sb_workload sb_workload_fib = {
    .name = "fib",
    .summary = "recursive Fibonacci with no cutoff: the cost of fork and join",
    .op = "fork",
    .params = (const sb_param *const[]){&param_n, &param_impl, &param_style, SB_POOL_PARAMS, NULL},
    .check = check,
    .overhead_ns = sb_peer_overhead_ns,
    .slicing = slicing,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
