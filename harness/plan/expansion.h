/* From the settings of one section to its arms and cells. */
#ifndef SB_HARNESS_EXPANSION_H
#define SB_HARNESS_EXPANSION_H

#include "harness/plan/plan.h"

/* Sets the keys, arms, baseline and cell count. A key that no arm has gets a complaint. */
bool sb_comparison_expand(sb_comparison *comparison, sb_settings settings,
                          const sb_plan_context *context, sb_error *error);

#endif
