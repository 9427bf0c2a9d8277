#include "harness/output/table.h"

#include "harness/base/mean.h"
#include "harness/output/columns.h"
#include "harness/plan/comparison.h"

#include <math.h>
#include <string.h>

/* The figures of a trial: these, then the counters for each op, then the workload's metrics. */
enum { NS_PER_OP, OPS_PER_S, CPU_CORES };

typedef SB_LIST(double) samples; /* by block, with NAN where there is none */

typedef struct {
    samples *figures;
    uint32_t lower_bounds; /* of the workload's metrics, in any trial */
    size_t by_status[SB_STATUS_COUNT];
} line;

struct sb_table {
    const sb_comparison *comparison;
    const sb_workload *workload;
    sb_strings counters;
    sb_strings headings, metrics; /* of the figures */
    size_t first_metric, line_count;
    line *lines; /* cell by cell */
    sb_strings notes;
    bool hides_counters;
};

enum { MOST_NOTES = 20, LONGEST_ASSIGNMENT = 1000 };

sb_table *sb_table_new(const sb_comparison *comparison, sb_strings counters) {
    sb_table *table = sb_arena_alloc(1, sizeof *table);
    table->comparison = comparison;
    table->workload = comparison->arms.items[0].workload;
    table->counters = counters;
    table->headings = sb_split("ns/op ops/s cpu_cores", " ");
    table->metrics = sb_split("ns_per_op ops_per_s cpu_cores", " ");
    for (size_t i = 0; i < counters.count; i++) {
        SB_APPEND(table->headings, sb_format("%s/op", counters.items[i]));
        SB_APPEND(table->metrics, sb_format("%s_per_op", counters.items[i]));
    }
    table->first_metric = table->headings.count;
    sb_strings metrics = sb_strings_of(table->workload->metrics);
    for (size_t i = 0; i < metrics.count; i++) {
        SB_APPEND(table->headings, metrics.items[i]);
        SB_APPEND(table->metrics, metrics.items[i]);
    }
    table->line_count = comparison->cell_count * comparison->arms.count;
    table->lines = sb_arena_alloc(table->line_count, sizeof *table->lines);
    return table;
}

/* Counts of user mode alone miss much of what parking costs, and nothing of what spinning does. */
static bool varies_waiting(const sb_comparison *comparison) {
    sb_strings keys = sb_split("wait impl lock neighbour step", " ");
    for (size_t i = 0; i < keys.count; i++)
        if (sb_keys_find(comparison->axes, keys.items[i]) ||
            sb_keys_find(comparison->arm_keys, keys.items[i]))
            return true;
    return false;
}

void sb_table_observe(void *observer, const sb_planned_trial *trial, const sb_trial_row *row) {
    sb_table *table = observer;
    if (trial->control)
        return;
    line *entry = &table->lines[trial->cell * table->comparison->arms.count + trial->arm];
    entry->by_status[row->status]++;
    /* Rows share some items of their notes and differ in others. Each is said once. */
    sb_strings items = sb_split(row->note, ";");
    for (size_t i = 0; i < items.count && table->notes.count < MOST_NOTES; i++)
        sb_strings_add(&table->notes, items.items[i]);
    if (!row->measured)
        return;
    if (strcmp(row->counts.scope, "user") == 0 && varies_waiting(table->comparison)) {
        table->hides_counters = true;
        sb_strings_add(&table->notes, "the counters are left out, because they miss the kernel, "
                                      "where parking has much of its cost");
    }
    entry->lower_bounds |= row->lower_bounds;
    if (!entry->figures)
        entry->figures = sb_arena_alloc(table->headings.count, sizeof *entry->figures);
    for (size_t i = 0; i < table->headings.count; i++) {
        double figure =
            sb_row_metric(row, table->workload, table->counters, table->metrics.items[i]);
        while (entry->figures[i].count < trial->rep - 1)
            SB_APPEND(entry->figures[i], NAN);
        SB_APPEND(entry->figures[i], isfinite(figure) ? figure : NAN);
    }
}

static samples samples_of(const line *entry, size_t figure) {
    return entry->figures ? entry->figures[figure] : (samples){0};
}

typedef double summary(samples values);

static double mean(samples values) {
    return sb_mean(values.items, values.count).value;
}

static double fold(samples values, double (*pick)(double, double)) {
    double picked = NAN;
    for (size_t i = 0; i < values.count; i++)
        picked = pick(picked, values.items[i]);
    return picked;
}

static double least(samples values) {
    return fold(values, fmin);
}

static double most(samples values) {
    return fold(values, fmax);
}

static const char *number_text(double number) {
    if (isnan(number))
        return "-";
    return fabs(number) >= 999.5 ? sb_format("%.0f", number) : sb_format("%.3g", number);
}

/* Each column is its heading and then a text for each line. */
typedef SB_LIST(sb_strings) column_list;

static void add_key_column(column_list *columns, const sb_table *table, const sb_param *param) {
    size_t arms = table->comparison->arms.count;
    int index = sb_param_index(table->workload, param->name);
    sb_strings column = {0};
    SB_APPEND(column, param->name);
    for (size_t i = 0; i < table->line_count; i++) {
        sb_trial trial = sb_comparison_trial(table->comparison, i / arms, i % arms);
        SB_APPEND(column, sb_value_text(param, trial.values[index]));
    }
    SB_APPEND(*columns, column);
}

