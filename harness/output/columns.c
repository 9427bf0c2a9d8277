#include "harness/output/columns.h"

#include "harness/plan/comparison.h"
#include "harness/plan/metrics.h"

#include <math.h>
#include <string.h>

/* sb_columns_header and sb_columns_record go through these groups in the same order. */
static const char *const identity[] = {"format", "experiment", "workload", "rep", "seed", NULL};
static const char *const outcome[] = {"status", "note", "cpus", NULL};
static const char *const position[] = {"comparison", "cell", "arm", "control", "side_files", NULL};
static const char *const window[] = {"slices", "lower_bounds", NULL};

sb_strings sb_descriptive_columns(void) {
    const char *const *groups[] = {identity, outcome, position, window};
    sb_strings names = sb_split("counter_scope sim_cache cpu_distance", " ");
    for (size_t i = 0; i < SB_COUNT(groups); i++)
        for (const char *const *name = groups[i]; *name; name++)
            SB_APPEND(names, *name);
    return names;
}

sb_columns sb_columns_of(const sb_experiment *experiment, sb_strings counters) {
    sb_columns columns = {.counters = counters};
    for (size_t i = 0; i < experiment->comparisons.count; i++) {
        const sb_comparison *comparison = experiment->comparisons.items[i];
        sb_add_workload_columns(&columns.metrics, comparison);
        columns.simulated |= sb_simulation_wanted(comparison);
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            for (const sb_param *const *param = comparison->arms.items[arm].workload->params;
                 *param; param++)
                sb_strings_add(&columns.keys, (*param)->name);
    }
    return columns;
}

static void put_names(sb_csv *csv, sb_strings names) {
    for (size_t i = 0; i < names.count; i++)
        sb_csv_text(csv, names.items[i]);
}

void sb_columns_header(const sb_columns *columns, sb_csv *csv) {
    sb_csv_clear(csv);
    put_names(csv, sb_strings_of(identity));
    put_names(csv, columns->keys);
    put_names(csv, sb_strings_of(outcome));
    put_names(csv, sb_strings_of(sb_total_columns));
    put_names(csv, columns->counters);
    sb_csv_text(csv, "counter_scope");
    put_names(csv, sb_strings_of(sb_usage_columns));
    put_names(csv, columns->metrics);
    if (columns->simulated) {
        put_names(csv, sb_strings_of(sb_simulated_columns));
        sb_csv_text(csv, "sim_cache");
    }
    put_names(csv, sb_strings_of(position));
    put_names(csv, sb_strings_of(window));
    put_names(csv, sb_strings_of(sb_probed_columns));
    sb_csv_text(csv, "cpu_distance");
    sb_csv_end(csv);
}

static void put_keys(sb_csv *csv, sb_strings keys, const sb_trial *trial) {
    for (size_t i = 0; i < keys.count; i++) {
        char buffer[SB_VALUE_SIZE];
        int index = sb_param_index(trial->workload, keys.items[i]);
        const sb_param *param = index < 0 ? NULL : trial->workload->params[index];
        const char *text = param ? sb_value_spell(param, trial->values[index], buffer) : "";
        if (param && param->kind == SB_PARAM_TEXT)
            sb_csv_text(csv, text);
        else
            sb_csv_plain(csv, text);
    }
}

static void put_count(sb_csv *csv, bool known, uint64_t count) {
    if (known)
        sb_csv_unsigned(csv, count);
    else
        sb_csv_plain(csv, "");
}

static void put_amount(sb_csv *csv, const sb_trial_row *row, int64_t amount) {
    put_count(csv, row->measured && amount >= 0, (uint64_t)amount);
}

static double metric_of(const sb_workload *workload, const sb_trial_row *row, const char *name) {
    for (size_t i = 0; row->measured && workload->metrics && workload->metrics[i]; i++)
        if (strcmp(workload->metrics[i], name) == 0)
            return row->metrics[i];
    return NAN;
}

static void put_measurements(sb_csv *csv, const sb_columns *columns, const sb_workload *workload,
                             const sb_trial_row *row) {
    if (row->measured)
        sb_csv_integer(csv, row->result);
    else
        sb_csv_plain(csv, "");
    put_count(csv, row->measured, row->iterations);
    put_count(csv, row->measured, row->ops);
    put_amount(csv, row, row->wall_ns);
    put_amount(csv, row, row->cpu_ns);
    for (size_t i = 0; i < columns->counters.count; i++)
        put_count(csv, row->measured && row->counts.counted[i], row->counts.values[i]);
    sb_csv_text(csv, row->measured ? row->counts.scope : "");
    put_amount(csv, row, row->ctx_voluntary);
    put_amount(csv, row, row->ctx_involuntary);
    put_amount(csv, row, row->max_rss_kb);
    for (size_t i = 0; i < columns->metrics.count; i++)
        sb_csv_real(csv, metric_of(workload, row, columns->metrics.items[i]));
}

