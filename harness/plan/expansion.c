/* From the settings of one section to its arms and cells. */
#include "harness/plan/comparison.h"

#include <string.h>

typedef struct {
    sb_comparison *comparison;
    sb_settings settings;
    const sb_plan_context *context;
    const sb_workload *workload; /* NULL if only the arms name theirs */
    sb_settings base;            /* the baseline's key=value pairs */
    const char *base_place;
    sb_keys keys;
    sb_error *error;
} expansion;

static void add_key_names(sb_strings *names, const sb_workload *workload) {
    for (size_t i = 0; workload && workload->params[i]; i++)
        sb_strings_add(names, workload->params[i]->name);
}

static bool choose_workload(expansion *work, sb_settings settings, const sb_workload **workload) {
    const sb_setting *setting = sb_settings_find(settings, "workload");
    if (!setting)
        return true;
    *workload = sb_workload_find(work->context->workloads, setting->value, work->error);
    if (strchr(setting->value, ','))
        work->error->message = "workload takes one name; give each its own [section] or arm";
    return *workload || sb_fail_at(work->error, setting->place);
}

static bool parse_arm(expansion *work, const char *text, sb_arm *arm) {
    size_t colon = strcspn(text, ":");
    arm->label = sb_trimmed(text, colon);
    if (!text[colon] || strpbrk(arm->label, "= \t"))
        return SB_FAIL(work->error,
                       "expected 'arm = label: key=value ...' with a label of one "
                       "word, not '%s'",
                       sb_excerpt(text));
    if (strcasecmp(arm->label, "others") == 0)
        return SB_FAIL(work->error, "an arm cannot be called 'others', which expect lines use");
    if (!sb_name_check("the label", arm->label, work->error) ||
        !sb_assignments_parse(text + colon + 1, &arm->own, work->error) ||
        !choose_workload(work, arm->own, &arm->workload))
        return false;
    if (!arm->workload)
        return SB_FAIL(work->error, "arm '%s' has no workload", arm->label);
    sb_strings valid = {0};
    add_key_names(&valid, arm->workload);
    SB_APPEND(valid, "workload");
    for (size_t i = 0; i < arm->own.count; i++)
        if (sb_strings_find(valid, arm->own.items[i]->name) < 0)
            return SB_FAIL_UNKNOWN(work->error, "key", arm->own.items[i]->name, valid);
    return true;
}

static bool add_arm(expansion *work, sb_arm arm) {
    sb_comparison *comparison = work->comparison;
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (strcasecmp(comparison->arms.items[i].label, arm.label) == 0)
            return SB_FAIL(work->error, "two arms are called '%s'", arm.label);
    SB_APPEND(comparison->arms, arm);
    return true;
}

static bool add_listed_arms(expansion *work) {
    for (size_t i = 0; i < work->settings.count; i++) {
        const sb_setting *setting = work->settings.items[i];
        sb_arm arm = {.workload = work->workload, .place = setting->place};
        if (strcmp(setting->name, "arm") == 0 &&
            !(parse_arm(work, setting->value, &arm) && add_arm(work, arm)))
            return sb_fail_at(work->error, setting->place);
    }
    return true;
}

static const sb_param *find_param(const expansion *work, const char *name) {
    const sb_workload *workload = work->workload;
    for (size_t next = 0;; workload = work->comparison->arms.items[next++].workload) {
        int index = workload ? sb_param_index(workload, name) : -1;
        if (index >= 0)
            return workload->params[index];
        if (next == work->comparison->arms.count)
            return NULL;
    }
}

static const char *unknown_key(const expansion *work, const sb_setting *setting) {
    const char *complaint = sb_misplaced_option(work->context, setting->name);
    if (complaint)
        return complaint;
    sb_strings valid = {0};
    add_key_names(&valid, work->workload);
    for (size_t i = 0; i < work->comparison->arms.count; i++)
        add_key_names(&valid, work->comparison->arms.items[i].workload);
    sb_strings reserved = sb_reserved_names();
    for (size_t i = 0; setting->place && i < reserved.count; i++)
        SB_APPEND(valid, reserved.items[i]);
    return sb_unknown("key", setting->name, valid);
}

