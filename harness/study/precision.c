#include "harness/study/precision.h"

#include "harness/base/mean.h"
#include "harness/plan/metrics.h"

#include <math.h>

/* Fewer values agree by chance too often, and the interval is then narrow and wrong. */
enum { FEWEST_TO_STOP = 6 };

double *sb_samples_of(sb_cell *cell, unsigned rep, size_t arm) {
    const sb_lane *lane = cell->lane;
    if (!lane->comparison->until_precise)
        return NULL;
    size_t count = lane->comparison->arms.count * lane->key_metrics.count;
    while (cell->samples.count < rep) {
        double *block = sb_arena_alloc(count, sizeof *block);
        for (size_t i = 0; i < count; i++)
            block[i] = NAN;
        SB_APPEND(cell->samples, block);
    }
    return cell->samples.items[rep - 1] + arm * lane->key_metrics.count;
}

static sb_interval interval_of(const sb_cell *cell, size_t arm, size_t reference, size_t metric) {
    double values[SB_MOST_BLOCKS], others[SB_MOST_BLOCKS];
    size_t blocks = cell->blocks < cell->samples.count ? cell->blocks : cell->samples.count;
    size_t metrics = cell->lane->key_metrics.count;
    for (size_t i = 0; i < blocks; i++) {
        values[i] = cell->samples.items[i][arm * metrics + metric];
        others[i] = cell->samples.items[i][reference * metrics + metric];
    }
    return arm == reference ? sb_mean(values, blocks) : sb_ratio_of_means(values, others, blocks);
}

/* A metric without a value, such as a counter that the machine lacks, will not get one. */
static bool is_too_wide(const sb_cell *cell, sb_interval interval) {
    if (interval.blocks < FEWEST_TO_STOP)
        return interval.blocks > 0 || cell->awaits_siblings;
    return pow(1 + interval.reach, 2) > 1 + cell->lane->comparison->margin;
}

bool sb_cell_is_imprecise(const sb_cell *cell) {
    const sb_comparison *comparison = cell->lane->comparison;
    sb_strings metrics = cell->lane->key_metrics;
    size_t arms = comparison->arms.count, reference = comparison->baseline;
    if (!comparison->until_precise || cell->blocks >= SB_MOST_BLOCKS)
        return false;
    for (size_t arm = 0; arm < arms && cell->treatments[reference].skip_note; arm++)
        reference = arm;
    for (size_t arm = 0; arm < arms; arm++) {
        if (cell->treatments[arm].skip_note || (arm == reference && arms > 1))
            continue;
        for (size_t i = 0; i < metrics.count; i++)
            if (!sb_metric_is_simulated(metrics.items[i]) &&
                is_too_wide(cell, interval_of(cell, arm, reference, i)))
                return true;
    }
    return false;
}
