#include "harness/plan/experiment.h"

#include "harness/plan/comparison.h"
#include "harness/plan/metrics.h"

#include <string.h>

static const sb_param repetitions = {
    .name = "reps", .kind = SB_PARAM_INTEGER, .min = 1, .max = SB_MAX_REPS};

static const sb_param position = {.name = "position", .kind = SB_PARAM_INTEGER, .max = 1e6};

enum { NEEDS_NOTHING, NEEDS_TOGGLE_SMT, NEEDS_MANY_CORES };
enum { MANY_CORES = 4 };

static const sb_param needs = {.name = "needs", SB_CHOICES("nothing", "toggle-smt", "many-cores")};

static const sb_param slices = {.name = "slices", SB_CHOICES("off", "on")};

static const sb_param headline = {.name = "headline", SB_CHOICES("no", "yes")};

static bool read_integer(sb_settings settings, const sb_param *param, int64_t *number,
                         sb_error *error) {
    const sb_setting *setting = sb_settings_find(settings, param->name);
    sb_value value = {.integer = *number};
    if (setting && !sb_value_parse(param, setting->value, NULL, &value, error))
        return sb_fail_at(error, setting->place);
    *number = value.integer;
    return true;
}

static bool runs_under(sb_settings settings, const sb_profile *profile, bool *runs,
                       sb_error *error) {
    const sb_setting *setting = sb_settings_find(settings, "profiles");
    sb_strings names = sb_split(setting ? setting->value : profile->name, ", \t");
    if (setting && names.count == 0)
        return SB_FAIL(error, "%s: profiles has no value", setting->place);
    for (size_t i = 0; setting && i < names.count; i++)
        if (!sb_profile_find(names.items[i], error))
            return sb_fail_at(error, setting->place);
    *runs = sb_strings_find(names, profile->name) >= 0;
    return true;
}

static bool refuse_unsuited(sb_settings settings, bool expectations_too, sb_error *error) {
    for (size_t i = 0; i < settings.count; i++) {
        const sb_setting *setting = settings.items[i];
        if (setting->complaint && !setting->suited &&
            (expectations_too || strcmp(setting->name, "expect") != 0)) {
            error->message = setting->complaint;
            return sb_fail_at(error, setting->place);
        }
    }
    return true;
}

/* A slice is too short to hold a long wait, or to show how unfair a lock is over time. */
static bool needs_whole_windows(const sb_comparison *comparison) {
    sb_strings metrics = sb_key_metrics(comparison);
    for (size_t i = 0; i < metrics.count; i++)
        if (sb_metric_define(metrics.items[i]).needs_whole_window)
            return true;
    return false;
}

static bool plan_comparison(const sb_section *section, sb_settings settings,
                            const sb_plan_context *context, sb_comparison *comparison,
                            sb_error *error) {
    *comparison = (sb_comparison){.name = section->name,
                                  .claim = sb_settings_text(settings, "claim", ""),
                                  .decides = sb_settings_text(settings, "decides", ""),
                                  .place = section->place,
                                  .control = true};
    int64_t reps = context->profile->reps, sliced = true;
    if (!read_integer(settings, &repetitions, &reps, error) ||
        !read_integer(settings, &slices, &sliced, error))
        return false;
    bool expanded = sb_comparison_expand(comparison, settings, context, error);
    /* A misspelt key comes first: it is often why the baseline failed. */
    if (!refuse_unsuited(section->settings, false, error) || !expanded ||
        !sb_comparison_read_criteria(comparison, settings, context, error))
        return false;
    comparison->until_precise =
        context->until_precise && !context->reps && !sb_settings_find(settings, "reps");
    comparison->reps = comparison->until_precise ? SB_LEAST_BLOCKS
                       : context->reps           ? context->reps
                                                 : (unsigned)reps;
    comparison->sliced = sliced && !context->no_slices && !needs_whole_windows(comparison);
    sb_comparison_mark_twins(comparison);
    return true;
}

static bool plan_section(const sb_section *defaults, const sb_section *section,
                         const sb_plan_context *context, sb_experiment *experiment,
                         sb_error *error) {
    for (size_t i = 0; i < SB_PROFILE_COUNT; i++) {
        sb_plan_context under = *context;
        under.profile = &sb_profiles[i];
        sb_settings settings = sb_settings_in_force(defaults, section, under.profile);
        sb_comparison *comparison = sb_arena_alloc(1, sizeof *comparison);
        bool runs;
        int64_t need = NEEDS_NOTHING;
        if (!runs_under(settings, under.profile, &runs, error) ||
            !read_integer(settings, &needs, &need, error) ||
            (runs && !plan_comparison(section, settings, &under, comparison, error)))
            return false;
        comparison->index = experiment->comparisons.count;
        bool is_met = need == NEEDS_TOGGLE_SMT
                          ? context->toggle_smt
                          : need == NEEDS_NOTHING || context->machine->cores >= MANY_CORES;
        if (runs && under.profile == context->profile && is_met)
            SB_APPEND(experiment->comparisons, comparison);
    }
    return refuse_unsuited(section->settings, true, error);
}

