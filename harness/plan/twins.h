/* Finds arms that are the same configuration under two labels, such as impl=pthread with two
 * values of `wait`. Any difference between them is noise. */
#ifndef SB_HARNESS_TWINS_H
#define SB_HARNESS_TWINS_H

#include "harness/plan/plan.h"

/* Sets each arm's `same_as`. */
void sb_comparison_mark_twins(sb_comparison *comparison);

#endif
