#include "harness/plan/catalog.h"

#include "harness/plan/comparison.h"
#include "harness/plan/experiment.h"
#include "workloads/peers/locations.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char extension[] = ".ini";

const char *sb_data_path(const char *source_folder) {
    char installed[PATH_MAX];
    if (sb_installed_path(SB_DATA_FROM_BIN, basename(source_folder), installed))
        return sb_format("%s", installed);
    return sb_format("%s/%s", SB_SOURCE_DIR, source_folder);
}

static size_t stem_length(const char *file) {
    const char *dot = strrchr(file, '.');
    return dot && strcasecmp(dot, extension) == 0 ? (size_t)(dot - file) : strlen(file);
}

static bool has_extension(const char *file) {
    return file[stem_length(file)] != '\0';
}

static const char *folder_of(bool race) {
    return sb_format("%s%s", sb_data_path("harness/experiments"), race ? "/" SB_RACE : "");
}

static sb_strings names_in(bool race) {
    sb_strings names = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder_of(race), &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        if (*file != '.' && has_extension(file))
            SB_APPEND(names, sb_trimmed(file, stem_length(file)));
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}

static sb_strings built_in_names(void) {
    sb_strings names = names_in(false), race = names_in(true);
    SB_APPEND(names, SB_RACE);
    for (size_t i = 0; i < race.count; i++)
        SB_APPEND(names, race.items[i]);
    return names;
}

/* NULL if no built-in experiment has that name. */
static const char *built_in_path(const char *typed) {
    for (int race = false; race <= true; race++) {
        sb_strings names = names_in(race);
        int index = names.count ? sb_strings_find(names, typed) : -1;
        if (index >= 0)
            return sb_format("%s/%s%s", folder_of(race), names.items[index], extension);
    }
    return NULL;
}

bool sb_catalog_check_workload(const char *typed, sb_error *error) {
    if (sb_workload_find(sb_workloads, typed, error))
        return true;
    if (has_extension(typed) || sb_strings_find(built_in_names(), typed) >= 0)
        return SB_FAIL(error, "'%s' is an experiment, not a workload; use 'stealbench study'",
                       sb_excerpt(typed));
    return false;
}

static bool refuse_name(const char *typed, sb_error *error) {
    if (sb_workload_find(sb_workloads, typed, error))
        return SB_FAIL(error, "'%s' is a workload, not an experiment; use 'stealbench run'", typed);
    if (strchr(typed, '='))
        return SB_FAIL(error, "study takes no '%s'; set keys in an experiment file, or use run",
                       sb_excerpt(typed));
    const char *file = sb_format("%s%s", typed, extension);
    if (access(file, F_OK) == 0)
        return SB_FAIL(error, "unknown experiment '%s'; did you mean '%s'?", typed, file);
    sb_strings valid = built_in_names();
    SB_APPEND(valid, "FILE.ini");
    return SB_FAIL_UNKNOWN(error, "experiment", typed, valid);
}

static bool load(const char *typed, const sb_plan_context *context, sb_experiment *experiment,
                 sb_error *error) {
    const char *built_in = built_in_path(typed), *path = built_in ? built_in : typed;
    if (!built_in && !strchr(typed, '/') && !has_extension(typed) && access(typed, F_OK) != 0)
        return refuse_name(typed, error);
    const char *file = basename(path), *name = sb_trimmed(file, stem_length(file));
    sb_source source;
    if (!sb_source_read(path, &source, error))
        return false;
    if (!sb_name_check("the experiment's name", name, error))
        return sb_fail_at(error, path);
    if (!sb_experiment_plan(name, &source, context, experiment, error))
        return false;
    experiment->source = source.text;
    /* A run folder names no path of the machine, so the command uses the folder's own copy. */
    experiment->argument = built_in ? name : sb_format("experiments/%s%s", name, extension);
    return true;
}

static int compare_positions(const void *a, const void *b) {
    const sb_experiment *left = *(sb_experiment *const *)a, *right = *(sb_experiment *const *)b;
    if (left->position != right->position)
        return left->position < right->position ? -1 : 1;
    return strcmp(left->name, right->name);
}

/* Leaves out the experiments that have nothing for this profile and machine. */
static bool load_folder(bool race, const sb_plan_context *context, sb_experiments *experiments,
                        sb_error *error) {
    sb_strings names = names_in(race);
    size_t first = experiments->count;
    for (size_t i = 0; i < names.count; i++) {
        sb_experiment *experiment = sb_arena_alloc(1, sizeof *experiment);
        if (!load(names.items[i], context, experiment, error))
            return false;
        if (experiment->comparisons.count > 0)
            SB_APPEND(*experiments, experiment);
    }
    if (experiments->count > first)
        qsort((void *)(experiments->items + first), experiments->count - first,
              sizeof(sb_experiment *), compare_positions);
    return true;
}

static bool load_named(const char *typed, const sb_plan_context *context,
                       sb_experiments *experiments, sb_error *error) {
    if (strcasecmp(typed, SB_RACE) == 0)
        return load_folder(true, context, experiments, error);
    sb_experiment *experiment = sb_arena_alloc(1, sizeof *experiment);
    SB_APPEND(*experiments, experiment);
    return load(typed, context, experiment, error) &&
           (experiment->comparisons.count > 0 ||
            SB_FAIL(error, "%s has no comparison for the profile %s, or only ones that need %s",
                    typed, context->profile->name,
                    context->toggle_smt ? "more cores" : "--toggle-smt or more cores"));
}

/* An experiment's name is also that of its files in the run folder. */
static bool names_differ(sb_experiments experiments, sb_error *error) {
    sb_strings names = {0}, stems = {0};
    for (size_t i = 0; i < experiments.count; i++) {
        const sb_experiment *experiment = experiments.items[i];
        if (sb_strings_add(&names, experiment->name) < i)
            return SB_FAIL(error, "two experiments are called '%s'", experiment->name);
        if (sb_strings_add(&stems, sb_side_stem(experiment)) < i)
            return SB_FAIL(error,
                           "'%s' and another experiment differ only in spaces and underscores",
                           experiment->name);
    }
    return true;
}

bool sb_catalog_load(sb_strings names, const sb_plan_context *context, sb_experiments *experiments,
                     sb_error *error) {
    *experiments = (sb_experiments){0};
    if (names.count == 0)
        return load_folder(false, context, experiments, error);
    for (size_t i = 0; i < names.count; i++)
        if (!load_named(names.items[i], context, experiments, error))
            return false;
    return names_differ(*experiments, error);
}
