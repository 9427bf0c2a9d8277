/*
 * Arms with placement=smt-off: placed as `cores`, with the siblings offline for just that trial, so
 * that they are shuffled into their blocks like any other arm.
 */
#ifndef SB_HARNESS_SMT_ARMS_H
#define SB_HARNESS_SMT_ARMS_H

#include "harness/cli/options.h"
#include "harness/study/study.h"

typedef bool sb_planner(const sb_options *options, sb_study *study, sb_error *error);

/* Where SMT is off, --toggle-smt switches it on before it can plan. This plans a dry run first, so
 * that a typing mistake is refused with nothing switched. */
bool sb_smt_rehearse(sb_planner *plan, sb_options options, sb_error *error);

/* Refuses such an arm without --toggle-smt, and the option where there are no siblings. */
bool sb_smt_check_plan(const sb_study *study, bool may_toggle, sb_error *error);

/* As sb_trial_execute, for a trial of any placement. */
int sb_smt_execute(const sb_trial_spec *spec, sb_trial_row *row);

#endif
