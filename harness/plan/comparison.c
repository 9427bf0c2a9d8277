#include "harness/plan/comparison.h"

#include "workloads/measure/random.h"

#include <string.h>

static const char *const reserved_names[] = {"title",    "advice",   "position", "claim", "decides",
                                             "workload", "baseline", "arm",      "ours",  "cell",
                                             "metric",   "better",   "show",     "plot",  "tests",
                                             "expect",   "reps",     "profiles", "needs", "require",
                                             "margin",   "slices",   "headline", "term",  NULL};

sb_strings sb_reserved_names(void) {
    return sb_strings_of(reserved_names);
}

const sb_workload *sb_workload_find(const sb_workload *const *workloads, const char *name,
                                    sb_error *error) {
    sb_strings names = {0};
    for (size_t i = 0; workloads[i]; i++)
        SB_APPEND(names, workloads[i]->name);
    int index = sb_strings_find(names, name);
    if (index >= 0)
        return workloads[index];
    error->message = sb_unknown("workload", name, names);
    return NULL;
}

const sb_key *sb_keys_find(sb_keys keys, const char *name) {
    for (size_t i = 0; i < keys.count; i++)
        if (strcmp(keys.items[i].param->name, name) == 0)
            return &keys.items[i];
    return NULL;
}

int sb_key_locate(const sb_key *key, const char *text, const sb_topology_facts *machine,
                  sb_error *error) {
    sb_value value;
    if (!sb_value_parse(key->param, text, machine, &value, error))
        return -1;
    int index = sb_strings_find(key->spelt, sb_value_text(key->param, value));
    if (index < 0)
        error->message = sb_format("%s=%s is not measured\n  valid: %s", key->param->name,
                                   sb_excerpt(text), sb_excerpt(sb_join(key->typed, ", ")));
    return index;
}

sb_strings sb_comparison_labels(const sb_comparison *comparison) {
    sb_strings labels = {0};
    for (size_t i = 0; i < comparison->arms.count; i++)
        SB_APPEND(labels, comparison->arms.items[i].label);
    return labels;
}

int sb_comparison_find_arm(const sb_comparison *comparison, const char *label) {
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (strcmp(comparison->arms.items[i].label, label) == 0)
            return (int)i;
    return -1;
}

const char *sb_misplaced_option(const sb_plan_context *context, const char *key) {
    return context->option_taken_for_key ? context->option_taken_for_key(key) : NULL;
}

/* The column side_files separates its paths with spaces. */
const char *sb_side_stem(const sb_experiment *experiment) {
    char *stem = sb_format("%s", experiment->name);
    for (char *space = stem; (space = strchr(space, ' '));)
        *space = '_';
    return stem;
}

/* The first key of the `cell` lines counts for them all. */
static size_t extent(sb_keys keys, size_t axis) {
    const sb_key *key = &keys.items[axis];
    return !key->listed.count ? key->spelt.count : axis == 0 ? key->listed.count : 1;
}

size_t sb_keys_coordinate(sb_keys keys, size_t index, size_t axis) {
    const sb_key *key = &keys.items[axis];
    for (size_t later = axis + 1; later < keys.count; later++)
        index /= extent(keys, later);
    return key->listed.count ? key->listed.items[index] : index % key->spelt.count;
}

double sb_keys_combinations(sb_keys keys) {
    double size = 1;
    for (size_t i = 0; i < keys.count; i++)
        size *= (double)extent(keys, i);
    return size;
}

const char *sb_comparison_cell_value(const sb_comparison *comparison, size_t cell, size_t axis) {
    return comparison->axes.items[axis]
        .spelt.items[sb_keys_coordinate(comparison->axes, cell, axis)];
}

sb_trial sb_comparison_trial(const sb_comparison *comparison, size_t cell, size_t arm) {
    const sb_arm *chosen = &comparison->arms.items[arm];
    sb_trial trial = {.workload = chosen->workload};
    memcpy(trial.values, chosen->values, sizeof trial.values);
    for (size_t axis = 0; axis < comparison->axes.count; axis++) {
        int index = sb_param_index(chosen->workload, comparison->axes.items[axis].param->name);
        if (index >= 0 && chosen->along[index].count > 0)
            trial.values[index] =
                chosen->along[index].items[sb_keys_coordinate(comparison->axes, cell, axis)];
    }
    return trial;
}

size_t sb_comparison_controls(const sb_comparison *comparison) {
    return !comparison->control ? 0 : comparison->until_precise ? 1 : comparison->cell_count;
}

size_t sb_comparison_round_size(const sb_comparison *comparison) {
    return comparison->cell_count * comparison->arms.count + sb_comparison_controls(comparison);
}

size_t sb_comparison_block_size(const sb_comparison *comparison) {
    return comparison->arms.count + comparison->control;
}

bool sb_comparison_check(const sb_comparison *comparison, sb_error *error) {
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            sb_trial trial = sb_comparison_trial(comparison, cell, arm);
            const sb_workload *workload = trial.workload;
            const char *objection = workload->check ? workload->check(&trial) : NULL;
            if (!objection)
                continue;
            error->message = sb_format("%s\n  in: %s", objection, workload->name);
            for (size_t i = 0; workload->params[i]; i++)
                error->message =
                    sb_format("%s%s", error->message,
                              sb_value_assignment(workload->params[i], trial.values[i]));
            return sb_fail_at(error, comparison->place);
        }
    return true;
}

/* A hash of the workload and of every value that has an effect, over all cells. */
static uint64_t fingerprint(const sb_comparison *comparison, size_t arm) {
    const sb_workload *workload = comparison->arms.items[arm].workload;
    uint64_t state = (uintptr_t)workload;
    for (size_t cell = 0; cell < comparison->cell_count; cell++) {
        sb_trial trial = sb_comparison_trial(comparison, cell, arm);
        for (size_t i = 0; workload->params[i]; i++) {
            bool ignored =
                workload->ignores && workload->ignores(&trial, workload->params[i]->name);
            state = sb_random_next(&state) ^ (ignored ? 0 : (uint64_t)trial.values[i].integer);
        }
    }
    return state;
}

void sb_comparison_mark_twins(sb_comparison *comparison) {
    uint64_t *prints = sb_arena_alloc(comparison->arms.count, sizeof *prints);
    for (size_t arm = 0; arm < comparison->arms.count; arm++) {
        prints[arm] = fingerprint(comparison, arm);
        size_t first = 0;
        while (prints[first] != prints[arm])
            first++;
        comparison->arms.items[arm].same_as = first;
    }
}