static bool refuse_misplaced(const sb_section *section, sb_error *error) {
    static const char *const names[] = {"title", "advice", "position", "headline", "term"};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        const sb_setting *setting = sb_settings_find(section->settings, names[i]);
        if (setting)
            return SB_FAIL(error, "%s: %s belongs in [experiment], not in [%s]", setting->place,
                           names[i], section->name);
    }
    return true;
}

static bool read_term(const sb_setting *setting, sb_experiment *experiment, sb_error *error) {
    const char *text = setting->value;
    size_t colon = strcspn(text, ":");
    sb_term term = {sb_trimmed(text, colon),
                    text[colon] ? sb_trimmed(text + colon + 1, strlen(text + colon + 1)) : ""};
    if (!*term.word || !*term.meaning)
        return SB_FAIL(error, "%s: expected term = word: meaning, not '%s'", setting->place,
                       sb_excerpt(text));
    for (size_t i = 0; i < experiment->terms.count; i++)
        if (strcmp(experiment->terms.items[i].word, term.word) == 0)
            return SB_FAIL(error, "%s: the term '%s' is explained twice", setting->place,
                           sb_excerpt(term.word));
    SB_APPEND(experiment->terms, term);
    return true;
}

/* Section by section: expanding all of a file that is far past the limit would take minutes. */
static bool within_limit(const sb_experiment *experiment, const sb_section *latest,
                         sb_error *error) {
    size_t trials = 0;
    for (size_t i = 0; i < experiment->comparisons.count; i++) {
        const sb_comparison *comparison = experiment->comparisons.items[i];
        trials += comparison->reps * sb_comparison_round_size(comparison);
    }
    return trials <= SB_MAX_TRIALS ||
           SB_FAIL(error, "%s: with [%s] the plan has %zu trials; the limit is %d", latest->place,
                   latest->name, trials, SB_MAX_TRIALS);
}

bool sb_experiment_plan(const char *name, sb_source *source, const sb_plan_context *context,
                        sb_experiment *experiment, sb_error *error) {
    const sb_section none = {0}, *defaults = &source->defaults;
    sb_settings general = sb_settings_in_force(defaults, &none, context->profile);
    *experiment = (sb_experiment){.name = name,
                                  .title = sb_settings_text(general, "title", name),
                                  .advice = sb_settings_text(general, "advice", ""),
                                  .position = (int64_t)position.max};
    int64_t is_headline = false;
    if (!read_integer(general, &position, &experiment->position, error) ||
        !read_integer(general, &headline, &is_headline, error))
        return false;
    experiment->headline = is_headline;
    for (size_t i = 0; i < general.count; i++)
        if (strcmp(general.items[i]->name, "term") == 0 &&
            !read_term(general.items[i], experiment, error))
            return false;
    if (source->sections.count == 0) {
        sb_section only = {name, defaults->place, defaults->settings};
        return plan_section(&none, &only, context, experiment, error);
    }
    for (size_t i = 0; i < source->sections.count; i++)
        if (!refuse_misplaced(source->sections.items[i], error) ||
            !plan_section(defaults, source->sections.items[i], context, experiment, error) ||
            !within_limit(experiment, source->sections.items[i], error))
            return false;
    return refuse_unsuited(defaults->settings, true, error);
}

static bool add_argument(sb_section *section, const sb_workload *workload, const char *argument,
                         const sb_plan_context *context, sb_error *error) {
    size_t equals = strcspn(argument, "=");
    if (!argument[equals])
        return SB_FAIL(error, "expected key=value[,value...] without spaces, not '%s'",
                       sb_excerpt(argument));
    const char *key = sb_trimmed(argument, equals);
    sb_strings valid = {0};
    for (size_t i = 0; workload->params[i]; i++)
        SB_APPEND(valid, workload->params[i]->name);
    if (sb_strings_find(valid, key) >= 0)
        return sb_section_add(section, key, argument + equals + 1, NULL, error);
    const char *complaint = sb_misplaced_option(context, key);
    error->message =
        complaint ? complaint : sb_unknown(sb_format("%s key", workload->name), key, valid);
    return false;
}

bool sb_experiment_of_arguments(sb_strings arguments, const sb_plan_context *context,
                                sb_experiment *experiment, sb_error *error) {
    const sb_workload *workload = sb_workload_find(context->workloads, arguments.items[0], error);
    sb_source source = {0};
    if (!workload || !sb_section_add(&source.defaults, "workload", workload->name, NULL, error))
        return false;
    for (size_t i = 1; i < arguments.count; i++)
        if (!add_argument(&source.defaults, workload, arguments.items[i], context, error))
            return false;
    if (!sb_experiment_plan(workload->name, &source, context, experiment, error))
        return false;
    experiment->name = "run";
    return true;
}
