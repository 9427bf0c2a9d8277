/* Making a comparison, and look-ups in it: its keys, its cells, and the trial of an arm in a cell.
 */
#ifndef SB_HARNESS_COMPARISON_H
#define SB_HARNESS_COMPARISON_H

#include "harness/plan/plan.h"

/* The value that a cell has on an axis, spelt as in the CSV. */
const char *sb_comparison_cell_value(const sb_comparison *comparison, size_t cell, size_t axis);

/* A trial with only its workload and values set. */
sb_trial sb_comparison_trial(const sb_comparison *comparison, size_t cell, size_t arm);

/* How many cells, from the first on, have a control in their rounds. Where time buys precision,
 * one cell is enough to check the method. */
size_t sb_comparison_controls(const sb_comparison *comparison);

/* The most trials that a block has: the arms, and the control. */
size_t sb_comparison_block_size(const sb_comparison *comparison);

/* The trials of one block of every cell. */
size_t sb_comparison_round_size(const sb_comparison *comparison);

/* Asks the workloads whether the values of each trial go together. */
bool sb_comparison_check(const sb_comparison *comparison, sb_error *error);

/* Sets each arm's `same_as`. Arms can be the same configuration under two labels, such as
 * impl=pthread with two values of `wait`. Any difference between them is noise. */
void sb_comparison_mark_twins(sb_comparison *comparison);

sb_strings sb_comparison_labels(const sb_comparison *comparison);

/* How many combinations the keys' values make, and which value of one key the `index`th has. */
double sb_keys_combinations(sb_keys keys);
size_t sb_keys_coordinate(sb_keys keys, size_t index, size_t axis);

/* NULL if it is not there. */
const sb_key *sb_keys_find(sb_keys keys, const char *name);

/* The index of `text` among the key's values, or -1 with a message. */
int sb_key_locate(const sb_key *key, const char *text, const sb_topology_facts *machine,
                  sb_error *error);

/* -1 if no arm has that label. */
int sb_comparison_find_arm(const sb_comparison *comparison, const char *label);

/* The complaint about an unknown key that is the name of an option, or NULL. */
const char *sb_misplaced_option(const sb_plan_context *context, const char *key);

/* The name of an experiment's side files. */
const char *sb_side_stem(const sb_experiment *experiment);

/* The settings that are no key of a workload. */
sb_strings sb_reserved_names(void);

const sb_workload *sb_workload_find(const sb_workload *const *workloads, const char *name,
                                    sb_error *error);

/* Sets the keys, arms, baseline and cell count. A key that no arm has gets a complaint. */
bool sb_comparison_expand(sb_comparison *comparison, sb_settings settings,
                          const sb_plan_context *context, sb_error *error);

/* Reads how a comparison that has its arms and cells is to be judged and shown. */
bool sb_comparison_read_criteria(sb_comparison *comparison, sb_settings settings,
                                 const sb_plan_context *context, sb_error *error);

#endif
