/*
 * How `tune` picks a candidate.
 *
 * The search is successive halving (Karnin, Koren and Somekh, ICML 2013). In a round, each
 * candidate that is still in runs once, in random order. After every few rounds the slower half
 * drops out. The best of many noisy figures flatters its owner, so none of the search's figures is
 * reported as the gain. The confirmation measures that on fresh pairs of runs, of the winner and of
 * the program as it is.
 */
#ifndef SB_HARNESS_RACE_H
#define SB_HARNESS_RACE_H

#include "harness/output/progress.h"
#include "harness/program/candidates.h"

/* How many times better than the program as it is, with a 95% interval. */
typedef struct {
    double ratio, low, high;
} sb_gain;

typedef struct {
    /* Set by the caller. */
    sb_candidates *candidates;
    const char *metric;
    int64_t budget_ns, timeout_ns; /* 0: none */
    uint64_t seed;

    /* The outcome. */
    sb_candidate *winner; /* of the search; NULL if no candidate was ahead */
    size_t pairs;
    sb_gain gain;
    double cpu_ratio;  /* the winner's CPU time for an operation, over that of the program as is */
    bool is_confirmed; /* the gain is certain, and large enough to matter */
    bool is_open;      /* the budget ended before that could be told */
    size_t runs;
    sb_progress progress;
} sb_race;

/* The least gain that is worth a change. */
extern const double sb_race_margin;

/* Fails if the program as it is fails, or is too slow for the budget. */
bool sb_race_run(sb_race *race, sb_error *error);

/* A candidate's gain in the search, without an interval. NAN if it has none. */
double sb_race_lead(const sb_race *race, const sb_candidate *candidate);

#endif
