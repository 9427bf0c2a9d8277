#ifndef SB_WORKLOADS_QUANTILE_H
#define SB_WORKLOADS_QUANTILE_H

#include <stddef.h>

/* The value at `share`, from 0 to 1, of the way through `values`, which it sorts. NAN if there is
 * none. */
double sb_quantile(double *values, size_t count, double share);

#endif
