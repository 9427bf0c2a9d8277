/* The settings that say how a comparison is to be judged and shown. */
#include "harness/plan/comparison.h"

#include "harness/plan/expectation.h"
#include "harness/plan/metrics.h"

#include <string.h>

static const double usual_margin = 0.03;

static const char *const plots[] = {"dots",     "lines",    "tradeoff", "shares", "percentiles",
                                    "carriers", "timeline", "heat-map", "causes", NULL};

static const sb_param direction = {.name = "better", SB_CHOICES("lower", "higher")};

/* The sign is required, since 0.5 could mean a half or half a percent. */
static bool read_margin(const sb_criteria_reader *in, const char *text) {
    static const sb_param percent = {
        .name = "margin", .kind = SB_PARAM_REAL, .min = 0.01, .max = 1000};
    size_t length = strlen(text);
    sb_value value;
    if (length == 0 || text[length - 1] != '%')
        return SB_FAIL(in->error, "margin takes a percentage, such as 3%%, not '%s'",
                       sb_excerpt(text));
    if (!sb_value_parse(&percent, sb_trimmed(text, length - 1), NULL, &value, in->error))
        return false;
    in->comparison->margin = value.real / 100;
    return true;
}

/* A colon may follow the metric, as it does in an expect line. */
static bool add_requirement(const sb_criteria_reader *in, const char *text) {
    sb_strings words = sb_split(text, " \t");
    bool is_bound = words.count > 3 && strcasecmp(words.items[1], "at") == 0;
    sb_requirement parsed = {.text = text,
                             .at_least = is_bound && strcasecmp(words.items[2], "least") == 0};
    if (!is_bound || (!parsed.at_least && strcasecmp(words.items[2], "most") != 0))
        return SB_FAIL(in->error,
                       "cannot read '%s'\n  valid: METRIC at most N, METRIC at least N, as in "
                       "'require = p99_ns at most 50us'",
                       sb_excerpt(text));
    size_t length = strlen(words.items[0]);
    const char *metric = sb_trimmed(words.items[0], length - (words.items[0][length - 1] == ':'));
    const char *bound = sb_join((sb_strings){words.items + 3, words.count - 3}, " ");
    if (!sb_metric_parse(in->metrics, metric, &parsed.metric, in->error) ||
        !sb_metric_parse_bound(parsed.metric, bound, in->context->machine, &parsed.bound,
                               in->error))
        return false;
    SB_APPEND(in->comparison->requirements, parsed);
    return true;
}

static bool read_setting(sb_criteria_reader *in, sb_setting *setting) {
    sb_comparison *comparison = in->comparison;
    if (strcmp(setting->name, "expect") == 0)
        return sb_expectation_add(in, setting);
    if (strcmp(setting->name, "require") == 0)
        return add_requirement(in, setting->value);
    if (strcmp(setting->name, "margin") == 0)
        return read_margin(in, setting->value);
    if (strcmp(setting->name, "tests") == 0) {
        in->tests = setting->value;
    } else if (strcmp(setting->name, "better") == 0) {
        sb_value value;
        if (!sb_value_parse(&direction, setting->value, NULL, &value, in->error))
            return false;
        comparison->better = direction.choices[value.integer];
    } else if (strcmp(setting->name, "plot") == 0) {
        comparison->plot = sb_split(sb_lowered(setting->value), ", \t");
        sb_strings valid = sb_strings_of(plots);
        for (size_t i = 0; i < comparison->plot.count; i++)
            if (sb_strings_find(valid, comparison->plot.items[i]) < 0)
                return SB_FAIL_UNKNOWN(in->error, "plot", comparison->plot.items[i], valid);
    } else if (strcmp(setting->name, "show") == 0) {
        sb_strings shown = comparison->show = sb_split(setting->value, ", \t");
        for (size_t i = 0; i < shown.count; i++)
            if (!sb_metric_parse(in->metrics, shown.items[i], &shown.items[i], in->error))
                return false;
    }
    return true;
}

static bool read_metric(const sb_criteria_reader *in, const sb_setting *setting) {
    sb_comparison *comparison = in->comparison;
    comparison->metric = "ns_per_op";
    if (setting && !sb_metric_parse(in->metrics, setting->value, &comparison->metric, in->error))
        return sb_fail_at(in->error, setting->place);
    bool higher = sb_metric_define(comparison->metric).better == SB_HIGHER_IS_BETTER;
    comparison->better = direction.choices[higher];
    return true;
}

static bool read_ours(const sb_criteria_reader *in, const sb_setting *ours) {
    sb_comparison *comparison = in->comparison;
    if (!ours)
        return true;
    comparison->ours = sb_split(ours->value, ", \t");
    for (size_t i = 0; i < comparison->ours.count; i++)
        if (!sb_arm_resolve(in, &comparison->ours.items[i]))
            return sb_fail_at(in->error, ours->place);
    return comparison->ours.count < comparison->arms.count ||
           SB_FAIL(in->error, "%s: ours names every arm, which leaves no peer", ours->place);
}

bool sb_comparison_read_criteria(sb_comparison *comparison, sb_settings settings,
                                 const sb_plan_context *context, sb_error *error) {
    sb_criteria_reader in = {.comparison = comparison,
                             .context = context,
                             .metrics = sb_available_metrics(comparison, context->counters),
                             .tests = "",
                             .error = error};
    comparison->margin = usual_margin;
    if (!read_metric(&in, sb_settings_find(settings, "metric")) ||
        !read_ours(&in, sb_settings_find(settings, "ours")))
        return false;
    const sb_setting *untested = NULL;
    for (size_t i = 0; i < settings.count; i++) {
        sb_setting *setting = settings.items[i];
        if (!read_setting(&in, setting))
            return sb_fail_at(error, setting->place);
        if (strcmp(setting->name, "tests") == 0 && untested)
            break;
        if (strcmp(setting->name, "tests") == 0)
            untested = setting;
        else if (strcmp(setting->name, "expect") == 0)
            untested = NULL;
    }
    return !untested || SB_FAIL(error, "%s: tests needs an expect line below it", untested->place);
}
