/* Hands a command to the Python package in scripts/. */
#include "harness/cli/commands.h"
#include "harness/plan/catalog.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* As `-m`, which would first put the current directory on the module path; `-P` needs 3.11. */
static const char launcher[] =
    "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
    "runpy.run_module('stealbench_report', run_name='__main__', alter_sys=True)";

int sb_command_script(int argc, char **argv) {
    const char *python = getenv("STEALBENCH_PYTHON");
    sb_strings words = {0};
    SB_APPEND(words, python && *python ? python : SB_PYTHON);
    SB_APPEND(words, "-B");
    SB_APPEND(words, "-c");
    SB_APPEND(words, launcher);
    for (int i = 0; i < argc; i++)
        SB_APPEND(words, argv[i]);
    SB_APPEND(words, NULL);
    if (setenv("PYTHONPATH", sb_data_path("scripts"), 1) == 0)
        execvp(words.items[0], (char *const *)words.items);
    fprintf(stderr,
            "stealbench: cannot run '%s': %s\n  Set STEALBENCH_PYTHON to a python3 that has "
            "pandas, SciPy, Matplotlib, Jinja2 and Markdown.\n",
            words.items[0], strerror(errno));
    return SB_EXIT_FAILED;
}

int sb_report_render(const char *folder, bool fail_on_expect, int output) {
    char *arguments[] = {"report", sb_format("%s%s", *folder == '-' ? "./" : "", folder),
                         "--fail-on-expect"};
    pid_t child = fork();
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        _exit(sb_command_script((int)SB_COUNT(arguments) - !fail_on_expect, arguments));
    }
    int status;
    bool exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    return exited ? WEXITSTATUS(status) : SB_EXIT_FAILED;
}
