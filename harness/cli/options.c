#include "harness/cli/options.h"

#include "harness/cli/plugin_option.h"
#include "harness/plan/plan.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

enum {
    PROFILE,
    OUT,
    RESUME,
    SHARD,
    REPS,
    SEED,
    TIMEOUT,
    BUDGET,
    METRIC,
    NO_SLICES,
    EVENTS,
    NO_COUNTERS,
    CPUS,
    PLUGIN,
    TOGGLE_SMT,
    DRY_RUN,
    TOPOLOGY,
    SYSROOT,
    JSON,
    TIMELINE,
    CSV,
    NO_REPORT,
    FAIL_ON_EXPECT,
    HELP,
    OPTION_COUNT
};
enum { WITH_PROGRAM = SB_FOR_TUNE | SB_FOR_EXEC | SB_FOR_CONTENTION };
enum { MEASURING = SB_FOR_STUDY | SB_FOR_RUN, FIRST_CODE = 256, NO_OPTION = 1 };

static const struct {
    const char *name, *argument, *help;
    unsigned commands;
    bool repeated; /* in the command that repeats an experiment */
} table[OPTION_COUNT] = {
    [PROFILE] = {"profile", "NAME", "smoke, quick (the default) or full", MEASURING, true},
    [OUT] = {"out", "DIR", "the run folder to write", MEASURING, false},
    [RESUME] = {"resume", NULL, "finish the measuring that was begun in --out", MEASURING, false},
    [SHARD] = {"shard", "K/N", "measure only part K of N, for one of N hosts", SB_FOR_STUDY, false},
    [REPS] = {"reps", "N", "exactly so many repetitions", MEASURING, true},
    [SEED] = {"seed", "N", "for the order of trials and their data (1)", MEASURING | SB_FOR_TUNE,
              true},
    [TIMEOUT] = {"timeout", "TIME", "for one trial, such as 30s", MEASURING | SB_FOR_TUNE, true},
    [BUDGET] = {"budget", "TIME", "to spend on measuring, in all; 0 for no limit",
                MEASURING | SB_FOR_TUNE, true},
    [METRIC] = {"metric", "NAME", "what to improve: ns_per_op (the default), p99_ns...",
                SB_FOR_TUNE, false},
    [NO_SLICES] = {"no-slices", NULL, "run the arms one after another, not in turns", MEASURING,
                   true},
    [EVENTS] = {"events", "LIST", "more counters, by their libpfm4 or raw names",
                MEASURING | SB_FOR_DOCTOR, true},
    [NO_COUNTERS] = {"no-counters", NULL, "open no counters, which slow each sleep and wake-up",
                     MEASURING, true},
    [CPUS] = {"cpus", "LIST", "use only these CPUs, such as 0,2,4-7",
              MEASURING | SB_FOR_DOCTOR | WITH_PROGRAM, true},
    [PLUGIN] = {"plugin", "FILE", "load a workload or a lock from this shared object",
                MEASURING | SB_FOR_LIST | SB_FOR_TUNE | SB_FOR_EXEC, true},
    [TOGGLE_SMT] = {"toggle-smt", NULL, "as root: add arms that switch SMT off for the machine",
                    MEASURING, true},
    [DRY_RUN] = {"dry-run", NULL, "print the plan and its duration; run nothing", MEASURING, false},
    [TOPOLOGY] = {"topology", "FILE", "with --dry-run: plan for this hwloc XML file", SB_FOR_STUDY,
                  false},
    [SYSROOT] = {"sysroot", "DIR", "read the conditions from DIR/sys and DIR/proc", SB_FOR_DOCTOR,
                 false},
    [JSON] = {"json", NULL, "print JSON, not text", SB_FOR_DOCTOR | SB_FOR_CONTENTION, false},
    [TIMELINE] = {"timeline", "FILE", "write every wait to a trace that Perfetto opens",
                  SB_FOR_CONTENTION, false},
    [CSV] = {"csv", NULL, "print every trial as CSV, not a table", SB_FOR_RUN, false},
    [NO_REPORT] = {"no-report", NULL, "measure only; render no report", MEASURING, false},
    [FAIL_ON_EXPECT] = {"fail-on-expect", NULL, "exit with 1 if an expect or require line fails",
                        SB_FOR_STUDY, false},
    [HELP] = {"help", NULL, "show this text",
              MEASURING | SB_FOR_HELP_ONLY | SB_FOR_LIST | SB_FOR_DOCTOR | WITH_PROGRAM, false},
};

static bool parse_number(size_t option, sb_param_kind kind, double min, double max,
                         const char *text, int64_t *number, sb_error *error) {
    sb_param param = {
        .name = sb_format("--%s", table[option].name), .kind = kind, .min = min, .max = max};
    sb_value value;
    if (!sb_value_parse(&param, text, NULL, &value, error))
        return false;
    *number = value.integer;
    return true;
}

