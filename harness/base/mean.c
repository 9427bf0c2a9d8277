#include "harness/base/mean.h"

#include <math.h>

/* The 97.5th percentile of Student's t. The series is Fisher's, and within 0.2% from 3 degrees. */
static double t_quantile(size_t degrees) {
    double x = 1 / (double)degrees;
    return degrees == 1   ? 12.706
           : degrees == 2 ? 4.303
                          : 1.95996 + x * (2.3723 + x * (2.8225 + x * (2.5558 + x * 1.5895)));
}

static double value_or_one(const double *values, size_t block) {
    return values ? values[block] : 1;
}

/* A value that is always zero does not vary. */
static double deviation(double value, double mean) {
    return value == mean ? 0 : (value - mean) / mean;
}

/* To first order, the error of the ratio's logarithm is the mean difference between the two arms'
 * relative deviations. */
sb_interval sb_ratio_of_means(const double *arm, const double *other, size_t blocks) {
    double arm_sum = 0, other_sum = 0, squares = 0;
    size_t pairs = 0;
    for (size_t i = 0; i < blocks; i++)
        if (!isnan(arm[i] + value_or_one(other, i))) {
            arm_sum += arm[i];
            other_sum += value_or_one(other, i);
            pairs++;
        }
    double count = (double)pairs;
    for (size_t i = 0; i < blocks; i++)
        if (!isnan(arm[i] + value_or_one(other, i)))
            squares += pow(deviation(arm[i], arm_sum / count) -
                               deviation(value_or_one(other, i), other_sum / count),
                           2);
    double ratio = arm_sum / other_sum;
    /* Widened as in the report: stopping on width favours intervals that are narrow by luck. */
    double error = sqrt(squares / (count * (count - 1))) * (1 + 1 / count);
    double reach = pairs < 2 ? INFINITY : expm1(t_quantile(pairs - 1) * error);
    return (sb_interval){ratio, ratio / (1 + reach), ratio * (1 + reach), reach, pairs};
}

sb_interval sb_mean(const double *values, size_t blocks) {
    return sb_ratio_of_means(values, NULL, blocks);
}
