/* `exec`: this process becomes the program, so its streams, signals and status are the program's.
 */
#include "harness/cli/commands.h"
#include "harness/program/launch.h"
#include "workloads/command/keys.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: stealbench exec [key=value]... [OPTION]... -- PROGRAM [ARG]...\n\n"
    "Runs the program once with these settings, and measures nothing.\n"
    "The keys are lock, wait, threads, placement, env and input; see 'stealbench list command'.\n\n"
    "Example: stealbench exec lock=mutex -- ./server --port 8080";

int sb_command_exec(int argc, char **argv) {
    sb_options options;
    sb_trial_spec spec;
    sb_plan_context context;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_EXEC, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    if (!sb_program_begin(&options, &context, &spec, &error) ||
        !sb_program_allow_keys(options.arguments, "exec", "lock wait threads placement env input",
                               &error) ||
        !sb_program_spec(options.arguments, &context, &spec, &error))
        return sb_refuse(&error);
    sb_trial trial = sb_spec_trial(&spec);
    for (size_t i = 0; i < options.arguments.count; i++) {
        const char *key = sb_assignment_key(options.arguments.items[i]);
        if (sb_command_ignores(&trial, key))
            fprintf(stderr, "stealbench: %s has no effect: it needs %s\n", key,
                    strcmp(key, "wait") == 0 ? "one of our locks, such as lock=mutex"
                                             : "{threads} in the command, or a placement");
    }
    sb_interposer_choice interposer = sb_command_interposer(&trial);
    if (!sb_program_prepare(&spec, &interposer, &error))
        return sb_refuse(&error);
    sb_program_become(&spec);
}
