/* Where SMT is off, --toggle-smt switches it on before it can plan. A rehearsal plans a dry run
 * first, so that a typing mistake is refused with nothing switched. */
#ifndef SB_HARNESS_SMT_REHEARSAL_H
#define SB_HARNESS_SMT_REHEARSAL_H

#include "harness/cli/options.h"
#include "harness/study/study.h"

typedef bool sb_planner(const sb_options *options, sb_study *study, sb_error *error);

bool sb_smt_rehearse(sb_planner *plan, sb_options options, sb_error *error);

#endif
