/* Reads `expect` lines. */
#ifndef SB_HARNESS_EXPECTATION_H
#define SB_HARNESS_EXPECTATION_H

#include "harness/plan/plan.h"

typedef struct {
    sb_comparison *comparison;
    const sb_plan_context *context;
    sb_strings metrics; /* those that it may use */
    const char *tests;  /* the latest such line */
    sb_error *error;
} sb_criteria_reader;

/* A line that names an arm or a cell which this profile lacks gets a complaint, and is left out. */
bool sb_expectation_add(const sb_criteria_reader *in, sb_setting *setting);

/* Replaces an arm's name, as it was typed, with its label. */
bool sb_arm_resolve(const sb_criteria_reader *in, const char **label);

#endif