static bool apply(size_t option, const char *text, sb_options *options, sb_error *error) {
    const double week_ns = 7 * 86400e9;
    switch (option) {
    case PROFILE:
        options->profile = sb_profile_find(text, error);
        return options->profile != NULL;
    case OUT:
        options->out = text;
        return true;
    case CPUS:
        options->cpus = text;
        return true;
    case TIMELINE:
        options->timeline = text;
        return true;
    case METRIC:
        options->metric = text;
        return true;
    case PLUGIN:
        return sb_plugin_option_apply(text, error);
    case TOPOLOGY:
        options->topology = text;
        return true;
    case SYSROOT:
        options->sysroot = text;
        return true;
    case SHARD:
        return sb_shard_parse(text, &options->shard, error);
    case REPS:
        return parse_number(option, SB_PARAM_INTEGER, 1, SB_MAX_REPS, text, &options->reps, error);
    case SEED:
        options->seed_given = true;
        return parse_number(option, SB_PARAM_INTEGER, 0, 0x1p53, text, &options->seed, error);
    case TIMEOUT:
        return parse_number(option, SB_PARAM_DURATION, 1e6, week_ns, text, &options->timeout_ns,
                            error);
    case BUDGET:
        return parse_number(option, SB_PARAM_DURATION, 0, week_ns, text, &options->budget_ns,
                            error);
    case EVENTS: {
        sb_strings names = sb_split(text, ",");
        for (size_t i = 0; i < names.count; i++)
            sb_strings_add(&options->events, names.items[i]);
        return true;
    }
    default:
        options->csv |= option == CSV;
        options->resume |= option == RESUME;
        options->json |= option == JSON;
        options->toggle_smt |= option == TOGGLE_SMT;
        options->dry_run |= option == DRY_RUN;
        options->no_report |= option == NO_REPORT;
        options->no_counters |= option == NO_COUNTERS;
        options->no_slices |= option == NO_SLICES;
        options->fail_on_expect |= option == FAIL_ON_EXPECT;
        options->help |= option == HELP;
        return true;
    }
}

static bool take(size_t option, const char *text, sb_options *options, sb_error *error) {
    /* getopt would make "--out --csv" a folder called --csv. */
    if (table[option].argument && (!*text || strncmp(text, "--", 2) == 0))
        return SB_FAIL(error, "--%s needs a value: %s", table[option].name, table[option].help);
    if (table[option].repeated)
        SB_APPEND(options->repeat, sb_format("--%s", table[option].name));
    if (table[option].repeated && table[option].argument)
        SB_APPEND(options->repeat, text);
    return apply(option, text, options, error);
}

static int find_option(const char *name) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strcasecmp(table[i].name, name) == 0)
            return i;
    return -1;
}

const char *sb_option_taken_for_key(const char *name) {
    int option = find_option(name);
    if (option < 0 || !(table[option].commands & MEASURING))
        return NULL;
    return sb_format("'%s' is no key; give the option --%s on the command line", name,
                     table[option].name);
}

static bool is_a_key(const char *name) {
    for (const sb_workload *const *workload = sb_workloads; *workload; workload++)
        if (sb_param_index(*workload, name) >= 0)
            return true;
    return false;
}

static bool refuse(unsigned command, const char *typed, sb_error *error) {
    if (optopt >= FIRST_CODE)
        return SB_FAIL(error, "--%s takes no value", table[optopt - FIRST_CODE].name);
    const char *flag = sb_trimmed(typed, strcspn(typed, "=")), *name = flag + strspn(flag, "-");
    int option = find_option(name);
    if (command == SB_FOR_RUN && option >= 0 && table[option].commands == SB_FOR_STUDY)
        return SB_FAIL(error, "%s is an option of study, not of run", flag);
    if (command & (MEASURING | WITH_PROGRAM) && is_a_key(name))
        return SB_FAIL(error, "%s is no option; write %s=VALUE %s", flag, name,
                       command == SB_FOR_STUDY ? "in an experiment file" : "without dashes");
    sb_strings valid = {0};
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (table[i].commands & command)
            SB_APPEND(valid, sb_format("--%s", table[i].name));
    return SB_FAIL_UNKNOWN(error, "option", flag, valid);
}

bool sb_options_parse(int argc, char **argv, unsigned command, sb_options *options,
                      sb_error *error) {
    struct option known[OPTION_COUNT + 1] = {0};
    for (size_t i = 0, count = 0; i < OPTION_COUNT; i++)
        if (table[i].commands & command)
            known[count++] = (struct option){.name = table[i].name,
                                             .has_arg = table[i].argument != NULL,
                                             .val = FIRST_CODE + (int)i};
    *options = (sb_options){.profile = &sb_profiles[SB_QUICK], .seed = 1, .budget_ns = -1};
    optind = 0;
    for (int code, at = 1; (code = getopt_long(argc, argv, "-:h", known, NULL)) != -1;
         at = optind) {
        if (code == '?')
            return refuse(command, argv[at], error);
        int option = code == 'h' ? HELP : (code == ':' ? optopt : code) - FIRST_CODE;
        if (code == NO_OPTION)
            SB_APPEND(options->arguments, optarg);
        else if (!take((size_t)option, optarg && code != ':' ? optarg : "", options, error))
            return false;
    }
    for (; optind < argc; optind++) {
        SB_APPEND(options->arguments, argv[optind]);
        options->after_dashes++;
    }
    return true;
}

sb_strings sb_options_with_program(const sb_options *options) {
    sb_strings arguments = {0}, words = {0};
    for (size_t i = 0; i < options->arguments.count; i++)
        if (i + options->after_dashes < options->arguments.count)
            SB_APPEND(arguments, options->arguments.items[i]);
        else
            SB_APPEND(words, sb_shell_quoted(options->arguments.items[i]));
    if (words.count)
        SB_APPEND(arguments, sb_format("program=%s", sb_join(words, " ")));
    return arguments;
}

void sb_options_print_help(unsigned command, const char *usage) {
    printf("%s\n\nOptions:\n", usage);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (table[i].commands & command)
            printf("  --%-14s  %s\n",
                   sb_format("%s %s", table[i].name, table[i].argument ? table[i].argument : ""),
                   table[i].help);
}
