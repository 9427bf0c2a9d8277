#include "harness/plan/profile.h"

#define MS INT64_C(1000000)
#define SECONDS (1000 * MS)

/* The budgets leave time for the build and the report within one minute, and within ten. */
const sb_profile sb_profiles[SB_PROFILE_COUNT] = {
    [SB_SMOKE] = {"smoke", 2, 5 * MS, 10 * SECONDS, 45 * SECONDS, 1, 2, 2 * SECONDS},
    [SB_QUICK] = {"quick", 9, 30 * MS, 20 * SECONDS, 480 * SECONDS, 5, 4, 12 * SECONDS},
    [SB_FULL] = {"full", 15, 300 * MS, 120 * SECONDS, 0, 15, 64, 1800 * SECONDS},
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
