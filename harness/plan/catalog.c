#include "harness/plan/catalog.h"

#include "harness/plan/comparison.h"
#include "harness/plan/experiment.h"
#include "workloads/peers/locations.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char built_in_folder[] = "harness/experiments", extension[] = ".ini";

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

static sb_strings built_in_names(void) {
    sb_strings names = {0};
    struct dirent **entries = NULL;
    int count = scandir(sb_data_path(built_in_folder), &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        if (*file != '.' && has_extension(file))
            SB_APPEND(names, sb_trimmed(file, stem_length(file)));
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}

bool sb_catalog_check_workload(const char *typed, sb_error *error) {
    if (sb_workload_find(sb_workloads, typed, error))
        return true;
    if (has_extension(typed) || sb_strings_find(built_in_names(), typed) >= 0)
        return SB_FAIL(error, "'%s' is an experiment, not a workload; use 'stealbench study'",
                       sb_excerpt(typed));
    return false;
}

static bool refuse_name(const char *typed, sb_strings built_in, sb_error *error) {
    if (sb_workload_find(sb_workloads, typed, error))
        return SB_FAIL(error, "'%s' is a workload, not an experiment; use 'stealbench run'", typed);
    if (strchr(typed, '='))
        return SB_FAIL(error, "study takes no '%s'; set keys in an experiment file, or use run",
                       sb_excerpt(typed));
    const char *file = sb_format("%s%s", typed, extension);
    if (access(file, F_OK) == 0)
        return SB_FAIL(error, "unknown experiment '%s'; did you mean '%s'?", typed, file);
    SB_APPEND(built_in, "FILE.ini");
    return SB_FAIL_UNKNOWN(error, "experiment", typed, built_in);
}

static bool load(const char *typed, sb_strings built_in, const sb_plan_context *context,
                 sb_experiment *experiment, sb_error *error) {
    int index = built_in.count ? sb_strings_find(built_in, typed) : -1;
    if (index < 0 && !strchr(typed, '/') && !has_extension(typed) && access(typed, F_OK) != 0)
        return refuse_name(typed, built_in, error);
    const char *path = index < 0 ? typed
                                 : sb_format("%s/%s%s", sb_data_path(built_in_folder),
                                             built_in.items[index], extension);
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
    experiment->argument = index < 0 ? sb_format("experiments/%s%s", name, extension) : name;
    return true;
}

static int compare_positions(const void *a, const void *b) {
    const sb_experiment *left = *(sb_experiment *const *)a, *right = *(sb_experiment *const *)b;
    if (left->position != right->position)
        return left->position < right->position ? -1 : 1;
    return strcmp(left->name, right->name);
}

bool sb_catalog_load(sb_strings names, const sb_plan_context *context, sb_experiments *experiments,
                     sb_error *error) {
    sb_strings built_in = built_in_names(), wanted = names.count ? names : built_in, taken = {0},
               stems = {0};
    *experiments = (sb_experiments){0};
    for (size_t i = 0; i < wanted.count; i++) {
        sb_experiment *experiment = sb_arena_alloc(1, sizeof *experiment);
        if (!load(wanted.items[i], built_in, context, experiment, error))
            return false;
        if (sb_strings_add(&taken, experiment->name) < i)
            return SB_FAIL(error, "two experiments are called '%s'", experiment->name);
        if (sb_strings_add(&stems, sb_side_stem(experiment)) < i)
            return SB_FAIL(error,
                           "'%s' and another experiment differ only in spaces and underscores",
                           experiment->name);
        if (experiment->comparisons.count > 0)
            SB_APPEND(*experiments, experiment);
        else if (names.count > 0)
            return SB_FAIL(error, "%s has no comparison for the profile %s%s", wanted.items[i],
                           context->profile->name,
                           context->toggle_smt
                               ? ", or only ones that need more cores"
                               : ", or only ones that need --toggle-smt or more cores");
    }
    if (names.count == 0 && experiments->count > 1)
        qsort((void *)experiments->items, experiments->count, sizeof(sb_experiment *),
              compare_positions);
    return true;
}
