/* `study` and `run`. All input is checked before the folder is created or a trial starts. */
#include "harness/cli/commands.h"
#include "harness/machine/smt_switch.h"
#include "harness/output/announce.h"
#include "harness/output/columns.h"
#include "harness/output/run_folder.h"
#include "harness/output/table.h"
#include "harness/plan/catalog.h"
#include "harness/plan/comparison.h"
#include "harness/plan/experiment.h"
#include "harness/study/resume.h"
#include "harness/study/smt_arms.h"
#include "harness/study/study.h"

#include <inttypes.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

static const char study_usage[] =
    "Usage: stealbench study [NAME | FILE.ini]... [OPTION]...\n\n"
    "Runs experiments and renders their report. Without names, it studies this machine;\n"
    "'race' stands for all the contests with other runtimes. 'stealbench list' has the names.\n"
    "The run folder is results/TIME unless --out names another.";

static const char run_usage[] =
    "Usage: stealbench run WORKLOAD [key=value[,value...]]... [OPTION]...\n"
    "       stealbench run command [key=value[,value...]]... [OPTION]... -- PROGRAM [ARG]...\n\n"
    "Measures every combination of the values and prints a table.\n"
    "'stealbench list' shows the workloads and their keys.\n\n"
    "Example: stealbench run lock impl=fair,barging threads=2,4*cpus cs=200ns";

/* `cs` is both an event and a key of `lock`. */
static bool events_have_own_columns(const sb_study *study, const sb_experiment *experiment,
                                    sb_error *error) {
    sb_columns columns = sb_columns_of(experiment, study->run.counters);
    for (size_t i = SB_USUAL_EVENTS; i < study->run.counters.count; i++) {
        const char *name = study->run.counters.items[i];
        if (sb_strings_find(columns.keys, name) >= 0 || sb_strings_find(columns.metrics, name) >= 0)
            return SB_FAIL(error,
                           "--events: '%s' is a column already; put its PMU first, as in perf::%s",
                           name, name);
    }
    return true;
}

static bool enter_folder(const sb_options *options, sb_study *study, sb_error *error) {
    if (!sb_folder_claim(&study->run, options->resume, error))
        return false;
    if (!study->run.resumed && options->resume)
        fprintf(stderr, "No study was begun in %s; starting it\n", study->run.folder);
    return !study->run.resumed || sb_resume(study, options->seed_given, error);
}

/* `subject` is what follows the command's name, or nothing if each experiment names its own. */
static void record_commands(const sb_options *options, const char *command, sb_strings subject,
                            sb_run *run) {
    sb_strings flags = options->repeat;
    if (run->seed != (uint64_t)options->seed) { /* a resumed study keeps the seed of its start */
        SB_APPEND(flags, "--seed");
        SB_APPEND(flags, sb_format("%" PRIu64, run->seed));
    }
    run->command = sb_split(sb_format("stealbench %s", command), " ");
    for (size_t i = 0; i < run->experiments.count; i++) {
        sb_experiment *experiment = run->experiments.items[i];
        sb_strings own = experiment->argument ? (sb_strings){&experiment->argument, 1} : subject;
        experiment->command = sb_format("stealbench %s %s%s%s", command, sb_shell_line(own),
                                        flags.count ? " " : "", sb_shell_line(flags));
        for (size_t j = 0; options->arguments.count && j < own.count; j++)
            SB_APPEND(run->command, own.items[j]);
    }
    for (size_t i = 0; i < flags.count; i++)
        SB_APPEND(run->command, flags.items[i]);
}

static bool commit_to_plan(const sb_options *options, sb_study *study, sb_error *error) {
    sb_run *run = &study->run;
    if (options->resume && !options->out)
        return SB_FAIL(error, "--resume needs --out, with the folder of the study to finish");
    if (options->resume && options->csv)
        return SB_FAIL(error,
                       "--csv would print only the new trials; --resume adds them to run.csv");
    for (size_t i = 0; i < run->experiments.count; i++)
        if (!events_have_own_columns(study, run->experiments.items[i], error))
            return false;
    if (!sb_smt_check_plan(study, options->toggle_smt, error) ||
        !sb_schedule_make(&study->schedule, run->experiments, run->profile->window_ns, error))
        return false;
    sb_study_find_hidden_siblings(study);
    return !run->folder || options->dry_run || enter_folder(options, study, error);
}

/* The status is the measurement's, whatever becomes of the report, unless that is the gate. */
static int conclude(const sb_options *options, const sb_study *study) {
    const sb_run *run = &study->run;
    bool finished = run->state <= SB_STUDY_SHORTENED && !study->signal;
    bool restored = sb_smt_restore();
    int gate = SB_EXIT_OK;
    fflush(stdout);
    if (run->folder) {
        int output = options->csv ? STDERR_FILENO : STDOUT_FILENO;
        bool renders = finished && !options->no_report && run->experiments.count > 0;
        int status = renders ? sb_report_render(run->folder, options->fail_on_expect, output)
                             : SB_EXIT_FAILED;
        if (renders && options->fail_on_expect)
            gate = status;
        else if (status != SB_EXIT_OK)
            fprintf(stderr,
                    "The measurements are in %s\nTo render the report: stealbench report %s\n",
                    run->folder, sb_shell_quoted(run->folder));
    }
    /* Dying of the signal is what stops a shell's loop, or make. */
    if (study->signal)
        raise(study->signal);
    return finished && restored && sb_run_failures(run) == 0 ? gate : SB_EXIT_FAILED;
}

