/*
 * The values of keys, from what people type to one canonical spelling.
 *
 * A number is a sum of products of literals (12, 1e6, 1_000) and of the machine's sizes (cores,
 * cpus, smt_cores, smt_cpus, l1, l2, l3, llc). A duration may be multiplied by such a product, and
 * added to another. A value that names a size is machine-relative: its author cannot know what it
 * comes to, so it is rounded down and clamped to the key's bounds. Any other must fit as typed.
 */
#ifndef SB_HARNESS_VALUE_H
#define SB_HARNESS_VALUE_H

#include "harness/base/text.h"
#include "harness/machine/topology.h"
#include "workloads/workload.h"

enum { SB_MAX_LIST_VALUES = 4096, SB_VALUE_SIZE = SB_NUMBER_SIZE };

/* Cache sizes for a machine that reports none. */
enum { SB_USUAL_L1 = 32768, SB_USUAL_L2 = 1048576 };

typedef SB_LIST(sb_value) sb_values;

/* With a NULL `machine`, no value is machine-relative. */
bool sb_value_parse(const sb_param *param, const char *text, const sb_topology_facts *machine,
                    sb_value *value, sb_error *error);

/* Splits a list of values at its commas. */
bool sb_value_split(const char *key, const char *text, sb_strings *items, sb_error *error);

/* The values in what was typed for a text key: one, unless the key is a list. */
sb_strings sb_value_split_text(const sb_param *param, const char *text);

/* Replaces each sweep(N) with 1, powers of two, and N: at most `points` values, evenly spread. */
bool sb_value_expand_sweeps(const sb_param *param, const sb_topology_facts *machine,
                            unsigned points, sb_strings *items, sb_error *error);

/* Parses back to the same value. The text is in `buffer`, or static. */
const char *sb_value_spell(const sb_param *param, sb_value value, char buffer[SB_VALUE_SIZE]);
/* The same, in the arena. */
const char *sb_value_text(const sb_param *param, sb_value value);
/* " key=value" as one word for a shell, after a space; or "" for an empty text. */
const char *sb_value_assignment(const sb_param *param, sb_value value);

/* "1 to 4096", or "lifo, fifo". */
const char *sb_param_range(const sb_param *param);

#endif
