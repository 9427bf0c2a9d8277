#include "harness/study/estimate.h"

#include <math.h>
#include <stdlib.h>

static const double trimmed_share = 0.2;

/* The relative width of a histogram's bucket. */
static const double finest_step = 1.0 / 128;

/* Identical values have no spread, and a test divides by the error. */
static const double least_error = 1e-9;

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The error is Tukey and McLaughlin's, from the winsorized sample. */
static sb_estimate trimmed_mean(const double *values, size_t blocks, double share) {
    double sample[SB_MOST_BLOCKS];
    size_t count = 0;
    for (size_t i = 0; i < blocks; i++)
        if (!isnan(values[i]))
            sample[count++] = values[i];
    if (count < 2)
        return (sb_estimate){count ? sample[0] : NAN, INFINITY, 1, count};
    qsort(sample, count, sizeof *sample, ascending);
    size_t cut = (size_t)((double)count * share);
    double kept = (double)(count - 2 * cut), low = sample[cut], high = sample[count - cut - 1];
    double sum = 0, squares = 0;
    for (size_t i = cut; i < count - cut; i++)
        sum += sample[i];
    double center = (sum + (double)cut * (low + high)) / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(fmin(fmax(sample[i], low), high) - center, 2);
    return (sb_estimate){low == high ? low : sum / kept,
                         fmax(sqrt(squares / (kept * (kept - 1))), least_error), kept - 1, count};
}

/* Where there is a zero, all values are raised by half of the least positive one. */
static double shift_for_zeroes(const double *arm, const double *other, size_t blocks) {
    double least = INFINITY;
    bool zero = false;
    for (size_t i = 0; i < 2 * blocks; i++) {
        double value = i < blocks ? arm[i] : other[i - blocks];
        zero |= value == 0;
        least = value > 0 ? fmin(least, value) : least;
    }
    return !zero ? 0 : isinf(least) ? 1 : least / 2;
}

/* The least error of the mean logarithm of whole numbers, which can all agree by chance. */
static double rounding_error(const double *values, size_t blocks, double shift) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < blocks; i++) {
        if (!(values[i] >= 0))
            continue;
        if (values[i] != floor(values[i]))
            return 0;
        sum += log(values[i] + shift);
        count++;
    }
    return count ? fmax(exp(-sum / count), finest_step) / sqrt(12 * count) : 0;
}

sb_estimate sb_estimate_log_ratio(const double *arm, const double *other, size_t blocks) {
    double shift = shift_for_zeroes(arm, other, blocks), ratios[SB_MOST_BLOCKS];
    for (size_t i = 0; i < blocks; i++)
        ratios[i] =
            arm[i] >= 0 && other[i] >= 0 ? log(arm[i] + shift) - log(other[i] + shift) : NAN;
    sb_estimate estimate = trimmed_mean(ratios, blocks, trimmed_share);
    if (estimate.mean != 0)
        estimate.error = fmax(estimate.error, hypot(rounding_error(arm, blocks, shift),
                                                    rounding_error(other, blocks, shift)));
    return estimate;
}

/* Counts with a zero among them are not trimmed, since one unserved request is not noise. */
sb_estimate sb_estimate_value(const double *arm, size_t blocks, bool *logarithmic) {
    double logs[SB_MOST_BLOCKS];
    *logarithmic = true;
    for (size_t i = 0; i < blocks; i++) {
        *logarithmic &= !(arm[i] <= 0);
        logs[i] = log(arm[i]);
    }
    return *logarithmic ? trimmed_mean(logs, blocks, trimmed_share) : trimmed_mean(arm, blocks, 0);
}

/* The degrees of freedom are Welch's. */
sb_estimate sb_estimate_difference(sb_estimate first, sb_estimate second) {
    double error = hypot(first.error, second.error);
    double spread =
        pow(first.error / error, 4) / first.degrees + pow(second.error / error, 4) / second.degrees;
    return (sb_estimate){first.mean - second.mean, error, 1 / spread,
                         first.blocks < second.blocks ? first.blocks : second.blocks};
}

/* P(|T| > t) for Student's T. With t = sqrt(degrees) cot(angle), it is the integral of
 * sin^(degrees - 1) from 0 to that angle, over the same to a right angle. The integrand is smooth,
 * so Simpson's rule gives several digits, also far out in the tail. */
static double two_sided_tail(double t, double degrees) {
    enum { STEPS = 200 };
    double angle = atan2(sqrt(degrees), t), sum = 0;
    for (int i = 0; i <= STEPS; i++) {
        double weight = i == 0 || i == STEPS ? 1 : i % 2 ? 4 : 2;
        sum += weight * pow(sin(angle * i / STEPS), degrees - 1);
    }
    double whole = sqrt(M_PI) / 2 * exp(lgamma(degrees / 2) - lgamma((degrees + 1) / 2));
    return fmin(1, sum * angle / (3 * STEPS) / whole);
}

double sb_estimate_p_value(sb_estimate estimate, double threshold, double margin) {
    if (estimate.blocks < SB_FEWEST_BLOCKS)
        return 1;
    double distance = fabs(estimate.mean - threshold);
    return two_sided_tail(fmax(distance, margin - distance) / estimate.error, estimate.degrees);
}

double sb_shared_level(double *p_values, size_t count, double false_discovery_rate) {
    if (count == 0)
        return false_discovery_rate;
    qsort(p_values, count, sizeof *p_values, ascending);
    size_t rank = count;
    while (rank > 1 && p_values[rank - 1] > false_discovery_rate * (double)rank / (double)count)
        rank--;
    return false_discovery_rate * (double)rank / (double)count;
}
