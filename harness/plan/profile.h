/* A profile says how thoroughly a study measures, and how long it may take. */
#ifndef SB_HARNESS_PROFILE_H
#define SB_HARNESS_PROFILE_H

#include "harness/base/text.h"

#include <stdint.h>

typedef struct {
    const char *name;
    unsigned reps;
    bool sequential; /* a study gives each cell as many repetitions as its questions need */
    int64_t window_ns;
    int64_t timeout_ns;      /* granted to a trial beyond the time that it is known to need */
    int64_t budget_ns;       /* for all trials; 0 is no limit */
    int64_t peer_budget_ns;  /* is added to that where a peer that is slow to start takes part */
    unsigned min_rounds;     /* to fit these in the budget, costly cells are dropped */
    unsigned sweep_points;   /* the most values of sweep(N) */
    int64_t simulation_ns;   /* for all cache simulations */
    int64_t sibling_wait_ns; /* for a host to make two virtual CPUs siblings */
} sb_profile;

/* The numbers of blocks after which a sequential study looks at a cell, and may stop. */
enum { SB_LOOK_COUNT = 8 };
extern const unsigned sb_looks[SB_LOOK_COUNT];

/* The share of findings that may be false. */
extern const double sb_false_discovery_rate;

enum { SB_SMOKE, SB_QUICK, SB_FULL, SB_PROFILE_COUNT };

extern const sb_profile sb_profiles[SB_PROFILE_COUNT];

const sb_profile *sb_profile_find(const char *name, sb_error *error);

#endif
