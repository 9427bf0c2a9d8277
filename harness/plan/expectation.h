/* What a comparison is judged by: its metrics and its `expect` lines. */
#ifndef SB_HARNESS_EXPECTATION_H
#define SB_HARNESS_EXPECTATION_H

#include "harness/plan/experiment.h"

/* For an expanded comparison. An `expect` line that names an arm or a cell which this profile does
 * not measure is left out, with a complaint. */
bool sb_comparison_read_criteria(sb_comparison *comparison, sb_settings settings,
                                 const sb_plan_context *context, sb_error *error);

#endif
