/*
 * The plan: experiments, checked and expanded for one machine and one profile.
 *
 * An experiment holds comparisons. A comparison measures each of its arms in each of its cells. An
 * axis is a key with several values, and the cells are the cross product of the axes, with the last
 * axis changing fastest. The axes of `cell` lines come first and change together, line by line.
 */
#ifndef SB_HARNESS_PLAN_H
#define SB_HARNESS_PLAN_H

#include "harness/plan/settings.h"
#include "harness/plan/value.h"

enum { SB_MAX_REPS = 10000, SB_MAX_ARMS = 4096, SB_MAX_TRIALS = 1000000 };

typedef struct {
    const sb_param *param;
    sb_strings spelt;       /* canonical, and without repeats */
    sb_strings typed;       /* the same values as they were typed */
    SB_LIST(size_t) listed; /* for a key of `cell` lines: which value each line gives it */
    const char *place;
} sb_key;

typedef SB_LIST(sb_key) sb_keys;

typedef struct {
    const char *label;
    const sb_workload *workload;
    sb_value values[SB_MAX_PARAMS];
    sb_values along[SB_MAX_PARAMS]; /* where an axis sets the key: a value for each of its own */
    sb_settings own;                /* the keys that make this arm */
    size_t same_as; /* the first arm with this configuration, which is usually this one */
    const char *place;
} sb_arm;

typedef struct {
    const char *text, *kind, *metric;
    const char *tests;             /* the piece of advice, or "" */
    const char *arm, *other;       /* `other` may be NULL */
    double value;                  /* NAN if there is none */
    const char *key, *more, *less; /* of `gains` */
    sb_strings where_keys, where_values;
} sb_expectation;

typedef struct {
    const char *text, *metric;
    bool at_least; /* or else at most */
    double bound;
} sb_requirement;

typedef struct {
    const char *name, *claim, *decides, *place;
    size_t index;       /* in the whole experiment, also where a shard has only some of it */
    unsigned reps;      /* the blocks that every cell gets */
    bool until_precise; /* a cell gets more of them while its figures are imprecise */
    bool sliced;        /* its arms alternate in slices, where their workloads bear that */
    sb_keys fixed, axes;
    sb_keys arm_keys; /* those that the baseline names */
    size_t cell_count;
    SB_LIST(sb_arm) arms;
    size_t baseline;
    bool control;     /* the baseline runs twice in some blocks: see sb_comparison_controls */
    bool cells_agree; /* a result that must agree must do so over all cells */
    const char *metric, *better;
    sb_strings show, plot, ours;
    double margin; /* the least difference that matters, as a fraction */
    SB_LIST(sb_expectation) expectations;
    SB_LIST(sb_requirement) requirements;
} sb_comparison;

/* A word that the report explains where it uses it. */
typedef struct {
    const char *word, *meaning;
} sb_term;

typedef struct {
    const char *name, *title, *advice;
    const char *argument; /* names it to `study`, from inside its run folder; NULL for `run` */
    const char *command;  /* repeats it */
    const char *source;   /* the text of its file, or NULL if it has none */
    bool headline;        /* it gets a larger share of the budget */
    int64_t position;
    SB_LIST(sb_term) terms;
    SB_LIST(sb_comparison *) comparisons;
} sb_experiment;

typedef SB_LIST(sb_experiment *) sb_experiments;

typedef struct {
    const sb_topology_facts *machine;
    const sb_profile *profile;
    const sb_workload *const *workloads; /* ends with NULL */
    sb_strings counters;                 /* the events' columns */
    unsigned reps;                       /* if not 0, replaces every comparison's */
    bool until_precise;                  /* for comparisons whose repetitions nobody has set */
    bool toggle_smt, no_slices;
    bool sweeps_make_cells; /* without a baseline, named values make the arms before numbers do */
    /* Optional: the complaint about an unknown key that is the name of an option, or NULL. */
    const char *(*option_taken_for_key)(const char *name);
} sb_plan_context;

/* One trial's place in the plan. */
typedef struct {
    const sb_experiment *experiment;
    const sb_comparison *comparison;
    size_t cell, arm;
    unsigned rep; /* its block, counted from 1 */
    bool control;
    uint64_t seed;
} sb_planned_trial;

#endif
