/*
 * How `tune` picks a candidate. In a round, some candidates each run once, in random order. They
 * are always compared by their means, so a rare slow run counts in full.
 *
 * 1. The search is successive halving (Karnin, Koren and Somekh, ICML 2013): after every few rounds
 *    the slower half drops out.
 * 2. Pruning takes each part from the winner that does not clearly pay for itself.
 * 3. The best of many noisy figures flatters its owner, so the confirmation measures the gain on
 *    fresh runs. It never stops early on good news, which would hide rare slow runs.
 */
#ifndef SB_HARNESS_TUNER_H
#define SB_HARNESS_TUNER_H

#include "harness/base/mean.h"
#include "harness/output/progress.h"
#include "harness/program/candidates.h"

typedef struct {
    size_t first, end;
} sb_rounds;

typedef struct {
    /* Set by the caller. */
    sb_candidates *candidates;
    const char *metric;            /* lower is better */
    int64_t budget_ns, timeout_ns; /* 0: none */
    uint64_t seed;

    /* The outcome, as far as it came. */
    sb_rounds search, confirmation;
    sb_candidate *winner; /* NULL if no candidate was ahead */
    bool is_confirmed;
    bool uses_openmp;

    size_t runs;
    sb_progress progress;
} sb_tuner;

/* The least gain that is worth a change. */
extern const double sb_least_gain;

/* Fails if the program as it is fails or is too slow for the budget, and on SIGINT, SIGTERM or
 * SIGHUP. The caller blocks those, and finds the one that came still pending. */
bool sb_tuner_run(sb_tuner *tuner, sb_error *error);

/* Over those of the rounds in which the candidate ran. */
sb_interval sb_candidate_mean(const sb_candidate *candidate, sb_figure figure, sb_rounds rounds);

/* How many times better `candidate` is than `other`. NAN without a round of both, and if either's
 * mean is zero. */
sb_interval sb_candidate_gain(const sb_candidate *candidate, const sb_candidate *other,
                              sb_rounds rounds);

/* Those that have run, the best of the search first. */
sb_candidate_list sb_tuner_ranking(const sb_tuner *tuner);

/* Prints the figures and notes so far. */
void sb_tuner_print_figures(const sb_tuner *tuner);

/* After a run that finished: whether to adopt the winner, and why it wins. */
void sb_tuner_print_advice(const sb_tuner *tuner);

#endif