/* Returns its index among the key's values, or -1 with a message. */
static int add_value(const expansion *work, sb_key *key, const char *text) {
    sb_value value;
    if (!sb_value_parse(key->param, text, work->context->machine, &value, work->error))
        return -1;
    size_t index = sb_strings_add(&key->spelt, sb_value_text(key->param, value));
    if (index == key->typed.count)
        SB_APPEND(key->typed, text);
    if (key->param->kind == SB_PARAM_TEXT && strcmp(key->spelt.items[index], text) != 0) {
        work->error->message = sb_format("%s: '%s' differs from an earlier value only in letter "
                                         "case; give each an arm line in an experiment file",
                                         key->param->name, sb_excerpt(text));
        return -1;
    }
    return (int)index;
}

/* A `cell` line replaces a default, but would silently hide a setting that stands beside it. */
static bool add_listed_axis(expansion *work, const sb_setting *line, const sb_setting *pair) {
    sb_key axis = {.param = find_param(work, pair->name), .place = line->place};
    const sb_setting *rival = sb_settings_find(work->settings, pair->name);
    if (!axis.param)
        return SB_FAIL(work->error, "%s", unknown_key(work, pair));
    if (sb_settings_find(work->base, pair->name))
        return SB_FAIL(work->error, "%s makes the arms, so no cell can set it", pair->name);
    if (rival && (line->general || !rival->general))
        return SB_FAIL(work->error, "%s is set here and at %s", pair->name, rival->place);
    SB_APPEND(work->comparison->axes, axis);
    return true;
}

static bool repeats_a_line(sb_keys axes, const size_t *chosen) {
    for (size_t line = 0; line < axes.items[0].listed.count; line++) {
        size_t equal = 0;
        while (equal < axes.count && axes.items[equal].listed.items[line] == chosen[equal])
            equal++;
        if (equal == axes.count)
            return true;
    }
    return false;
}

static bool add_listed_cell(expansion *work, const sb_setting *line) {
    const sb_keys *axes = &work->comparison->axes;
    sb_settings pairs;
    if (!sb_assignments_parse(line->value, &pairs, work->error))
        return false;
    if (pairs.count == 0)
        return SB_FAIL(work->error, "expected 'cell = key=value ...'");
    for (size_t i = 0, fresh = axes->count ? 0 : pairs.count; i < fresh; i++)
        if (!add_listed_axis(work, line, pairs.items[i]))
            return false;
    for (size_t i = 0; i < pairs.count; i++)
        if (!find_param(work, pairs.items[i]->name))
            return SB_FAIL(work->error, "%s", unknown_key(work, pairs.items[i]));
    size_t *chosen = sb_arena_alloc(axes->count, sizeof *chosen);
    for (size_t i = 0; i < axes->count; i++) {
        const sb_setting *pair = sb_settings_find(pairs, axes->items[i].param->name);
        if (!pair || pairs.count != axes->count)
            return SB_FAIL(work->error, "every cell must set the same keys as the first, at %s",
                           axes->items[i].place);
        int index = add_value(work, &axes->items[i], pair->value);
        if (index < 0)
            return false;
        chosen[i] = (size_t)index;
    }
    if (!repeats_a_line(*axes, chosen))
        for (size_t i = 0; i < axes->count; i++)
            SB_APPEND(axes->items[i].listed, chosen[i]);
    return true;
}

static bool add_listed_cells(expansion *work) {
    for (size_t i = 0; i < work->settings.count; i++) {
        const sb_setting *setting = work->settings.items[i];
        if (strcmp(setting->name, "cell") == 0 && !add_listed_cell(work, setting))
            return sb_fail_at(work->error, setting->place);
    }
    return true;
}

static bool parse_key(expansion *work, const sb_param *param, const sb_setting *setting) {
    sb_key key = {.param = param, .place = setting->place};
    sb_strings items;
    if (param->kind == SB_PARAM_TEXT)
        items = sb_value_split_text(param, setting->value);
    else if (!sb_value_split(param->name, setting->value, &items, work->error) ||
             !sb_value_expand_sweeps(param, work->context->machine,
                                     work->context->profile->sweep_points, &items, work->error))
        return false;
    for (size_t i = 0; i < items.count; i++)
        if ((param->is_list && items.count > 1 && /* each value may become an arm's label */
             !sb_name_check(param->name, items.items[i], work->error)) ||
            add_value(work, &key, items.items[i]) < 0)
            return false;
    /* A list stays an axis where its values collapse, so that a plan has one shape everywhere. */
    if (items.count > 1 || sb_settings_find(work->base, param->name))
        SB_APPEND(work->keys, key);
    else
        SB_APPEND(work->comparison->fixed, key);
    return true;
}

