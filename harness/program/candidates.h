/*
 * The settings that `tune` tries. A candidate differs from the program as it is in one or more
 * aspects. Each aspect is first tried alone, because their product would not fit in the budget.
 */
#ifndef SB_HARNESS_CANDIDATES_H
#define SB_HARNESS_CANDIDATES_H

#include "harness/plan/plan.h"
#include "harness/trial/trial.h"

enum { SB_ASPECT_LOCK, SB_ASPECT_CPUS, SB_ASPECT_ENV, SB_ASPECT_COUNT };
enum { SB_MOST_CANDIDATES = 256 };

typedef struct {
    sb_strings changes[SB_ASPECT_COUNT]; /* each "key=value"; none where it is as it is */
    sb_trial_spec spec;
    SB_LIST(double) values; /* of the metric, by round; NAN for a round that it missed */
    size_t runs;
    double cost_ns;     /* of its latest run */
    bool is_out;        /* of the race */
    const char *mishap; /* why a run of it gave no value, or NULL */
} sb_candidate;

typedef SB_LIST(sb_candidate *) sb_candidate_list;

typedef struct {
    const sb_plan_context *context;
    sb_trial_spec blank;               /* a spec without workload and values */
    sb_strings fixed;                  /* the assignments that all share */
    sb_strings usual[SB_ASPECT_COUNT]; /* the assignments of the program as it is */
    sb_candidate_list all;             /* that first, and then the likeliest winners first */
    sb_strings notes;                  /* what cannot be tried, and why */
} sb_candidates;

/* `arguments` are the user's keys. Of a list of values, the first is how the program runs now. The
 * caller sets `context` and `blank`. */
bool sb_candidates_make(sb_candidates *candidates, sb_strings arguments, sb_error *error);

/* Adds the candidate that has each aspect from the parent for it, unless that is NULL. */
bool sb_candidates_combine(sb_candidates *candidates, sb_candidate *const parents[SB_ASPECT_COUNT],
                           sb_error *error);

/* Its changes, as words for a shell; or "as it is". */
const char *sb_candidate_label(const sb_candidate *candidate);

/* The keys with which `exec` runs the program in that way. */
sb_strings sb_candidate_keys(const sb_candidates *candidates, const sb_candidate *candidate);

#endif