/* A column in which nothing was measured is left out. */
static void add_figure_column(column_list *columns, const sb_table *table, const char *heading,
                              size_t figure, summary *summarise) {
    sb_strings column = {0};
    bool measured = false;
    SB_APPEND(column, heading);
    for (size_t i = 0; i < table->line_count; i++) {
        double number = summarise(samples_of(&table->lines[i], figure));
        measured |= !isnan(number);
        bool cut_off = figure >= table->first_metric &&
                       table->lines[i].lower_bounds >> (figure - table->first_metric) & 1;
        SB_APPEND(column, sb_format("%s%s", cut_off ? ">=" : "", number_text(number)));
    }
    if (measured)
        SB_APPEND(*columns, column);
}

/* The ratio is that of the printed means, also where one arm lacks a block that the other has. */
static const char *ratio_text(samples arm, samples baseline) {
    size_t blocks = arm.count < baseline.count ? arm.count : baseline.count;
    double ratio = mean(arm) / mean(baseline);
    double factor = 1 + sb_ratio_of_means(arm.items, baseline.items, blocks).reach;
    if (!isfinite(ratio * factor))
        return number_text(ratio);
    return sb_format("%s [%s, %s]", number_text(ratio), number_text(ratio / factor),
                     number_text(ratio * factor));
}

static void add_ratio_column(column_list *columns, const sb_table *table) {
    size_t arms = table->comparison->arms.count;
    sb_strings column = sb_split("ratio", "");
    for (size_t i = 0; i < table->line_count; i++) {
        const line *own = &table->lines[i];
        const line *baseline = own - i % arms + table->comparison->baseline;
        SB_APPEND(column,
                  own == baseline && own->figures
                      ? "1"
                      : ratio_text(samples_of(own, NS_PER_OP), samples_of(baseline, NS_PER_OP)));
    }
    SB_APPEND(*columns, column);
}

static column_list make_columns(const sb_table *table) {
    const sb_comparison *comparison = table->comparison;
    column_list columns = {0};
    for (size_t i = 0; i < comparison->axes.count; i++)
        add_key_column(&columns, table, comparison->axes.items[i].param);
    for (size_t i = 0; i < comparison->arm_keys.count; i++)
        add_key_column(&columns, table, comparison->arm_keys.items[i].param);
    sb_strings trials = sb_split("trials", "");
    for (size_t i = 0; i < table->line_count; i++) {
        const char *tally = sb_status_tally(table->lines[i].by_status);
        SB_APPEND(trials, *tally ? tally : "-");
    }
    SB_APPEND(columns, trials);
    add_figure_column(&columns, table, table->headings.items[NS_PER_OP], NS_PER_OP, mean);
    if (comparison->arms.count > 1)
        add_ratio_column(&columns, table);
    add_figure_column(&columns, table, "min", NS_PER_OP, least);
    add_figure_column(&columns, table, "max", NS_PER_OP, most);
    for (size_t figure = OPS_PER_S; figure < table->headings.count; figure++)
        if (!table->hides_counters || figure <= CPU_CORES || figure >= table->first_metric)
            add_figure_column(&columns, table, table->headings.items[figure], figure, mean);
    return columns;
}

/* A program may have thousands of arguments. */
static void print_assignment(const char *text, FILE *out) {
    fputs(strlen(text) > LONGEST_ASSIGNMENT ? sb_excerpt(text) : text, out);
}

static void print_caption(const sb_table *table, FILE *out) {
    const sb_comparison *comparison = table->comparison;
    fputs(table->workload->name, out);
    for (size_t i = 0; table->workload->params[i]; i++) {
        const sb_param *param = table->workload->params[i];
        if (!sb_keys_find(comparison->axes, param->name) &&
            !sb_keys_find(comparison->arm_keys, param->name))
            print_assignment(sb_value_assignment(param, comparison->arms.items[0].values[i]), out);
    }
    fprintf(out, "\nMeans over the trials. One op: %s.\n", table->workload->op);
    if (comparison->arms.count > 1)
        fprintf(out, "The ratio is ns/op over that of %s=%s, with its 95%% interval.\n",
                comparison->arm_keys.items[0].param->name,
                comparison->arms.items[comparison->baseline].label);
    fputc('\n', out);
}

void sb_table_print(const sb_table *table, FILE *out) {
    column_list columns = make_columns(table);
    int *widths = sb_arena_alloc(columns.count, sizeof *widths);
    for (size_t i = 0; i < columns.count; i++)
        for (size_t row = 0; row < columns.items[i].count; row++) {
            int width = (int)strlen(columns.items[i].items[row]);
            widths[i] = width > widths[i] ? width : widths[i];
        }
    print_caption(table, out);
    for (size_t row = 0; row <= table->line_count; row++)
        for (size_t i = 0; i < columns.count; i++)
            fprintf(out, "%*s%s", widths[i], columns.items[i].items[row],
                    i + 1 < columns.count ? "  " : "\n");
    for (size_t i = 0; i < table->notes.count; i++)
        fprintf(out, "%snote: %s\n", i ? "" : "\n", table->notes.items[i]);
}
