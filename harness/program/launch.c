#include "harness/program/launch.h"

#include "harness/machine/affinity.h"
#include "harness/plan/comparison.h"
#include "harness/plan/experiment.h"
#include "workloads/command/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_EXECUTABLE_STATUS = 126, NOT_FOUND_STATUS = 127 };

bool sb_program_spec(sb_strings assignments, const sb_plan_context *context, sb_trial_spec *spec,
                     sb_error *error) {
    sb_strings arguments = sb_split("command", " ");
    for (size_t i = 0; i < assignments.count; i++)
        SB_APPEND(arguments, assignments.items[i]);
    sb_experiment experiment;
    if (!sb_experiment_of_arguments(arguments, context, &experiment, error))
        return false;
    const sb_comparison *comparison = experiment.comparisons.items[0];
    if (comparison->cell_count * comparison->arms.count > 1)
        return SB_FAIL(error, "give each key one value; 'stealbench run command' compares several\n"
                              "  A comma within a value needs quotes, as in env='NAME=\"1,2\"'");
    sb_trial trial = sb_comparison_trial(comparison, 0, 0);
    if (sb_trial_is(&trial, "placement", "smt-off"))
        return SB_FAIL(error, "placement=smt-off is for 'stealbench run command --toggle-smt'");
    const char *complaint = sb_command_check(&trial);
    if (complaint)
        return SB_FAIL(error, "%s", complaint);
    spec->workload = trial.workload;
    memcpy(spec->values, trial.values, sizeof spec->values);
    return true;
}

const char *sb_assignment_key(const char *assignment) {
    return sb_lowered(sb_trimmed(assignment, strcspn(assignment, "=")));
}

bool sb_program_allow_keys(sb_strings assignments, const char *command, const char *allowed,
                           sb_error *error) {
    sb_strings keys = sb_split(allowed, " ");
    for (size_t i = 0; i < assignments.count; i++) {
        const char *key = sb_assignment_key(assignments.items[i]);
        if (strcmp(key, "program") != 0 && sb_strings_find(keys, key) < 0)
            return SB_FAIL_UNKNOWN(error, sb_format("%s key", command), key, keys);
    }
    return true;
}

static bool take_place(const sb_trial_spec *spec, sb_error *error) {
    int cpus[SB_MAX_THREADS], count = sb_spec_place(spec, cpus);
    const char *why = count < 0   ? sb_topology_why_no_siblings(spec->topology)
                      : count > 0 ? sb_affinity_bind(cpus, (unsigned)count)
                                  : NULL;
    return !why || SB_FAIL(error, "placement: %s", why);
}

static bool take_input(const char *path, sb_error *error) {
    int file = *path ? open(path, O_RDONLY) : STDIN_FILENO;
    if (file < 0 || (file != STDIN_FILENO && (dup2(file, STDIN_FILENO) < 0 || close(file) != 0)))
        return SB_FAIL(error, "input: cannot read '%s': %s", path, strerror(errno));
    return true;
}

static void put_variables(char *const *variables) {
    for (; *variables; variables++)
        putenv(sb_format("%s", *variables));
}

/* `env` comes first, because the interposer is added to whatever that preloads. */
bool sb_program_prepare(const sb_trial_spec *spec, const sb_interposer_choice *interposer,
                        sb_error *error) {
    sb_trial trial = sb_spec_trial(spec);
    sb_interposer_variables added;
    put_variables(sb_command_words(&trial, "env")->items);
    if (!sb_interposer_environment(interposer, &added))
        return SB_FAIL(error, "%s", added.complaint);
    put_variables(added.variables);
    sb_interposer_variables_free(&added);
    return take_place(spec, error) && take_input(sb_trial_text(&trial, "input"), error);
}

void sb_program_become(const sb_trial_spec *spec) {
    sb_trial trial = sb_spec_trial(spec);
    char *const *words = sb_command_words(&trial, "program")->items;
    execvp(words[0], words);
    int failure = errno;
    fprintf(stderr, "stealbench: cannot start '%s': %s\n", words[0], strerror(failure));
    _exit(failure == ENOENT ? NOT_FOUND_STATUS : NOT_EXECUTABLE_STATUS);
}
