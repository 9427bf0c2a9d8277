/* Feeds made-up blocks to the harness's stopping rule, for test_stopping_rule.py. For each study,
 * standard input has SB_MOST_BLOCKS doubles of each arm, and the argument is the most blocks that
 * the budget allows. Prints how many blocks were used, and the interval of `run`. */
#include "harness/base/mean.h"
#include "harness/study/precision.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    unsigned affordable = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : SB_MOST_BLOCKS;
    sb_comparison comparison = {.until_precise = true, .arms.count = 2, .margin = 0.03};
    sb_lane lane = {.comparison = &comparison, .key_metrics = sb_split("ns_per_op", "")};
    double values[2][SB_MOST_BLOCKS];
    while (fread(values, sizeof values, 1, stdin) == 1) {
        sb_cell cell = {.lane = &lane, .treatments = (sb_treatment[2]){{0}}};
        while (cell.blocks < SB_LEAST_BLOCKS ||
               (cell.blocks < affordable && sb_cell_is_imprecise(&cell))) {
            cell.blocks++;
            for (size_t arm = 0; arm < 2; arm++)
                *sb_samples_of(&cell, cell.blocks, arm) = values[arm][cell.blocks - 1];
        }
        sb_interval ratio = sb_ratio_of_means(values[0], values[1], cell.blocks);
        printf("%u %.9g %.9g\n", cell.blocks, ratio.low, ratio.high);
    }
    return 0;
}