static bool plan_study(const sb_options *options, sb_study *study, sb_error *error) {
    sb_plan_context context;
    if (options->topology && !options->dry_run)
        return SB_FAIL(error, "--topology needs --dry-run: trials run only on this machine");
    if (options->fail_on_expect && options->no_report)
        return SB_FAIL(error, "--fail-on-expect needs the report, which --no-report leaves out");
    if (!sb_study_prepare(options, study, &context, error) ||
        !sb_catalog_load(options->arguments, &context, &study->run.experiments, error))
        return false;
    if (study->run.experiments.count == 0)
        return SB_FAIL(error, "there are no experiments in %s",
                       sb_data_path("harness/experiments"));
    if (options->shard.count)
        sb_shard_select(options->shard, options->arguments, &context, &study->run.experiments);
    /* Whoever asks for a number of repetitions gets them. */
    int64_t usual_budget = options->reps ? 0 : study->run.profile->budget_ns;
    study->budget_ns = options->budget_ns >= 0 ? options->budget_ns : usual_budget;
    study->waits_out_budget = options->budget_ns > 0;
    study->peers_are_extras = options->arguments.count == 0;
    study->run.folder = study->run.folder ? study->run.folder : sb_folder_default();
    return commit_to_plan(options, study, error);
}

static void tell_how_to_resume(int argc, char **argv, const sb_options *options,
                               const char *folder) {
    fprintf(stderr, "To finish the study: stealbench %s%s", argv[0],
            options->resume ? "" : " --resume");
    if (!options->out)
        fprintf(stderr, " --out %s", sb_shell_quoted(folder));
    fprintf(stderr, "%s%s\n", argc > 1 ? " " : "",
            sb_shell_line((sb_strings){(const char **)argv + 1, (size_t)argc - 1}));
}

int sb_command_study(int argc, char **argv) {
    sb_options options;
    sb_study study;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_STUDY, study_usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    if (!sb_smt_rehearse(plan_study, options, &error) || !plan_study(&options, &study, &error))
        return sb_refuse(&error);
    if (study.run.experiments.count == 0)
        fputs("This shard is empty: the study has fewer comparisons than shards\n", stderr);
    record_commands(&options, "study", (sb_strings){0}, &study.run);
    if (options.arguments.count > 0 || options.dry_run) /* the whole study is brief */
        sb_announce_twins(&study.run);
    if (options.dry_run) {
        sb_dry_run_print(&study);
        return SB_EXIT_OK;
    }
    sb_study_run(&study);
    if (study.run.state > SB_STUDY_SHORTENED)
        tell_how_to_resume(argc, argv, &options, study.run.folder);
    return conclude(&options, &study);
}

static bool plan_run(const sb_options *options, sb_study *study, sb_error *error) {
    sb_plan_context context;
    sb_experiment *experiment = sb_arena_alloc(1, sizeof *experiment);
    if (options->arguments.count == 0)
        return SB_FAIL(error, "run needs a workload; 'stealbench list' shows them");
    if (!sb_catalog_check_workload(options->arguments.items[0], error) ||
        !sb_study_prepare(options, study, &context, error))
        return false;
    /* A quick look at one workload takes a fixed number of repetitions, unless it is given time. */
    context.until_precise &= options->budget_ns >= 0;
    context.sweeps_make_cells = true;
    study->waits_out_budget = options->budget_ns > 0;
    study->budget_ns = options->budget_ns >= 0 ? options->budget_ns : 0;
    if (!sb_experiment_of_arguments(options->arguments, &context, experiment, error))
        return false;
    /* Only a report that compares arms has a use for the control. */
    sb_comparison *comparison = experiment->comparisons.items[0];
    comparison->control = options->out && comparison->arms.count > 1;
    SB_APPEND(study->run.experiments, experiment);
    if (!commit_to_plan(options, study, error))
        return false;
    if (!options->csv && !study->run.resumed) { /* a table would lack the earlier trials */
        study->observe = sb_table_observe;
        study->observer = sb_table_new(comparison, study->run.counters);
    }
    return true;
}

int sb_command_run(int argc, char **argv) {
    sb_options options;
    sb_study study;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_RUN, run_usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    if (options.arguments.count > options.after_dashes &&
        strcasecmp(options.arguments.items[0], "command") == 0)
        options.arguments = sb_options_with_program(&options);
    if (!sb_smt_rehearse(plan_run, options, &error) || !plan_run(&options, &study, &error))
        return sb_refuse(&error);
    record_commands(&options, "run", options.arguments, &study.run);
    sb_announce_twins(&study.run);
    if (options.dry_run) {
        sb_dry_run_print(&study);
        return SB_EXIT_OK;
    }
    sb_study_run(&study);
    if (study.run.state > SB_STUDY_SHORTENED && options.out && !options.csv)
        tell_how_to_resume(argc, argv, &options, study.run.folder);
    if (study.observer)
        sb_table_print(study.observer, stdout);
    if (study.observer && !options.out && study.run.state == SB_STUDY_COMPLETE &&
        sb_comparison_round_size(study.schedule.lanes->comparison) > 1)
        puts("\nFor a plot and a report, run it again with --out FOLDER.");
    return conclude(&options, &study);
}