static bool parse_keys(expansion *work) {
    sb_strings reserved = sb_reserved_names();
    for (size_t i = 0; i < work->settings.count; i++) {
        sb_setting *setting = work->settings.items[i];
        if (sb_strings_find(reserved, setting->name) >= 0)
            continue;
        const sb_param *param = find_param(work, setting->name);
        setting->suited |= param != NULL;
        if (!param && !setting->complaint)
            setting->complaint = unknown_key(work, setting);
        bool listed = sb_keys_find(work->comparison->axes, setting->name) != NULL;
        if (param && !listed && !parse_key(work, param, setting))
            return sb_fail_at(work->error, setting->place);
    }
    return true;
}

/* Moves the keys that the baseline names to the arms, and the rest to the cells. */
static bool divide_keys(expansion *work, size_t *baseline) {
    sb_comparison *comparison = work->comparison;
    for (size_t i = 0; i < work->base.count; i++) {
        const sb_setting *pair = work->base.items[i];
        const sb_key *key = sb_keys_find(work->keys, pair->name);
        if (!key && !find_param(work, pair->name))
            return SB_FAIL(work->error, "%s", unknown_key(work, pair));
        if (!key)
            return SB_FAIL(work->error, "the baseline names %s, but no line lists its values",
                           pair->name);
        int index = sb_key_locate(key, pair->value, work->context->machine, work->error);
        if (index < 0)
            return false;
        *baseline = *baseline * key->spelt.count + (size_t)index;
        SB_APPEND(comparison->arm_keys, *key);
    }
    for (size_t i = 0; i < work->keys.count; i++)
        if (!sb_settings_find(work->base, work->keys.items[i].param->name))
            SB_APPEND(comparison->axes, work->keys.items[i]);
    return true;
}

static bool add_crossed_arms(expansion *work) {
    sb_keys keys = work->comparison->arm_keys;
    if (sb_keys_combinations(keys) > SB_MAX_ARMS)
        return SB_FAIL(work->error, "the baseline's keys make %.0f arms; the limit is %d",
                       sb_keys_combinations(keys), SB_MAX_ARMS);
    if (!work->workload)
        return SB_FAIL(work->error, "no workload is set; see 'stealbench list'");
    for (size_t index = 0; index < (size_t)sb_keys_combinations(keys); index++) {
        sb_section own = {0};
        sb_strings parts = {0};
        for (size_t i = 0; i < keys.count; i++) {
            const char *value = keys.items[i].spelt.items[sb_keys_coordinate(keys, index, i)];
            SB_APPEND(parts, value);
            if (!sb_section_add(&own, keys.items[i].param->name, value, NULL, work->error))
                return false;
        }
        sb_arm arm = {.label = keys.count ? sb_join(parts, "/") : work->workload->name,
                      .workload = work->workload,
                      .own = own.settings,
                      .place = work->base_place};
        if (!add_arm(work, arm))
            return false;
    }
    return true;
}

/* NULL if every list is a sweep. Two numbers make no curve, so they count as alternatives. */
static const sb_key *key_for_arms(const expansion *work) {
    const sb_key *pair = NULL;
    for (size_t i = 0; i < work->keys.count; i++) {
        const sb_key *key = &work->keys.items[i];
        if (!work->context->sweeps_make_cells || key->param->kind == SB_PARAM_CHOICE ||
            key->param->kind == SB_PARAM_TEXT)
            return key;
        if (!pair && key->spelt.count == 2)
            pair = key;
    }
    return pair;
}

