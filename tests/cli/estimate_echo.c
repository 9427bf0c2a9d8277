/* Prints the harness's statistics, for test_estimates_agree.py. Its arguments are a threshold, a
 * margin, a false discovery rate, and then three arms' values for each block. */
#include "harness/study/estimate.h"

#include <stdio.h>
#include <stdlib.h>

enum { ARMS = 3, FIRST_VALUE = 4, ESTIMATES = 4 };

int main(int argc, char **argv) {
    if (argc < FIRST_VALUE || argc > FIRST_VALUE + ARMS * SB_MOST_BLOCKS)
        return 2;
    double threshold = strtod(argv[1], NULL), margin = strtod(argv[2], NULL);
    double arms[ARMS][SB_MOST_BLOCKS] = {0}, p_values[ESTIMATES];
    size_t blocks = (size_t)(argc - FIRST_VALUE) / ARMS;
    for (size_t i = 0; i < ARMS * blocks; i++)
        arms[i % ARMS][i / ARMS] = strtod(argv[FIRST_VALUE + i], NULL);
    bool logarithmic;
    sb_estimate first = sb_estimate_log_ratio(arms[0], arms[1], blocks);
    sb_estimate second = sb_estimate_log_ratio(arms[2], arms[1], blocks);
    sb_estimate all[ESTIMATES] = {first, second, sb_estimate_difference(first, second),
                                  sb_estimate_value(arms[0], blocks, &logarithmic)};
    for (size_t i = 0; i < ESTIMATES; i++) {
        p_values[i] = sb_estimate_p_value(all[i], threshold, margin);
        printf("%a %a %a %a %a\n", all[i].mean, (double)all[i].blocks, p_values[i], all[i].error,
               all[i].degrees);
    }
    printf("%d %a\n", logarithmic, sb_shared_level(p_values, ESTIMATES, strtod(argv[3], NULL)));
    return 0;
}
