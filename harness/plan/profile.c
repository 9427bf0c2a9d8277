#include "harness/plan/profile.h"

#define MS INT64_C(1000000)
#define SECONDS (1000 * MS)

/* Each is about 1.7 times the one before. */
const unsigned sb_looks[SB_LOOK_COUNT] = {4, 7, 12, 20, 34, 58, 100, 170};

const double sb_false_discovery_rate = 0.05;

/* The budgets leave time for the build and the report within one minute, and within ten, or fifteen
 * with Java. */
const sb_profile sb_profiles[SB_PROFILE_COUNT] = {
    [SB_SMOKE] = {.name = "smoke",
                  .reps = 2,
                  .window_ns = 5 * MS,
                  .timeout_ns = 10 * SECONDS,
                  .budget_ns = 45 * SECONDS,
                  .min_rounds = 1,
                  .sweep_points = 2,
                  .simulation_ns = 2 * SECONDS,
                  .sibling_wait_ns = 1 * SECONDS},
    [SB_QUICK] = {.name = "quick",
                  .reps = 9,
                  .sequential = true,
                  .window_ns = 30 * MS,
                  .timeout_ns = 20 * SECONDS,
                  .budget_ns = 500 * SECONDS,
                  .peer_budget_ns = 300 * SECONDS,
                  .min_rounds = 4,
                  .sweep_points = 4,
                  .simulation_ns = 12 * SECONDS,
                  .sibling_wait_ns = 8 * SECONDS},
    [SB_FULL] = {.name = "full",
                 .reps = 15,
                 .window_ns = 300 * MS,
                 .timeout_ns = 120 * SECONDS,
                 .min_rounds = 15,
                 .sweep_points = 64,
                 .simulation_ns = 1800 * SECONDS,
                 .sibling_wait_ns = 60 * SECONDS},
};

const sb_profile *sb_profile_find(const char *name, sb_error *error) {
    sb_strings names = {0};
    for (size_t i = 0; i < SB_PROFILE_COUNT; i++)
        SB_APPEND(names, sb_profiles[i].name);
    int index = sb_strings_find(names, name);
    if (index >= 0)
        return &sb_profiles[index];
    error->message = sb_unknown("profile", name, names);
    return NULL;
}
