/*
 * Divide and conquer that is bound by memory: each task passes over its range, adding 1 to a word
 * of every cache line, and then splits the range in two. So a task's speed shows where its parent
 * left the data.
 *
 * With data=one-block the same tasks make as many additions, but all within one small block that
 * stays in the cache. That takes the cache away as a cause, and leaves the rest.
 */
#include "workloads/forkjoin/divide.h"

enum { LINE_WORDS = 8, LINE_BYTES = 64, BLOCK_WORDS = 1024, ROUGH_NS_PER_LINE = 100 };

static const sb_param param_bytes = {.name = "bytes",
                                     .help = "the size of the data",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "16777216",
                                     .min = 4096,
                                     .max = 1 << 30};

static const sb_param param_data = {
    .name = "data",
    .help = "each task works on its own range, or all on one block of 8 KiB",
    .fallback = "range",
    SB_CHOICES("range", "one-block")};

static uint64_t roots_run;

static void count_root(uint64_t *values, size_t count) {
    (void)values, (void)count;
    roots_run++;
}

static size_t middle_line(size_t count) {
    return count / LINE_WORDS / 2 * LINE_WORDS;
}

static bool is_leaf(const sb_division *division, size_t count) {
    return count <= division->threshold;
}

static void add_to_lines(volatile uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i += LINE_WORDS)
        values[i]++;
}

static void add_to_block(size_t count) {
    static _Thread_local uint64_t block[BLOCK_WORDS];
    for (; count > BLOCK_WORDS; count -= BLOCK_WORDS)
        add_to_lines(block, BLOCK_WORDS);
    add_to_lines(block, count);
}

static size_t split_range(uint64_t *values, size_t count) {
    add_to_lines(values, count);
    return middle_line(count);
}

static int64_t finish_range(uint64_t *values, size_t count) {
    add_to_lines(values, count);
    return (int64_t)count;
}

static size_t split_block(uint64_t *values, size_t count) {
    (void)values;
    add_to_block(count);
    return middle_line(count);
}

static int64_t finish_block(uint64_t *values, size_t count) {
    (void)values;
    add_to_block(count);
    return (int64_t)count;
}

static uint64_t additions(const sb_division *division, size_t count) {
    size_t left = middle_line(count);
    uint64_t own = count / LINE_WORDS;
    return is_leaf(division, count)
               ? own
               : own + additions(division, left) + additions(division, count - left);
}

/* Every line has been passed over once by each task above it, in every iteration. */
static bool has_passes(const sb_division *division, size_t first, size_t count, uint64_t depth) {
    size_t left = middle_line(count);
    if (!is_leaf(division, count))
        return has_passes(division, first, left, depth + 1) &&
               has_passes(division, first + left, count - left, depth + 1);
    for (size_t i = first; i < first + count; i += LINE_WORDS)
        if (division->values[i] != depth * roots_run)
            return false;
    return true;
}

static bool data_is_right(const sb_problem *problem) {
    const sb_division *division = problem->data;
    return division->leaf == finish_block || has_passes(division, 0, (size_t)problem->size, 1);
}

static const char *check(const sb_trial *trial) {
    return sb_trial_integer(trial, "threshold") < 2 * (int64_t)LINE_WORDS
               ? "threshold must be at least 16, which is two cache lines"
               : NULL;
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_trial_integer(trial, "bytes") / LINE_BYTES * ROUGH_NS_PER_LINE;
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {SB_DIVIDE_KERNELS, .data_is_right = data_is_right};
    size_t count = (size_t)sb_trial_integer(trial, "bytes") / LINE_BYTES * LINE_WORDS;
    sb_problem problem = sb_divide_zeros(trial, &kernels, count, 1);
    sb_division *division = problem.data;
    bool one_block = sb_trial_is(trial, "data", "one-block");
    division->prepare = count_root;
    division->split = one_block ? split_block : split_range;
    division->leaf = one_block ? finish_block : finish_range;
    problem.expected = problem.size;
    problem.ops = additions(division, count);
    return sb_forkjoin_setup(trial, problem);
}

const sb_workload sb_workload_passes = {
    .name = "passes",
    .summary = "pass over an array, then over each half, and so on: bound by memory",
    .op = "cache line",
    .params = (const sb_param *const[]){&param_bytes, &param_data, SB_DIVIDE_PARAMS, NULL},
    .check = check,
    .overhead_ns = overhead_ns,
    .slicing = sb_divide_slicing,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
