/* `tune`: tries settings for a program, and says which one to adopt, if any. */
#include "harness/cli/commands.h"
#include "harness/plan/metrics.h"
#include "harness/program/tuner.h"
#include "workloads/loaded_plugin.h"

#include <signal.h>
#include <stdio.h>
#include <stealbench/base.h>
#include <string.h>

static const char usage[] =
    "Usage: stealbench tune [key=value[,value...]]... [OPTION]... -- PROGRAM [ARG]...\n\n"
    "Tries locks, numbers of threads and placements, confirms the best, and prints the line that\n"
    "adopts it. It takes at most about two minutes, unless --budget gives it another time.\n"
    "The keys are those of 'stealbench list command'. Values for lock, wait, threads, placement\n"
    "or env replace the usual ones, and the first is how the program runs today.\n\n"
    "Example: stealbench tune -- pigz -p {threads} -c big.tar";

static const int64_t usual_budget_ns = 120 * INT64_C(1000000000);

static void print_exec_line(const sb_tuner *tuner, const sb_options *options, sb_strings program) {
    printf("To adopt it:\nstealbench exec %s", sb_candidate_keys(tuner->candidates, tuner->winner));
    sb_trial trial = sb_spec_trial(&tuner->winner->spec);
    if (sb_trial_is(&trial, "lock", "plugin"))
        printf(" --plugin %s", sb_shell_quoted(sb_loaded_plugin_path()));
    if (options->cpus)
        printf(" --cpus %s", sb_shell_quoted(options->cpus));
    printf(" -- %s\n", sb_shell_line(program));
}

static bool plan_tuning(sb_options *options, sb_tuner *tuner, sb_error *error) {
    static sb_plan_context context;
    static sb_candidates candidates = {.context = &context};
    *tuner = (sb_tuner){.candidates = &candidates,
                        .metric = "ns_per_op",
                        .budget_ns = options->budget_ns < 0 ? usual_budget_ns : options->budget_ns,
                        .timeout_ns = options->timeout_ns,
                        .seed = (uint64_t)options->seed};
    sb_strings metrics = sb_split("ns_per_op cpu_ns_per_op p50_ns p99_ns p999_ns max_rss_kb", " ");
    if (options->metric && !sb_metric_parse(metrics, options->metric, &tuner->metric, error))
        return sb_fail_at(error, "--metric");
    if (!sb_program_begin(options, &context, &candidates.blank, error) ||
        !sb_candidates_make(&candidates, options->arguments, error))
        return false;
    if (*tuner->metric != 'p') /* the percentiles */
        return true;
    sb_trial usual = sb_spec_trial(&candidates.usual->spec);
    const char *key = sb_format("%.*s_pattern", (int)strcspn(tuner->metric, "_"), tuner->metric);
    return *sb_trial_text(&usual, key) ||
           SB_FAIL(error, "--metric %s needs %s=, to find it in the output", tuner->metric, key);
}

int sb_command_tune(int argc, char **argv) {
    sb_options options;
    sb_tuner tuner;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_TUNE, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    sb_strings program = {options.arguments.items + options.arguments.count - options.after_dashes,
                          options.after_dashes};
    if (!plan_tuning(&options, &tuner, &error))
        return sb_refuse(&error);
    sigset_t stop_requests, old_mask;
    sigemptyset(&stop_requests);
    sigaddset(&stop_requests, SIGINT);
    sigaddset(&stop_requests, SIGTERM);
    sigaddset(&stop_requests, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop_requests, &old_mask);
    bool finished = sb_tuner_run(&tuner, &error);
    fprintf(stderr, "Ran the program %zu time%s in %s\n", tuner.runs, tuner.runs == 1 ? "" : "s",
            sb_time_span((double)(sb_now() - tuner.progress.started)));
    sb_tuner_print_figures(&tuner);
    if (finished)
        sb_tuner_print_advice(&tuner);
    if (tuner.is_confirmed)
        print_exec_line(&tuner, &options, program);
    fflush(stdout);
    if (!finished)
        fprintf(stderr, "stealbench: no advice: %s\n", error.message);
    sigprocmask(SIG_SETMASK, &old_mask, NULL); /* dying of the signal stops a shell's loop */
    return finished ? SB_EXIT_OK : SB_EXIT_FAILED;
}
