/*
 * Arms with placement=smt-off: placed as `cores`, with the siblings offline for just that trial, so
 * that they are shuffled into their blocks like any other arm.
 */
#ifndef SB_HARNESS_SMT_ARMS_H
#define SB_HARNESS_SMT_ARMS_H

#include "harness/study/study.h"

/* Refuses such an arm without --toggle-smt, and the option where there are no siblings. */
bool sb_smt_check_plan(const sb_study *study, bool may_toggle, sb_error *error);

bool sb_spec_switches_smt(const sb_trial_spec *spec);

/* As sb_trial_execute, for a trial of any placement. */
int sb_smt_execute(const sb_trial_spec *spec, sb_trial_row *row);

#endif
