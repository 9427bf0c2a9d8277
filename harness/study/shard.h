/*
 * One of N parts of a study. A part has whole comparisons, so that no ratio is taken across hosts.
 * Hosts do not talk to each other and may differ, so each derives the same split from what the
 * comparisons would cost on one imaginary machine.
 */
#ifndef SB_HARNESS_SHARD_H
#define SB_HARNESS_SHARD_H

#include "harness/plan/plan.h"

enum { SB_MAX_SHARDS = 10000 };

typedef struct {
    unsigned index, count; /* the index is from 1; all zeroes is the whole study */
} sb_shard;

/* From "K/N". */
bool sb_shard_parse(const char *text, sb_shard *shard, sb_error *error);

/* Keeps only the shard's comparisons, and the experiments that have any. `names` and `context` are
 * those that `experiments` were loaded with. */
void sb_shard_select(sb_shard shard, sb_strings names, const sb_plan_context *context,
                     sb_experiments *experiments);

#endif
