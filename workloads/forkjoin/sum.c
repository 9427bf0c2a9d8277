/* Adding up an array: as little work a byte as there can be, so memory sets the pace. */
#include "workloads/forkjoin/divide.h"

enum { ROUGH_NS_PER_ELEMENT = 7 }; /* to allocate, draw and free it */

static const sb_param param_n = {.name = "n",
                                 .help = "elements, of 8 bytes",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "4000000",
                                 .min = 1,
                                 .max = 1 << 28};

static size_t halve(uint64_t *values, size_t count) {
    (void)values;
    return count / 2;
}

static int64_t add_up(uint64_t *values, size_t count) {
    uint64_t lanes[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            lanes[lane] += values[i + lane];
    for (; i < count; i++)
        lanes[0] += values[i];
    return (int64_t)(lanes[0] + lanes[1] + lanes[2] + lanes[3]);
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_trial_integer(trial, "n") * ROUGH_NS_PER_ELEMENT;
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {SB_DIVIDE_KERNELS};
    sb_problem problem = sb_divide_problem(trial, &kernels, 1);
    sb_division *division = problem.data;
    division->split = halve;
    division->leaf = add_up;
    for (int64_t i = 0; i < problem.size; i++)
        problem.expected += (int64_t)division->values[i];
    return sb_forkjoin_setup(trial, problem);
}

const sb_workload sb_workload_sum = {
    .name = "sum",
    .summary = "add up an array by halving it",
    .op = "element",
    .params = (const sb_param *const[]){&param_n, SB_DIVIDE_PARAMS, &sb_param_memory, NULL},
    .overhead_ns = overhead_ns,
    .slicing = sb_divide_slicing,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
