/* `gbench`: workloads as Google Benchmarks. Each of its runs is a trial, and its iteration an op.
 */
#include "harness/cli/commands.h"
#include "harness/cli/gbench.h"
#include "harness/plan/comparison.h"
#include "harness/plan/experiment.h"
#include "harness/trial/block.h"
#include "workloads/measure/work.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: stealbench gbench [WORKLOAD [key=value[,value...]]...] [--benchmark_FLAG]...\n\n"
    "Measures the time of one op, with Google Benchmark's flags and reports.\n"
    "Without a workload: every impl of every workload whose time an op is its result.\n\n"
    "Example: stealbench gbench lock impl=mutex,pthread --benchmark_out=locks.json";

/* Of a workload that runs for a time, and not for a count. */
static const double shortest_duration_ns = 10e6;

typedef struct {
    sb_study study;
    sb_plan_context context;
    SB_LIST(sb_gbench) benchmarks;
    size_t failures;
} suite;

typedef struct {
    suite *suite;
    const char *name;
    sb_trial trial;
    int duration; /* the index of that key, unless it was typed; or -1 */

    uint64_t asked; /* ops, by the latest call */
    uint64_t ops, iterations;
    sb_op_cost cost; /* these three are of the latest trial */
} benchmark;

/* The others set their own pace, or report a latency or a size. */
static bool is_timed_by_op(const sb_workload *workload) {
    return !workload->once || sb_strings_find(sb_strings_of(workload->metrics), "jain") >= 0;
}

/* Sizes a trial for `ops` by the pace of the one before. */
static sb_trial_spec spec_for(benchmark *self, uint64_t ops) {
    const sb_workload *workload = self->trial.workload;
    const sb_study *study = &self->suite->study;
    double expected_ns = self->cost.wall_ns * (double)ops, iterations = 1;
    if (self->duration >= 0) {
        double longest = workload->params[self->duration]->max;
        expected_ns = fmin(fmax(expected_ns, shortest_duration_ns), longest);
        self->trial.values[self->duration].integer = (int64_t)expected_ns;
    }
    int duration = sb_param_index(workload, "duration");
    if (duration >= 0)
        expected_ns = (double)self->trial.values[duration].integer;
    if (!workload->once && self->ops)
        iterations = ceil((double)ops * (double)self->iterations / (double)self->ops);
    sb_trial_spec spec = {.workload = workload,
                          .seed = 1,
                          .work_steps_per_ns = study->run.work_steps_per_ns,
                          .iterations = (uint64_t)iterations,
                          .window_ns = sb_profiles[SB_QUICK].window_ns,
                          .timeout_ns =
                              sb_profiles[SB_FULL].timeout_ns + (int64_t)(3 * expected_ns),
                          .topology = study->run.topology};
    memcpy(spec.values, self->trial.values, sizeof spec.values);
    return spec;
}

static bool leave_out(benchmark *self, sb_status status, const char *why) {
    fprintf(stderr, "%s: %s: %s\n", sb_status_name(status), self->name, why);
    self->suite->failures += status != SB_STATUS_SKIPPED;
    return false;
}

static bool run_trial(benchmark *self, uint64_t ops) {
    sb_study *study = &self->suite->study;
    if (study->run.work_steps_per_ns == 0)
        study->run.work_steps_per_ns = sb_work_calibrate();
    sb_trial_spec spec = spec_for(self, ops);
    sb_trial_row row;
    int failure = sb_trial_execute(&spec, &row);
    if (failure)
        return leave_out(self, SB_STATUS_CRASHED, strerror(-failure));
    if (row.status != SB_STATUS_OK)
        return leave_out(self, row.status, row.note);
    if (row.cpu_ns < 0)
        return leave_out(self, SB_STATUS_CRASHED, row.note);
    /* A busy machine can keep every thread off the CPU for a whole short window. */
    if (row.ops == 0 && self->duration >= 0 && row.wall_ns < sb_profiles[SB_QUICK].timeout_ns) {
        self->cost.wall_ns = 2 * (double)row.wall_ns / (double)ops;
        return run_trial(self, ops);
    }
    if (row.ops == 0)
        return leave_out(self, SB_STATUS_SKIPPED, "no op was done, so none has a time");
    self->ops = row.ops;
    self->iterations = row.iterations;
    self->cost =
        (sb_op_cost){(double)row.wall_ns / (double)row.ops, (double)row.cpu_ns / (double)row.ops};
    return true;
}

/* While Google Benchmark raises the count from 1, a trial answers for every count that it covered.
 * A repetition asks for the same count again, and so gets a trial of its own. */
