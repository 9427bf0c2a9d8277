/* A profile says how thoroughly a study measures, and how long it may take. */
#ifndef SB_HARNESS_PROFILE_H
#define SB_HARNESS_PROFILE_H

#include "harness/base/text.h"

#include <stdint.h>

typedef struct {
    const char *name;
    unsigned reps;
    bool until_precise; /* a study repeats each cell until its figures are precise */
    int64_t window_ns;
    int64_t timeout_ns;      /* granted to a trial beyond the time that it is known to need */
    int64_t budget_ns;       /* for all trials; 0 is no limit */
    unsigned min_rounds;     /* to fit these in the budget, costly cells are dropped */
    unsigned sweep_points;   /* the most values of sweep(N) */
    int64_t simulation_ns;   /* for all cache simulations */
    int64_t sibling_wait_ns; /* for a host to make two virtual CPUs siblings */
} sb_profile;

/* The blocks of a cell that is repeated until it is precise. */
enum { SB_LEAST_BLOCKS = 4, SB_MOST_BLOCKS = 100 };

enum { SB_SMOKE, SB_QUICK, SB_FULL, SB_PROFILE_COUNT };

extern const sb_profile sb_profiles[SB_PROFILE_COUNT];

const sb_profile *sb_profile_find(const char *name, sb_error *error);

#endif
