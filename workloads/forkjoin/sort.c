/*
 * Quicksort. Each task passes over its range before it forks, so the order of tasks decides whether
 * a child still finds its data in the cache.
 *
 * The array has two halves: the one being sorted, and the input.
 */
#include "workloads/forkjoin/divide.h"

#include "workloads/measure/random.h"

#include <string.h>

enum { INSERTION_LIMIT = 12 };
enum { ROUGH_NS_PER_ELEMENT = 16 }; /* to allocate, draw, check and free it */

static const sb_param param_n = {.name = "n",
                                 .help = "elements, of 8 bytes",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "1000000",
                                 .min = 1,
                                 .max = 1 << 27};

static void restore_input(uint64_t *values, size_t count) {
    memcpy(values, values + count, count * sizeof *values);
}

static void swap(uint64_t *a, uint64_t *b) {
    uint64_t was_a = *a;
    *a = *b;
    *b = was_a;
}

static void order(uint64_t *low, uint64_t *high) {
    if (*low > *high)
        swap(low, high);
}

/* Without branches, so that mispredictions do not hide the cache misses. */
static size_t partition(uint64_t *values, size_t count) {
    uint64_t *last = &values[count - 1], *middle = &values[count / 2];
    order(values, middle);
    order(values, last);
    order(last, middle);
    uint64_t pivot = *last;
    size_t smaller = 0;
    for (size_t i = 0; i < count - 1; i++) {
        uint64_t value = values[i];
        values[i] = values[smaller];
        values[smaller] = value;
        smaller += value < pivot;
    }
    swap(&values[smaller], last);
    return smaller > 0 ? smaller : 1;
}

/* Returns the count, so that the answer shows that the leaves cover the array. */
static int64_t sort_serially(uint64_t *values, size_t count) {
    if (count > INSERTION_LIMIT) {
        size_t middle = partition(values, count);
        int64_t sorted = sort_serially(values, middle);
        return sorted + sort_serially(values + middle, count - middle);
    }
    for (size_t i = 1; i < count; i++) {
        uint64_t value = values[i];
        size_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return (int64_t)count;
}

/* The same for every permutation. */
static uint64_t fingerprint(const uint64_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += sb_random_next(&(uint64_t){values[i]});
    return sum;
}

static bool is_sorted_input(const sb_problem *problem) {
    const uint64_t *values = ((const sb_division *)problem->data)->values;
    size_t count = (size_t)problem->size;
    for (size_t i = 1; i < count; i++)
        if (values[i - 1] > values[i])
            return false;
    return fingerprint(values, count) == fingerprint(values + count, count);
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_trial_integer(trial, "n") * ROUGH_NS_PER_ELEMENT;
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {SB_DIVIDE_KERNELS, .data_is_right = is_sorted_input};
    sb_problem problem = sb_divide_problem(trial, &kernels, 2);
    sb_division *division = problem.data;
    division->prepare = restore_input;
    division->split = partition;
    division->leaf = sort_serially;
    memcpy(division->values + problem.size, division->values,
           (size_t)problem.size * sizeof(uint64_t));
    problem.expected = problem.size;
    return sb_forkjoin_setup(trial, problem);
}

const sb_workload sb_workload_sort = {
    .name = "sort",
    .summary = "copy a random array and quicksort it",
    .op = "element",
    .params = (const sb_param *const[]){&param_n, SB_DIVIDE_PARAMS, &sb_param_memory, NULL},
    .overhead_ns = overhead_ns,
    .slicing = sb_divide_slicing,
    .ignores = sb_forkjoin_ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
