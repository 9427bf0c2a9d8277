/* From the settings of one section to its arms and cells. */
#ifndef SB_HARNESS_COMPARISON_H
#define SB_HARNESS_COMPARISON_H

#include "harness/experiment.h"

/* Sets the keys, arms, baseline and cell count. A key that no arm has gets a complaint. */
bool sb_comparison_expand(sb_comparison *comparison, sb_settings settings,
                          const sb_plan_context *context, sb_error *error);

/* Which of an axis's values a cell has. */
size_t sb_comparison_coordinate(const sb_comparison *comparison, size_t cell, size_t axis);

/* A trial with only its workload and values set. */
sb_trial sb_comparison_trial(const sb_comparison *comparison, size_t cell, size_t arm);

/* The trials of one block: the arms, and the control. */
size_t sb_comparison_block_size(const sb_comparison *comparison);

/* Asks the workloads whether the values of each trial go together. */
bool sb_comparison_check(const sb_comparison *comparison, sb_error *error);

sb_strings sb_comparison_labels(const sb_comparison *comparison);

/* NULL if it is not there. */
const sb_key *sb_keys_find(sb_keys keys, const char *name);

/* The index of `text` among the key's values, or -1 with a message. */
int sb_key_locate(const sb_key *key, const char *text, const sb_topology_facts *machine,
                  sb_error *error);

const sb_workload *sb_workload_find(const sb_workload *const *workloads, const char *name,
                                    sb_error *error);

#endif
