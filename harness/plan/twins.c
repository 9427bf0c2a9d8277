#include "harness/plan/twins.h"

#include "harness/plan/comparison.h"
#include "workloads/measure/random.h"

/* A hash of the workload and of every value that has an effect, over all cells. */
static uint64_t fingerprint(const sb_comparison *comparison, size_t arm) {
    const sb_workload *workload = comparison->arms.items[arm].workload;
    uint64_t state = (uintptr_t)workload;
    for (size_t cell = 0; cell < comparison->cell_count; cell++) {
        sb_trial trial = sb_comparison_trial(comparison, cell, arm);
        for (size_t i = 0; workload->params[i]; i++) {
            bool ignored =
                workload->ignores && workload->ignores(&trial, workload->params[i]->name);
            state = sb_random_next(&state) ^ (ignored ? 0 : (uint64_t)trial.values[i].integer);
        }
    }
    return state;
}

void sb_comparison_mark_twins(sb_comparison *comparison) {
    uint64_t *prints = sb_arena_alloc(comparison->arms.count, sizeof *prints);
    for (size_t arm = 0; arm < comparison->arms.count; arm++) {
        prints[arm] = fingerprint(comparison, arm);
        size_t first = 0;
        while (prints[first] != prints[arm])
            first++;
        comparison->arms.items[arm].same_as = first;
    }
}
