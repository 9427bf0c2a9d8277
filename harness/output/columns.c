#include "harness/output/columns.h"

#include "harness/plan/comparison.h"
#include "harness/trial/simulation.h"

#include <math.h>
#include <string.h>

/* sb_columns_header and sb_columns_record go through these groups in the same order. */
static const char *const identity[] = {"format", "experiment", "workload", "rep", "seed", NULL};
static const char *const outcome[] = {"status", "note", "cpus", NULL};
static const char *const totals[] = {"result", "iterations", "ops", "wall_ns", "cpu_ns", NULL};
static const char *const usage[] = {"ctx_voluntary", "ctx_involuntary", "max_rss_kb", NULL};
static const char *const common_metrics[] = {
    "steals",  "parks",  "peak_threads", "samples", "p50_ns", "p99_ns",
    "p999_ns", "max_ns", "unserved",     "jain",    NULL};
static const char *const simulated[] = {"sim_ops", "sim_l1d_misses", "sim_ll_misses", NULL};
static const char *const position[] = {"comparison", "cell", "arm", "control", "side_files", NULL};

static void add_all(sb_strings *names, const char *const *more) {
    for (; more && *more; more++)
        sb_strings_add(names, *more);
}

static void add_metrics(sb_strings *names, const sb_comparison *comparison) {
    add_all(names, common_metrics);
    for (size_t i = 0; i < comparison->arms.count; i++)
        add_all(names, comparison->arms.items[i].workload->metrics);
}

sb_strings sb_columns_numeric(const sb_comparison *comparison, sb_strings counters) {
    sb_strings names = sb_strings_of(totals);
    for (size_t i = 0; i < counters.count; i++)
        sb_strings_add(&names, counters.items[i]);
    add_all(&names, usage);
    add_metrics(&names, comparison);
    add_all(&names, simulated);
    return names;
}

sb_columns sb_columns_of(const sb_experiment *experiment, sb_strings counters) {
    sb_columns columns = {.counters = counters};
    for (size_t i = 0; i < experiment->comparisons.count; i++) {
        const sb_comparison *comparison = experiment->comparisons.items[i];
        add_metrics(&columns.metrics, comparison);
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
    put_names(csv, sb_strings_of(totals));
    put_names(csv, columns->counters);
    sb_csv_text(csv, "counter_scope");
    put_names(csv, sb_strings_of(usage));
    put_names(csv, columns->metrics);
    if (columns->simulated) {
        put_names(csv, sb_strings_of(simulated));
        sb_csv_text(csv, "sim_cache");
    }
    put_names(csv, sb_strings_of(position));
    sb_csv_end(csv);
}

static void put_keys(sb_csv *csv, sb_strings keys, const sb_trial *trial) {
    for (size_t i = 0; i < keys.count; i++) {
        char buffer[SB_VALUE_SIZE];
        int index = sb_param_index(trial->workload, keys.items[i]);
        sb_csv_plain(csv, index < 0 ? ""
                                    : sb_value_spell(trial->workload->params[index],
                                                     trial->values[index], buffer));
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

void sb_columns_record(const sb_columns *columns, const sb_turn *turn, const sb_trial_row *row,
                       sb_csv *csv) {
    const sb_slot *slot = turn->slot;
    const sb_comparison *comparison = slot->group->comparison;
    sb_trial trial = sb_comparison_trial(comparison, slot->cell, slot->arm);
    sb_csv_clear(csv);
    sb_csv_integer(csv, SB_FORMAT);
    sb_csv_text(csv, slot->group->experiment->name);
    sb_csv_text(csv, trial.workload->name);
    sb_csv_unsigned(csv, turn->rep);
    sb_csv_unsigned(csv, turn->seed);
    put_keys(csv, columns->keys, &trial);
    sb_csv_text(csv, sb_status_name(row->status));
    sb_csv_text(csv, row->note);
    sb_csv_text(csv, row->cpus);
    put_measurements(csv, columns, trial.workload, row);
    if (columns->simulated)
        put_simulated(csv, &row->simulated);
    sb_csv_text(csv, comparison->name);
    sb_csv_unsigned(csv, slot->cell);
    sb_csv_plain(csv, comparison->arms.items[slot->arm].label);
    sb_csv_unsigned(csv, turn->control);
    sb_csv_text(csv, row->side_files);
    sb_csv_end(csv);
}
