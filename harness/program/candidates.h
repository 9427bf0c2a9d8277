/*
 * The settings that `tune` tries. A candidate has one value for each part. The parts are grouped
 * into aspects, and each aspect is first tried alone, because all their combinations would not fit
 * in the budget.
 */
#ifndef SB_HARNESS_CANDIDATES_H
#define SB_HARNESS_CANDIDATES_H

#include "harness/plan/plan.h"
#include "harness/trial/trial.h"

typedef enum {
    SB_PART_LOCK,
    SB_PART_WAIT,
    SB_PART_THREADS,
    SB_PART_PLACEMENT,
    SB_PART_ENV,
    SB_PART_OMP_THREADS, /* this and the next are empty, or variables that are added to `env` */
    SB_PART_OMP_WAIT,
    SB_PARTS
} sb_part;

/* What is kept of a run. All but the first are for one operation. */
typedef enum {
    SB_FIGURE_METRIC,
    SB_FIGURE_WALL,
    SB_FIGURE_CPU,
    SB_FIGURE_SLEEPS,
    SB_FIGURE_PREEMPTIONS,
    SB_FIGURES
} sb_figure;

typedef struct {
    const char *of[SB_PARTS];
} sb_parts;

typedef struct {
    sb_parts parts;
    sb_trial_spec spec;
    SB_LIST(double) figures[SB_FIGURES]; /* by round; NAN for a round that it missed */
    double cost_ns;                      /* of its latest run */
    bool is_out;                         /* of the search */
    const char *mishap;                  /* why it cannot be advised, or NULL */
    sb_strings notes;                    /* of its runs */
} sb_candidate;

typedef SB_LIST(sb_candidate *) sb_candidate_list;

typedef struct {
    const sb_plan_context *context;
    sb_trial_spec blank;   /* a spec without workload and values */
    sb_strings fixed;      /* the assignments that all share */
    sb_strings threads;    /* the numbers to try */
    bool takes_threads;    /* {threads} stands in a command */
    sb_candidate *usual;   /* the program as it is */
    sb_candidate_list all; /* that first */
    sb_strings notes;      /* what cannot be tried, and why */
} sb_candidates;

/* `arguments` are the user's keys. Of a list of values, the first is how the program runs now. The
 * caller sets `context` and `blank`. */
bool sb_candidates_make(sb_candidates *candidates, sb_strings arguments, sb_error *error);

/* The program as it is, told to name its OpenMP runtime if it has one. */
bool sb_candidates_ask_for_openmp(const sb_candidates *candidates, sb_trial_spec *spec,
                                  sb_error *error);
bool sb_candidates_add_openmp(sb_candidates *candidates, sb_error *error);

/* The candidate with these parts, which is added unless it is there. */
sb_candidate *sb_candidates_find(sb_candidates *candidates, sb_parts parts, sb_error *error);

/* The first part of the same aspect. */
sb_part sb_part_aspect(sb_part part);

bool sb_candidate_changes(const sb_candidates *candidates, const sb_candidate *candidate,
                          sb_part part);

/* Its changes, as words for a shell; or "as it is". */
const char *sb_candidate_label(const sb_candidates *candidates, const sb_candidate *candidate);

/* The keys with which `exec` runs the program in that way, as words for a shell. */
const char *sb_candidate_keys(const sb_candidates *candidates, const sb_candidate *candidate);

#endif