/* Without a baseline or arm lines, one list makes the arms and its first value leads. */
static bool make_arms(expansion *work, const sb_setting *baseline) {
    sb_comparison *comparison = work->comparison;
    size_t listed = comparison->arms.count, crossed_baseline = 0;
    const sb_key *first = baseline || listed ? NULL : key_for_arms(work);
    comparison->cells_agree = work->context->sweeps_make_cells && !first;
    if (first) {
        sb_section base = {0};
        if (!sb_section_add(&base, first->param->name, first->spelt.items[0], NULL, work->error))
            return false;
        work->base = base.settings;
    }
    if (!divide_keys(work, &crossed_baseline))
        return false;
    if (work->base.count > 0 || (!baseline && listed == 0)) {
        comparison->baseline = listed + crossed_baseline;
        return add_crossed_arms(work);
    }
    if (listed == 0)
        return SB_FAIL(work->error, "expected 'baseline = key=value', not '%s'",
                       sb_excerpt(baseline->value));
    sb_strings labels = sb_comparison_labels(comparison);
    int index = baseline ? sb_strings_find(labels, baseline->value) : 0;
    if (index < 0)
        return SB_FAIL_UNKNOWN(work->error, "arm", baseline->value, labels);
    comparison->baseline = (size_t)index;
    return true;
}

/* Workloads may bound one key differently, so each arm reads the typed values for itself. */
static bool fill_value(expansion *work, sb_arm *arm, size_t index) {
    const sb_param *param = arm->workload->params[index];
    const sb_topology_facts *machine = work->context->machine;
    const char *own =
        sb_settings_text(arm->own, param->name, sb_settings_text(work->base, param->name, NULL));
    const sb_key *axis = sb_keys_find(work->comparison->axes, param->name);
    const sb_key *key = axis ? axis : sb_keys_find(work->comparison->fixed, param->name);
    if (own || !key)
        return sb_value_parse(param, own ? own : param->fallback, machine, &arm->values[index],
                              work->error) ||
               sb_fail_at(work->error, arm->place);
    for (size_t i = 0; i < key->typed.count; i++) {
        if (!sb_value_parse(param, key->typed.items[i], machine, &arm->values[index], work->error))
            return sb_fail_at(work->error, key->place);
        if (axis)
            SB_APPEND(arm->along[index], arm->values[index]);
    }
    return true;
}

static bool fill_arms(expansion *work) {
    sb_comparison *comparison = work->comparison;
    double cells = sb_keys_combinations(comparison->axes),
           trials = cells * (double)comparison->arms.count;
    if (trials > SB_MAX_TRIALS) {
        work->error->message =
            sb_format("the values make %.0f trials a repetition; the limit is %d in all", trials,
                      SB_MAX_TRIALS);
        return sb_fail_at(work->error, comparison->place);
    }
    comparison->cell_count = (size_t)cells;
    for (size_t i = 0; i < comparison->arms.count; i++)
        for (size_t index = 0; comparison->arms.items[i].workload->params[index]; index++)
            if (!fill_value(work, &comparison->arms.items[i], index))
                return false;
    return true;
}

/* With no workload there are no keys to check against, but "worklaod" deserves its own line. */
static bool refuse_missing_workload(const expansion *work) {
    sb_strings reserved = sb_reserved_names();
    for (size_t i = 0; i < work->settings.count; i++) {
        const sb_setting *setting = work->settings.items[i];
        int nearest = sb_nearest(setting->name, reserved);
        if (nearest >= 0 && strcmp(reserved.items[nearest], "workload") == 0)
            return SB_FAIL(work->error, "%s: %s", setting->place, unknown_key(work, setting));
    }
    return SB_FAIL(work->error, "%s: no workload is set; see 'stealbench list'",
                   work->comparison->place);
}

bool sb_comparison_expand(sb_comparison *comparison, sb_settings settings,
                          const sb_plan_context *context, sb_error *error) {
    const sb_setting *baseline = sb_settings_find(settings, "baseline");
    expansion work = {.comparison = comparison,
                      .settings = settings,
                      .context = context,
                      .base_place = baseline ? baseline->place : comparison->place,
                      .error = error};
    if (!choose_workload(&work, settings, &work.workload) || !add_listed_arms(&work))
        return false;
    if (!work.workload && comparison->arms.count == 0)
        return refuse_missing_workload(&work);
    if (baseline && strchr(baseline->value, '=') &&
        !sb_assignments_parse(baseline->value, &work.base, error))
        return sb_fail_at(error, baseline->place);
    return add_listed_cells(&work) && parse_keys(&work) &&
           (make_arms(&work, baseline) || sb_fail_at(error, work.base_place)) && fill_arms(&work);
}
