#include "harness/plan/metrics.h"

#include <float.h>
#include <string.h>

const char *const sb_total_columns[] = {"result", "iterations", "ops", "wall_ns", "cpu_ns", NULL};
const char *const sb_usage_columns[] = {"ctx_voluntary", "ctx_involuntary", "max_rss_kb", NULL};
const char *const sb_probed_columns[] = {"est_cycles", "line_ns", "add_ipc", NULL};
const char *const sb_simulated_columns[] = {"sim_ops", "sim_l1d_misses", "sim_ll_misses", NULL};
static const char *const common_columns[] = {
    "steals",  "parks",  "peak_threads", "samples", "p50_ns", "p99_ns",
    "p999_ns", "max_ns", "unserved",     "jain",    NULL};

static const char per_op[] = "_per_op";

static void add_all(sb_strings *names, const char *const *more) {
    for (; more && *more; more++)
        sb_strings_add(names, *more);
}

void sb_add_workload_columns(sb_strings *names, const sb_comparison *comparison) {
    add_all(names, common_columns);
    for (size_t i = 0; i < comparison->arms.count; i++)
        add_all(names, comparison->arms.items[i].workload->metrics);
}

sb_strings sb_available_metrics(const sb_comparison *comparison, sb_strings counters) {
    sb_strings columns = sb_strings_of(sb_total_columns), names = {0};
    for (size_t i = 0; i < counters.count; i++)
        sb_strings_add(&columns, counters.items[i]);
    add_all(&columns, sb_usage_columns);
    sb_add_workload_columns(&columns, comparison);
    add_all(&columns, sb_simulated_columns);
    add_all(&columns, sb_probed_columns);
    for (const sb_metric *metric = sb_metrics; metric->name; metric++)
        if (metric->numerator)
            SB_APPEND(names, metric->name);
    for (size_t i = 0; i < columns.count; i++)
        sb_strings_add(&names, columns.items[i]);
    for (size_t i = 0; i < columns.count; i++)
        sb_strings_add(&names, sb_format("%s%s", columns.items[i], per_op));
    return names;
}

bool sb_metric_is_simulated(const char *metric) {
    return strncmp(metric, "sim_", strlen("sim_")) == 0;
}

sb_metric sb_metric_define(const char *name) {
    const sb_metric *declared = sb_metric_find(name);
    if (declared)
        return *declared;
    size_t length = strlen(name);
    if (length <= strlen(per_op) || strcmp(name + length - strlen(per_op), per_op) != 0)
        return (sb_metric){.name = name, .label = name, .unit = "", .scale = 1}; /* an event */
    sb_metric metric = sb_metric_define(sb_trimmed(name, length - strlen(per_op)));
    metric.numerator = metric.name;
    metric.denominator = sb_metric_is_simulated(name) ? "sim_ops" : "ops";
    metric.name = name;
    metric.label = sb_format("%s per {op}", metric.label);
    return metric;
}

bool sb_metric_parse(sb_strings available, const char *typed, const char **metric,
                     sb_error *error) {
    int index = sb_strings_find(available, typed);
    if (index < 0)
        return SB_FAIL_UNKNOWN(error, "metric", typed, available);
    *metric = available.items[index];
    return true;
}

bool sb_metric_parse_bound(const char *metric, const char *text, const sb_topology_facts *machine,
                           double *bound, sb_error *error) {
    static const sb_param time = {.name = "bound", .kind = SB_PARAM_DURATION, .max = 1e15};
    static const sb_param number = {
        .name = "bound", .kind = SB_PARAM_REAL, .min = -DBL_MAX, .max = DBL_MAX};
    sb_value value;
    bool is_time = strcmp(sb_metric_define(metric).unit, "ns") == 0;
    if (is_time && sb_value_parse(&time, text, NULL, &value, error))
        *bound = (double)value.integer;
    else if (sb_value_parse(&number, text, machine, &value, error))
        *bound = value.real;
    else
        return false;
    return true;
}

sb_strings sb_key_metrics(const sb_comparison *comparison) {
    sb_strings names = {0};
    SB_APPEND(names, comparison->metric);
    for (size_t i = 0; i < comparison->expectations.count; i++)
        sb_strings_add(&names, comparison->expectations.items[i].metric);
    for (size_t i = 0; i < comparison->requirements.count; i++)
        sb_strings_add(&names, comparison->requirements.items[i].metric);
    return names;
}

bool sb_simulation_wanted(const sb_comparison *comparison) {
    sb_strings metrics = sb_key_metrics(comparison);
    bool wanted = false;
    for (size_t i = 0; i < metrics.count; i++)
        wanted |= sb_metric_is_simulated(metrics.items[i]);
    for (size_t i = 0; i < comparison->show.count; i++)
        wanted |= sb_metric_is_simulated(comparison->show.items[i]);
    return wanted;
}
