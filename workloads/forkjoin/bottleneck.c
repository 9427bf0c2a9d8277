/*
 * Kinds of work that SMT treats differently. Each follows the same linear congruential sequence,
 * whose closed form checks the answer.
 *
 *     compute    works out several sequences side by side, which fills the multiplier
 *     chain      works out one, so each step waits for the one before
 *     branches   does the same, and branches on a bit that cannot be predicted
 *     memory     looks each step up in a table: a dependent load from a random cache line
 *     stream     adds up that table in the order of its addresses
 */
#include "workloads/forkjoin/forkjoin.h"

#include <string.h>

enum { COMPUTE, CHAIN, BRANCHES, MEMORY, STREAM };
enum { WALKERS_PER_THREAD = 16, LANES = 8 };

/* An iteration takes under a millisecond, since a host may grant siblings only briefly. */
static const int steps_of[] = {
    [COMPUTE] = 16384, [CHAIN] = 16384, [BRANCHES] = 8192, [MEMORY] = 256, [STREAM] = 8192};

enum { ROUGH_NS_PER_LINE = 40 }; /* to allocate, fill and free it */

#define MULTIPLIER UINT64_C(6364136223846793005)
#define INCREMENT UINT64_C(1442695040888963407)

static const sb_param param_impl = SB_IMPL_PARAM("pool", "serial");
static const sb_param param_kind = {
    .name = "kind",
    .help = "what limits the work: the multiplier, one dependent chain, unpredictable branches, or "
            "the latency or bandwidth of memory",
    .fallback = "memory",
    SB_CHOICES("compute", "chain", "branches", "memory", "stream")};
static const sb_param param_bytes = {
    .name = "bytes",
    .help = "the table of memory and stream, rounded down to a power of 2",
    .kind = SB_PARAM_INTEGER,
    .fallback = "134217728",
    .min = 4096,
    .max = 0x1p31};

typedef struct {
    _Alignas(SB_CACHE_LINE) uint64_t next;
} line;

typedef struct {
    _Alignas(SB_CACHE_LINE) sb_task task;
    const struct walk *walk;
    uint64_t lanes[LANES]; /* a stream has its position in the first, and its sum in the second */
    uint64_t steps;
} walker;

typedef struct walk {
    int kind;
    const line *table;
    uint64_t mask;
    walker walkers[]; /* problem->size of them, and then the table */
} walk;

static uint64_t step(uint64_t value) {
    value = value * MULTIPLIER + INCREMENT;
    __asm__("" : "+r"(value)); /* keeps the steps apart, and scalar */
    return value;
}

static int advance(sb_worker *worker, sb_task *task) {
    (void)worker;
    walker *self = (walker *)task;
    const walk *state = self->walk;
    uint64_t lanes[LANES];
    memcpy(lanes, self->lanes, sizeof lanes);
    int steps = steps_of[state->kind];
    switch (state->kind) {
    case COMPUTE:
        for (int i = 0; i < steps; i++)
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++)
                lanes[lane] = step(lanes[lane]);
        break;
    case CHAIN:
        for (int i = 0; i < steps; i++)
            lanes[0] = step(lanes[0]);
        break;
    case BRANCHES:
        for (int i = 0; i < steps; i++)
            if ((lanes[0] = step(lanes[0])) >> 63)
                __asm__ volatile("nop"); /* cannot become a conditional move */
        break;
    case MEMORY:
        for (int i = 0; i < steps; i++)
            lanes[0] = state->table[lanes[0]].next;
        break;
    default:
        for (int i = 0; i < steps; i++)
            lanes[1] += state->table[lanes[0]++ & state->mask].next;
    }
    memcpy(self->lanes, lanes, sizeof lanes);
    self->steps += (uint64_t)steps;
    return 1;
}

static int64_t solve_serially(const sb_problem *problem) {
    int64_t advanced = 0;
    for (int64_t i = 0; i < problem->size; i++)
        advanced += advance(NULL, &((walk *)problem->data)->walkers[i].task);
    return advanced;
}

static int64_t solve_in_pool(sb_worker *worker, const sb_problem *problem) {
    walker *walkers = ((walk *)problem->data)->walkers;
    for (int64_t i = 0; i < problem->size; i++) {
        sb_task_init(&walkers[i].task, advance);
        sb_fork(worker, &walkers[i].task);
    }
    int64_t advanced = 0;
    for (int64_t i = problem->size - 1; i >= 0; i--)
        advanced += sb_join(worker, &walkers[i].task);
    return advanced;
}