static bool measure(void *context, uint64_t ops, sb_op_cost *cost) {
    benchmark *self = context;
    bool covered = ops > self->asked && ops <= self->ops;
    self->asked = ops;
    if (!covered && !run_trial(self, ops))
        return false;
    *cost = self->cost;
    return true;
}

static void add_benchmark(suite *all, sb_trial trial, sb_strings typed_keys) {
    const sb_workload *workload = trial.workload;
    benchmark *self = sb_arena_alloc(1, sizeof *self);
    *self = (benchmark){.suite = all, .name = workload->name, .trial = trial, .duration = -1};
    for (size_t i = 0; workload->params[i]; i++) {
        const sb_param *param = workload->params[i];
        if (sb_strings_find(typed_keys, param->name) >= 0)
            self->name = sb_format("%s/%s:%s", self->name, param->name,
                                   sb_value_text(param, trial.values[i]));
        else if (strcmp(param->name, "duration") == 0)
            self->duration = (int)i;
    }
    SB_APPEND(all->benchmarks, ((sb_gbench){self->name, workload->op, measure, self}));
}

/* `arguments` are as for `run`. */
static bool add_cross_product(suite *all, sb_strings arguments, sb_error *error) {
    sb_experiment experiment;
    if (!sb_experiment_of_arguments(arguments, &all->context, &experiment, error))
        return false;
    const sb_comparison *comparison = experiment.comparisons.items[0];
    const sb_workload *workload = comparison->arms.items[0].workload;
    if (!is_timed_by_op(workload))
        return SB_FAIL(error, "the result of %s is not a time an op; use 'stealbench run %s'",
                       workload->name, workload->name);
    if (!sb_comparison_check(comparison, error))
        return false;
    sb_strings keys = {0};
    for (size_t i = 1; i < arguments.count; i++)
        SB_APPEND(keys, sb_trimmed(arguments.items[i], strcspn(arguments.items[i], "=")));
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            add_benchmark(all, sb_comparison_trial(comparison, cell, arm), keys);
    return true;
}

/* The workload with each value of `impl` or, without that key, of a first key that is a choice. */
static sb_strings usual_arguments(const sb_workload *workload) {
    int impl = sb_param_index(workload, "impl");
    const sb_param *varied = workload->params[impl < 0 ? 0 : impl];
    sb_strings arguments = {0};
    SB_APPEND(arguments, workload->name);
    if (!varied || varied->kind != SB_PARAM_CHOICE)
        return arguments;
    sb_strings values = {0};
    for (const char *const *choice = varied->choices; *choice; choice++)
        if (strcmp(*choice, "plugin") != 0) /* gbench loads none */
            SB_APPEND(values, *choice);
    SB_APPEND(arguments, sb_format("%s=%s", varied->name, sb_join(values, ",")));
    return arguments;
}

static bool plan(suite *all, const sb_options *options, sb_error *error) {
    if (!sb_study_prepare(options, &all->study, &all->context, error))
        return false;
    if (options->arguments.count > 0)
        return add_cross_product(all, options->arguments, error);
    for (const sb_workload *const *workload = sb_workloads; *workload; workload++)
        if (is_timed_by_op(*workload) && !add_cross_product(all, usual_arguments(*workload), error))
            return false;
    return true;
}

int sb_command_gbench(int argc, char **argv) {
    sb_strings flags = {0};
    int kept = 1;
    for (int i = 1; i < argc; i++)
        if (*argv[i] == '-' && strcmp(argv[i], "--help") != 0 && strcmp(argv[i], "-h") != 0)
            SB_APPEND(flags, argv[i]);
        else
            argv[kept++] = argv[i];
    sb_options options;
    sb_error error;
    if (!sb_options_parse(kept, argv, SB_FOR_HELP_ONLY, &options, &error))
        return sb_refuse(&error);
    if (options.help) {
        printf("%s\n\nGoogle Benchmark's flags:\n", usage);
        sb_gbench_print_flags();
        return SB_EXIT_OK;
    }
    suite all = {0};
    if (!plan(&all, &options, &error))
        return sb_refuse(&error);
    sb_gbench_outcome outcome =
        sb_gbench_run(flags.items, flags.count, all.benchmarks.items, all.benchmarks.count);
    if (outcome == SB_GBENCH_EMPTY)
        fputs("stealbench: nothing was measured\n", stderr);
    if (outcome == SB_GBENCH_REFUSED)
        return SB_EXIT_USAGE;
    return outcome == SB_GBENCH_DONE && all.failures == 0 ? SB_EXIT_OK : SB_EXIT_FAILED;
}
