#include "harness/cli/commands.h"
#include "harness/machine/smt_switch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool names_a_pipe(sb_strings arguments) {
    struct stat file;
    for (size_t i = 0; i < arguments.count; i++)
        if (stat(arguments.items[i], &file) == 0 && S_ISFIFO(file.st_mode))
            return true;
    return false;
}

bool sb_smt_rehearse(sb_planner *plan, sb_options options, sb_error *error) {
    /* A pipe can be read only once. */
    if (!options.toggle_smt || options.dry_run || !sb_smt_is_off() ||
        names_a_pipe(options.arguments))
        return true;
    options.dry_run = true;
    options.cpus = NULL;      /* it may name siblings that are still offline */
    signal(SIGCHLD, SIG_DFL); /* if inherited as ignored, it would discard the status */
    /* In a child, because hwloc's discovery leaves a process confined to the CPUs then online. */
    pid_t child = fork();
    if (child == 0) {
        sb_study unused;
        _exit(plan(&options, &unused, error) ? SB_EXIT_OK : sb_refuse(error));
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return SB_FAIL(error, "--toggle-smt: cannot check the plan: %s", strerror(errno));
    return status == 0 || SB_FAIL(error, "SMT was left off");
}