static uint64_t skip_ahead(uint64_t value, uint64_t steps) {
    for (uint64_t times = MULTIPLIER, plus = INCREMENT; steps; steps >>= 1) {
        if (steps & 1)
            value = value * times + plus;
        plus *= times + 1;
        times *= times;
    }
    return value;
}

/* Evenly spread over the table's one cycle, so that no walker warms the cache for another. */
static uint64_t starting_point(const walk *state, int64_t index, int64_t walkers) {
    uint64_t steps = (state->mask / (uint64_t)walkers + 1) * (uint64_t)index;
    return (state->kind == STREAM ? steps : skip_ahead(0, steps)) & state->mask;
}

static bool has_summed_its_lines(const walker *each, uint64_t start) {
    uint64_t count = each->steps, positions = count * start + count / 2 * (count - 1);
    uint64_t expected = start + 1 + positions * MULTIPLIER + count * INCREMENT;
    return ((each->lanes[1] ^ expected) & each->walk->mask) == 0;
}

static bool ended_where_expected(const sb_problem *problem) {
    const walk *state = problem->data;
    for (int64_t i = 0; i < problem->size; i++) {
        const walker *each = &state->walkers[i];
        uint64_t start = starting_point(state, i, problem->size);
        if (state->kind == STREAM && !has_summed_its_lines(each, start))
            return false;
        int sequences = state->kind == COMPUTE ? LANES : state->kind != STREAM;
        for (int lane = 0; lane < sequences; lane++)
            if (each->lanes[lane] != (skip_ahead(start + lane, each->steps) & state->mask))
                return false;
    }
    return true;
}

static uint64_t table_lines(const sb_trial *trial) {
    uint64_t lines = (uint64_t)sb_trial_integer(trial, "bytes") / sizeof(line);
    return sb_trial_integer(trial, "kind") >= MEMORY ? UINT64_C(1) << (63 - __builtin_clzll(lines))
                                                     : 0;
}

static sb_slicing slicing(const sb_trial *trial) {
    return (sb_slicing){.allowed = true, .cache_bound = table_lines(trial) > 0};
}

static bool ignores(const sb_trial *trial, const char *key) {
    if (SB_KEY_IS(key, "bytes"))
        return table_lines(trial) == 0;
    /* `threads` also sets the number of walkers. */
    return !SB_KEY_IS(key, "threads") && sb_forkjoin_ignores(trial, key);
}

static int64_t overhead_ns(const sb_trial *trial) {
    return (int64_t)table_lines(trial) * ROUGH_NS_PER_LINE;
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {
        .serial = solve_serially, .pool = solve_in_pool, .data_is_right = ended_where_expected};
    int64_t walkers = WALKERS_PER_THREAD * sb_trial_integer(trial, "threads");
    uint64_t lines = table_lines(trial);
    walk *state = sb_trial_allocate(trial, sizeof *state + (size_t)walkers * sizeof(walker) +
                                               lines * sizeof(line));
    line *table = (line *)&state->walkers[walkers];
    *state =
        (walk){.kind = (int)sb_trial_integer(trial, "kind"), .table = table, .mask = lines - 1};
    for (uint64_t i = 0; i < lines; i++)
        table[i].next = (i * MULTIPLIER + INCREMENT) & state->mask;
    for (int64_t i = 0; i < walkers; i++) {
        state->walkers[i] = (walker){.walk = state};
        for (int lane = 0; lane < LANES; lane++)
            state->walkers[i].lanes[lane] = starting_point(state, i, walkers) + lane;
    }
    return sb_forkjoin_setup(trial, (sb_problem){.kernels = &kernels,
                                                 .size = walkers,
                                                 .expected = walkers,
                                                 .ops = (uint64_t)(walkers * steps_of[state->kind]),
                                                 .data = state});
}

const sb_workload sb_workload_bottleneck = {
    .name = "bottleneck",
    .summary = "work that is limited by one part of the core, or by memory",
    .op = "step",
    .params =
        (const sb_param *const[]){&param_kind, &param_bytes, &param_impl, SB_POOL_PARAMS, NULL},
    .overhead_ns = overhead_ns,
    .slicing = slicing,
    .ignores = ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
