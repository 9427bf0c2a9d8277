#include "harness/study/samples.h"

#include <math.h>

double *sb_samples_of(sb_cell *cell, unsigned rep, size_t arm) {
    const sb_lane *lane = cell->lane;
    if (!lane->comparison->sequential)
        return NULL;
    size_t count = lane->comparison->arms.count * lane->judged.count;
    while (cell->samples.count < rep) {
        double *block = sb_arena_alloc(count, sizeof *block);
        for (size_t i = 0; i < count; i++)
            block[i] = NAN;
        SB_APPEND(cell->samples, block);
    }
    return cell->samples.items[rep - 1] + arm * lane->judged.count;
}

size_t sb_samples_series(const sb_cell *cell, size_t arm, const char *metric, double *values) {
    sb_strings judged = cell->lane->judged;
    size_t place = arm * judged.count + (size_t)sb_strings_find(judged, metric);
    size_t blocks = cell->blocks < cell->samples.count ? cell->blocks : cell->samples.count;
    for (size_t block = 0; block < blocks; block++)
        values[block] = cell->samples.items[block][place];
    return blocks;
}
