/* What `study --dry-run` prints: the plan, and how long it should take. */
#ifndef SB_HARNESS_DRY_RUN_H
#define SB_HARNESS_DRY_RUN_H

#include "harness/study/study.h"

void sb_dry_run_print(sb_study *study);

#endif
