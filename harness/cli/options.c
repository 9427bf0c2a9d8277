#include "harness/cli/options.h"

#include "harness/plan/plan.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { WITH_PROGRAM = SB_FOR_TUNE | SB_FOR_EXEC | SB_FOR_CONTENTION };
enum { MEASURING = SB_FOR_STUDY | SB_FOR_RUN, FIRST_CODE = 256, NO_OPTION = 1 };

#define WEEK_NS (7 * 86400e9)

static bool read_profile(const char *text, sb_options *options, sb_error *error) {
    options->profile = sb_profile_find(text, error);
    return options->profile != NULL;
}

static bool read_shard(const char *text, sb_options *options, sb_error *error) {
    return sb_shard_parse(text, &options->shard, error);
}

static bool read_events(const char *text, sb_options *options, sb_error *error) {
    (void)error;
    sb_strings names = sb_split(text, ",");
    for (size_t i = 0; i < names.count; i++)
        sb_strings_add(&options->events, names.items[i]);
    return true;
}

/* An option has a function that reads it, or else goes into a field of sb_options: a number if it
 * has bounds, a text if it has an argument, and otherwise a flag. */
#define INTO(name) .field = offsetof(sb_options, name)

static const struct {
    const char *name, *argument, *help;
    unsigned commands;
    bool repeated; /* in the command that repeats an experiment */
    bool (*read)(const char *text, sb_options *options, sb_error *error);
    size_t field;
    sb_param number;
} table[] = {
    {"profile", "NAME", "smoke, quick (the default) or full", MEASURING, true,
     .read = read_profile},
    {"out", "DIR", "the run folder to write", MEASURING, INTO(out)},
    {"resume", NULL, "finish the measuring that was begun in --out", MEASURING, INTO(resume)},
    {"shard", "K/N", "measure only part K of N, for one of N hosts", SB_FOR_STUDY,
     .read = read_shard},
    {"reps", "N", "exactly so many repetitions", MEASURING, true, INTO(reps),
     .number = {.min = 1, .max = SB_MAX_REPS}},
    {"seed", "N", "for the order of trials and their data (1)", MEASURING | SB_FOR_TUNE, true,
     INTO(seed), .number = {.max = 0x1p53}},
    {"timeout", "TIME", "for one trial, such as 30s", MEASURING | SB_FOR_TUNE, true,
     INTO(timeout_ns), .number = {.kind = SB_PARAM_DURATION, .min = 1e6, .max = WEEK_NS}},
    {"budget", "TIME", "to spend on measuring, in all; 0 for no limit", MEASURING | SB_FOR_TUNE,
     true, INTO(budget_ns), .number = {.kind = SB_PARAM_DURATION, .max = WEEK_NS}},
    {"metric", "NAME", "what to improve: ns_per_op (the default), p99_ns...", SB_FOR_TUNE,
     INTO(metric)},
    {"no-slices", NULL, "run the arms one after another, not interleaved", MEASURING, true,
     INTO(no_slices)},
    {"events", "LIST", "more counters, by their libpfm4 or raw names", MEASURING | SB_FOR_DOCTOR,
     true, .read = read_events},
    {"no-counters", NULL, "open no counters, which slow each sleep and wake-up", MEASURING, true,
     INTO(no_counters)},
    {"placement", "NAME", SB_PLANNED_PLACEMENTS, SB_FOR_PLAN, INTO(placement)},
    {"threads", "N", "how many threads to place", SB_FOR_PLAN, INTO(threads),
     .number = {.min = 1, .max = SB_MAX_THREADS}},
    {"cpus", "LIST", "use only these CPUs, such as 0,2,4-7",
     MEASURING | SB_FOR_DOCTOR | SB_FOR_PLAN | WITH_PROGRAM, true, INTO(cpus)},
    {"plugin", "FILE", "load a workload or a lock from this shared object",
     MEASURING | SB_FOR_LIST | SB_FOR_TUNE | SB_FOR_EXEC, true, .read = sb_plugin_option_read},
    {"toggle-smt", NULL, "as root: add arms that switch SMT off for the machine", MEASURING, true,
     INTO(toggle_smt)},
    {"dry-run", NULL, "print the plan and its duration; run nothing", MEASURING, INTO(dry_run)},
    {"topology", "FILE", "plan for this hwloc XML file (study: with --dry-run)",
     SB_FOR_STUDY | SB_FOR_PLAN, INTO(topology)},
    {"sysroot", "DIR", "read the conditions from DIR/sys and DIR/proc", SB_FOR_DOCTOR,
     INTO(sysroot)},
    {"json", NULL, "print JSON, not text", SB_FOR_DOCTOR | SB_FOR_CONTENTION, INTO(json)},
    {"timeline", "FILE", "write every wait to a trace that Perfetto opens", SB_FOR_CONTENTION,
     INTO(timeline)},
    {"csv", NULL, "print every trial as CSV, not a table", SB_FOR_RUN, INTO(csv)},
    {"no-report", NULL, "measure only; render no report", MEASURING, INTO(no_report)},
    {"fail-on-expect", NULL, "exit with 1 if an expect or require line fails", SB_FOR_STUDY,
     INTO(fail_on_expect)},
    {"help", NULL, "show this text", UINT_MAX, INTO(help)},
};

enum { OPTION_COUNT = SB_COUNT(table) };

static bool apply(size_t option, const char *text, sb_options *options, sb_error *error) {
    void *field = (char *)options + table[option].field;
    sb_param number = table[option].number;
    number.name = sb_format("--%s", table[option].name);
    options->seed_given |= field == &options->seed;
    sb_value value;
    if (table[option].read)
        return table[option].read(text, options, error);
    if (!table[option].argument)
        *(bool *)field = true;
    else if (number.max == 0)
        *(const char **)field = text;
    else if (sb_value_parse(&number, text, NULL, &value, error))
        *(int64_t *)field = value.integer;
    else
        return false;
    return true;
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
    if (command == SB_FOR_RUN && option >= 0 &&
        (table[option].commands & MEASURING) == SB_FOR_STUDY)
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
        int option = code == 'h' ? find_option("help") : (code == ':' ? optopt : code) - FIRST_CODE;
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
    size_t before = options->arguments.count - options->after_dashes;
    sb_strings arguments = {0},
               program = {options->arguments.items + before, options->after_dashes};
    for (size_t i = 0; i < before; i++)
        SB_APPEND(arguments, options->arguments.items[i]);
    if (program.count)
        SB_APPEND(arguments, sb_format("program=%s", sb_shell_line(program)));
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
