/* The settings that say how a comparison is to be judged and shown. */
#ifndef SB_HARNESS_CRITERIA_H
#define SB_HARNESS_CRITERIA_H

#include "harness/plan/plan.h"

/* For a comparison that has its arms and cells. */
bool sb_comparison_read_criteria(sb_comparison *comparison, sb_settings settings,
                                 const sb_plan_context *context, sb_error *error);

#endif
