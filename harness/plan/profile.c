#include "harness/plan/profile.h"

#define MS INT64_C(1000000)
#define SECONDS (1000 * MS)

/* The budgets leave time for the report within one minute, and within seven. */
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
                  .until_precise = true,
                  .window_ns = 30 * MS,
                  .timeout_ns = 20 * SECONDS,
                  .budget_ns = 380 * SECONDS,
                  .min_rounds = SB_LEAST_BLOCKS,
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
