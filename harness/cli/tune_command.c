/* `tune`: races settings for a program, and says which one to adopt, if any. */
#include "harness/cli/commands.h"
#include "harness/plan/metrics.h"
#include "harness/program/race.h"
#include "workloads/loaded_plugin.h"

#include <math.h>
#include <stdlib.h>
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

static int by_standing(const void *a, const void *b, void *race) {
    const sb_candidate *left = *(sb_candidate *const *)a, *right = *(sb_candidate *const *)b;
    double first = left->mishap ? 0 : sb_race_lead(race, left);
    double second = right->mishap ? 0 : sb_race_lead(race, right);
    return (first < second) - (first > second);
}

static void print_search(sb_race *race) {
    sb_candidate_list all = race->candidates->all, tried = {0};
    int width = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->runs == 0 && !all.items[i]->mishap)
            continue;
        SB_APPEND(tried, all.items[i]);
        int length = (int)strlen(sb_candidate_label(all.items[i]));
        width = length > width ? length : width;
    }
    if (tried.count < 2)
        return;
    qsort_r((void *)tried.items, tried.count, sizeof(sb_candidate *), by_standing, race);
    printf("%-*s  runs  gain in the search\n", width, "setting");
    for (size_t i = 0; i < tried.count; i++) {
        const sb_candidate *each = tried.items[i];
        printf("%-*s  %4zu  %s\n", width, sb_candidate_label(each), each->runs,
               each->mishap ? each->mishap : sb_format("%.2fx", sb_race_lead(race, each)));
    }
    putchar('\n');
}

static void print_exec_line(const sb_race *race, const sb_options *options, sb_strings program) {
    printf("stealbench exec %s", sb_join(sb_candidate_keys(race->candidates, race->winner), " "));
    sb_trial trial = sb_spec_trial(&race->winner->spec);
    if (sb_trial_is(&trial, "lock", "plugin"))
        printf(" --plugin %s", sb_shell_quoted(sb_loaded_plugin_path()));
    if (options->cpus)
        printf(" --cpus %s", sb_shell_quoted(options->cpus));
    fputs(" --", stdout);
    for (size_t i = 0; i < program.count; i++)
        printf(" %s", sb_shell_quoted(program.items[i]));
    putchar('\n');
}

static void print_verdict(const sb_race *race) {
    if (!race->winner) {
        puts(race->candidates->all.count > 1
                 ? "Leave it as it is: no other setting did better."
                 : "Leave it as it is: there is no other setting to try.");
        return;
    }
    printf("%s: %.2fx %s (95%% interval %.2f to %.2f), for %.2fx the CPU time,\n"
           "on %zu fresh pairs of runs. ",
           sb_candidate_label(race->winner), race->gain.ratio,
           strcmp(race->metric, "ns_per_op") == 0 ? "as fast"
                                                  : sb_format("as good in %s", race->metric),
           race->gain.low, race->gain.high, race->cpu_ratio, race->pairs);
    if (race->is_confirmed)
        puts("To adopt it:");
    else if (race->is_open)
        puts("Leave it as it is: that gain is not certain.");
    else
        printf("Leave it as it is: any gain is under %.0f%%.\n", 100 * sb_race_margin);
}

static bool plan_race(sb_options *options, sb_race *race, sb_error *error) {
    static sb_plan_context context;
    static sb_candidates candidates = {.context = &context};
    *race = (sb_race){.candidates = &candidates,
                      .metric = "ns_per_op",
                      .budget_ns = options->budget_ns < 0 ? usual_budget_ns : options->budget_ns,
                      .timeout_ns = options->timeout_ns,
                      .seed = (uint64_t)options->seed};
    sb_strings metrics = sb_split("ns_per_op cpu_ns_per_op p50_ns p99_ns p999_ns max_rss_kb", " ");
    if (options->metric && !sb_metric_parse(metrics, options->metric, &race->metric, error))
        return sb_fail_at(error, "--metric");
    if (!sb_program_begin(options, &context, &candidates.blank, error) ||
        !sb_candidates_make(&candidates, options->arguments, error))
        return false;
    if (*race->metric != 'p') /* the percentiles */
        return true;
    sb_trial usual = sb_spec_trial(&candidates.all.items[0]->spec);
    const char *key = sb_format("%.*s_pattern", (int)strcspn(race->metric, "_"), race->metric);
    return *sb_trial_text(&usual, key) ||
           SB_FAIL(error, "--metric %s needs %s=, to find it in the output", race->metric, key);
}

int sb_command_tune(int argc, char **argv) {
    sb_options options;
    sb_race race;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_TUNE, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    sb_strings program = {options.arguments.items + options.arguments.count - options.after_dashes,
                          options.after_dashes};
    if (!plan_race(&options, &race, &error))
        return sb_refuse(&error);
    if (!sb_race_run(&race, &error)) {
        fprintf(stderr, "stealbench: %s\n", error.message);
        return SB_EXIT_FAILED;
    }
    char span[SB_TIME_SPAN_SIZE];
    fprintf(stderr, "Ran the program %zu times in %s\n", race.runs,
            sb_time_span((double)(sb_now() - race.progress.started), span));
    print_search(&race);
    for (size_t i = 0; i < race.candidates->notes.count; i++)
        printf("%s\n\n", race.candidates->notes.items[i]);
    print_verdict(&race);
    if (race.winner && race.is_confirmed)
        print_exec_line(&race, &options, program);
    return SB_EXIT_OK;
}
