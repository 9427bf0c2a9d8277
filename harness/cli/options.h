/* The options of the commands, from one table that also writes their help. */
#ifndef SB_HARNESS_OPTIONS_H
#define SB_HARNESS_OPTIONS_H

#include "harness/plan/profile.h"
#include "harness/study/shard.h"

enum {
    SB_FOR_STUDY = 1,
    SB_FOR_RUN = 2,
    SB_FOR_HELP_ONLY = 4,
    SB_FOR_DOCTOR = 8,
    SB_FOR_LIST = 16,
    SB_FOR_TUNE = 32,
    SB_FOR_EXEC = 64,
    SB_FOR_CONTENTION = 128,
    SB_FOR_PLAN = 256
};

#define SB_PLANNED_PLACEMENTS "cores or siblings, or one-l3, spread-l3 or spread-sockets"

typedef struct {
    sb_strings arguments; /* what is no option */
    size_t after_dashes;  /* how many of them, at the end, followed "--" */
    const sb_profile *profile;
    const char *out, *cpus, *topology, *sysroot, *metric, *timeline, *placement;
    sb_strings events;
    int64_t seed, reps, threads, timeout_ns; /* the last three are 0 if not given */
    int64_t budget_ns;                       /* -1 if not given */
    sb_shard shard;
    bool seed_given, resume;
    bool csv, json, dry_run, toggle_smt, no_report, no_slices, no_counters, fail_on_expect, help;
    sb_strings repeat; /* the words of those that shape the measurement */
} sb_options;

/* argv[0] is the command's name, and `command` its SB_FOR_ flag. */
bool sb_options_parse(int argc, char **argv, unsigned command, sb_options *options,
                      sb_error *error);

/* The arguments, with those after "--" turned into one value of the key `program`. */
sb_strings sb_options_with_program(const sb_options *options);

/* The complaint about an unknown key that has the name of an option, or else NULL. */
const char *sb_option_taken_for_key(const char *name);

/* Loads the plug-in. If it has a workload, checks that and adds it to sb_workloads. */
bool sb_plugin_option_read(const char *file, sb_options *options, sb_error *error);

void sb_options_print_help(unsigned command, const char *usage);

#endif
