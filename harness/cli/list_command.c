#include "harness/cli/commands.h"
#include "harness/plan/catalog.h"
#include "harness/plan/comparison.h"
#include "workloads/metric.h"

#include <stdio.h>

static const char usage[] =
    "Usage: stealbench list [WORKLOAD]... [OPTION]...\n\n"
    "Shows the workloads with their keys, defaults and metrics, and the built-in experiments.";

static void print_workload(const sb_workload *workload) {
    printf("%s: %s\n", workload->name, workload->summary);
    for (const sb_param *const *param = workload->params; *param; param++)
        printf("  %-24s %s (%s)\n", sb_format("%s=%s", (*param)->name, (*param)->fallback),
               (*param)->help, sb_param_range(*param));
    printf("  one op: %s\n", workload->op);
    sb_strings metrics = sb_strings_of(workload->metrics);
    if (metrics.count > 0)
        printf("  metrics: %s\n", sb_join(metrics, ", "));
    putchar('\n');
}

static void list_metrics(void) {
    puts("Metrics, for experiment files; any count also has a form COLUMN_per_op\n");
    for (const sb_metric *metric = sb_metrics; metric->name; metric++) {
        const char *meaning = metric->label;
        if (metric->numerator)
            meaning = sb_format("%s / %s", metric->numerator,
                                metric->scale == 1 ? metric->denominator : "seconds");
        printf("  %-24s %s%s\n", metric->name, meaning,
               metric->better == SB_HIGHER_IS_BETTER ? " (higher is better)" : "");
    }
    putchar('\n');
}

static bool list_experiments(const char *heading, sb_strings names, const sb_plan_context *context,
                             sb_error *error) {
    sb_experiments experiments;
    if (!sb_catalog_load(names, context, &experiments, error))
        return false;
    puts(heading);
    for (size_t i = 0; i < experiments.count; i++)
        printf("  %-24s %s\n", experiments.items[i]->name, experiments.items[i]->title);
    return true;
}

static bool list_everything(const sb_options *options, sb_error *error) {
    puts("Workloads, for 'stealbench run', with each key's default\n");
    for (size_t i = 0; sb_workloads[i]; i++)
        print_workload(sb_workloads[i]);
    list_metrics();
    sb_study study;
    sb_plan_context context;
    return sb_study_prepare(options, &study, &context, error) &&
           list_experiments("Experiments, for 'stealbench study'\n", (sb_strings){0}, &context,
                            error) &&
           list_experiments("\nContests with other runtimes, for 'stealbench study " SB_RACE "'\n",
                            sb_split(SB_RACE, ""), &context, error);
}

int sb_command_list(int argc, char **argv) {
    sb_options options;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_LIST, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    if (options.arguments.count == 0)
        return list_everything(&options, &error) ? SB_EXIT_OK : sb_refuse(&error);
    for (size_t i = 0; i < options.arguments.count; i++) {
        if (!sb_catalog_check_workload(options.arguments.items[i], &error))
            return sb_refuse(&error);
        print_workload(sb_workload_find(sb_workloads, options.arguments.items[i], &error));
    }
    return SB_EXIT_OK;
}
