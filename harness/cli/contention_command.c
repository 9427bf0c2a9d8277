/* `contention`: runs a program once, and tells what made it slow. */
#include "harness/cli/commands.h"
#include "harness/contention/causes.h"
#include "harness/contention/perfetto.h"
#include "harness/program/launch.h"
#include "workloads/command/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS = 128 };

static const char usage[] =
    "Usage: stealbench contention [key=value]... [OPTION]... -- PROGRAM [ARG]...\n\n"
    "Runs the program once, and tells what its threads waited for and what a fix would gain.\n"
    "Stop a server with Ctrl-C once its load is done. The keys are threads, placement, env,\n"
    "input and output; with output=show, what the program prints goes to standard error.";

static _Noreturn void run_child(const sb_trial_spec *spec, const sigset_t *mask) {
    sb_trial trial = sb_spec_trial(spec);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    dup2(sb_trial_is(&trial, "output", "show") ? STDERR_FILENO
                                               : open("/dev/null", O_WRONLY | O_CLOEXEC),
         STDOUT_FILENO);
    sb_program_become(spec);
}

/* `status` is as a shell gives it. */
static bool run_program(const sb_trial_spec *spec, sb_watch *watch, int *status, sb_error *error) {
    sigset_t awaited, old_mask;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &old_mask);
    watch->began = sb_now();
    pid_t child = fork();
    if (child < 0)
        return SB_FAIL(error, "cannot fork: %s", strerror(errno));
    if (child == 0)
        run_child(spec, &old_mask);
    int ending = sb_watch_until_exit(watch, child, &awaited);
    *status = WIFSIGNALED(ending) ? SIGNAL_STATUS + WTERMSIG(ending) : WEXITSTATUS(ending);
    return true;
}

/* A program that the profiler cannot reach is still watched from outside. */
static bool prepare(sb_options *options, sb_trial_spec *spec, sb_watch **watch, sb_error *error) {
    sb_plan_context context;
    if (!sb_program_begin(options, &context, spec, error) ||
        !sb_program_allow_keys(options->arguments, "contention",
                               "threads placement env input output", error) ||
        !sb_program_spec(options->arguments, &context, spec, error))
        return false;
    sb_tally_file tally;
    int failure = sb_tally_open(&tally, sizeof(sb_profile_file));
    if (failure)
        return SB_FAIL(error, "cannot make the profile: %s", strerror(-failure));
    sb_trial trial = sb_spec_trial(spec);
    char text[SB_INTERPOSER_TEXT_SIZE];
    const char *obstacle =
        sb_interposer_obstacle(sb_command_words(&trial, "program")->items[0], text);
    sb_interposer_choice profiler = {.lock = obstacle ? "native" : SB_PRELOAD_PROFILE,
                                     .tally = &tally};
    if (!sb_program_prepare(spec, &profiler, error))
        return false;
    if (!(*watch = sb_watch_create((sb_profile_file *)tally.counts)))
        return SB_FAIL(error, "cannot make the profile: %s", strerror(errno));
    (*watch)->unseen = obstacle ? sb_format("%s", obstacle) : NULL;
    if (options->timeline && !sb_perfetto_open(*watch, options->timeline))
        return SB_FAIL(error, "cannot write '%s': %s", options->timeline, strerror(errno));
    return true;
}

int sb_command_contention(int argc, char **argv) {
    sb_options options;
    sb_trial_spec spec;
    sb_watch *watch;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_CONTENTION, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    if (!prepare(&options, &spec, &watch, &error) || !run_program(&spec, watch, &status, &error))
        return sb_refuse(&error);
    bool failed = status != 0 && !watch->was_stopped;
    if (failed)
        fprintf(stderr, "stealbench: the program ended with status %d\n", status);
    if (!watch->unseen && !watch->file->tally.was_loaded)
        watch->unseen = "the interposer was never loaded into the program";
    if (!sb_perfetto_close(watch)) {
        fprintf(stderr, "stealbench: cannot write '%s': %s\n", options.timeline, strerror(errno));
        failed = true;
    }
    sb_diagnosis diagnosis = sb_diagnose(watch);
    if (options.json)
        sb_diagnosis_print_json(watch, &diagnosis, status, stdout);
    else
        sb_diagnosis_print(watch, &diagnosis, stdout);
    return failed ? SB_EXIT_FAILED : SB_EXIT_OK;
}