static void put_simulated(sb_csv *csv, const sb_simulated *counts) {
    put_count(csv, counts->ops > 0, counts->ops);
    put_count(csv, counts->ops > 0, counts->l1d_misses);
    put_count(csv, counts->ops > 0, counts->ll_misses);
    sb_csv_text(csv, counts->cache);
}

static void put_lower_bounds(sb_csv *csv, const sb_workload *workload, const sb_trial_row *row) {
    sb_strings names = {0};
    for (size_t i = 0; row->measured && row->lower_bounds && workload->metrics[i]; i++)
        if (row->lower_bounds >> i & 1)
            SB_APPEND(names, workload->metrics[i]);
    sb_csv_plain(csv, sb_join(names, " "));
}

/* `index` is into sb_probed_columns. The rounding keeps a resumed study's values the same. */
static double probed_value(const sb_trial_row *row, size_t index) {
    const double values[] = {round((double)row->cpu_ns * row->clock_ghz),
                             round(10 * row->probe.line_ns) / 10,
                             round(100 * row->probe.add_ipc) / 100};
    return row->measured && values[index] > 0 ? values[index] : NAN;
}

static void put_probed(sb_csv *csv, const sb_trial_row *row) {
    for (size_t i = 0; sb_probed_columns[i]; i++)
        sb_csv_real(csv, probed_value(row, i));
    sb_csv_plain(csv, row->measured ? sb_distance_name(row->probe.distance) : "");
}

void sb_columns_record(const sb_columns *columns, const sb_planned_trial *planned,
                       const sb_trial_row *row, sb_csv *csv) {
    const sb_comparison *comparison = planned->comparison;
    sb_trial trial = sb_comparison_trial(comparison, planned->cell, planned->arm);
    sb_csv_clear(csv);
    sb_csv_integer(csv, SB_FORMAT);
    sb_csv_text(csv, planned->experiment->name);
    sb_csv_text(csv, trial.workload->name);
    sb_csv_unsigned(csv, planned->rep);
    sb_csv_unsigned(csv, planned->seed);
    put_keys(csv, columns->keys, &trial);
    sb_csv_text(csv, sb_status_name(row->status));
    sb_csv_text(csv, row->note);
    sb_csv_text(csv, row->cpus);
    put_measurements(csv, columns, trial.workload, row);
    if (columns->simulated)
        put_simulated(csv, &row->simulated);
    sb_csv_text(csv, comparison->name);
    sb_csv_unsigned(csv, planned->cell);
    sb_csv_plain(csv, comparison->arms.items[planned->arm].label);
    sb_csv_unsigned(csv, planned->control);
    sb_csv_text(csv, row->side_files);
    put_count(csv, row->measured, row->slices);
    put_lower_bounds(csv, trial.workload, row);
    put_probed(csv, row);
    sb_csv_end(csv);
}

double sb_metric_value(const char *metric,
                       double (*column_value)(const void *source, const char *column),
                       const void *source) {
    sb_metric defined = sb_metric_define(metric);
    if (!defined.numerator)
        return column_value(source, metric);
    double parts[] = {column_value(source, defined.numerator),
                      column_value(source, defined.denominator)};
    /* A window without an operation counts as one with one, or it would have no ratio. */
    double *ops = strcmp(defined.numerator, "ops") == 0     ? &parts[0]
                  : strcmp(defined.denominator, "ops") == 0 ? &parts[1]
                                                            : NULL;
    if (ops && *ops == 0)
        *ops = 1;
    double value = defined.scale * parts[0] / parts[1];
    return isfinite(value) ? value : NAN;
}

typedef struct {
    const sb_trial_row *row;
    const sb_workload *workload;
    sb_strings counters;
} row_source;

static double column_of_row(const void *context, const char *column) {
    const row_source *source = context;
    const sb_trial_row *row = source->row;
    const int64_t totals[] = {row->result, (int64_t)row->iterations, (int64_t)row->ops,
                              row->wall_ns, row->cpu_ns};
    const int64_t usage[] = {row->ctx_voluntary, row->ctx_involuntary, row->max_rss_kb};
    for (size_t i = 0; i < SB_COUNT(totals); i++)
        if (strcmp(sb_total_columns[i], column) == 0)
            return totals[i] < 0 ? NAN : (double)totals[i];
    for (size_t i = 0; i < SB_COUNT(usage); i++)
        if (strcmp(sb_usage_columns[i], column) == 0)
            return usage[i] < 0 ? NAN : (double)usage[i];
    for (size_t i = 0; sb_probed_columns[i]; i++)
        if (strcmp(sb_probed_columns[i], column) == 0)
            return probed_value(row, i);
    int event = sb_strings_find(source->counters, column);
    if (event >= 0)
        return row->counts.counted[event] ? (double)row->counts.values[event] : NAN;
    return metric_of(source->workload, row, column);
}

double sb_row_metric(const sb_trial_row *row, const sb_workload *workload, sb_strings counters,
                     const char *metric) {
    row_source source = {row, workload, counters};
    return row->measured ? sb_metric_value(metric, column_of_row, &source) : NAN;
}
