/* `contention`: runs a program once under the interposer's profiler, and lists its mutexes. */
#include "harness/cli/commands.h"
#include "harness/program/contention.h"
#include "harness/program/launch.h"
#include "workloads/command/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LISTED_IN_TEXT = 5, LISTED_IN_JSON = 1000, SIGNAL_STATUS = 128 };

static const char usage[] =
    "Usage: stealbench contention [key=value]... [OPTION]... -- PROGRAM [ARG]...\n\n"
    "Runs the program once, and lists its pthread mutexes by the time that threads waited.\n"
    "Stop a server with Ctrl-C once its load is done. The keys are threads, placement, env,\n"
    "input and output; with output=show, what the program prints goes to standard error.";

typedef struct {
    int status;       /* as a shell gives it */
    bool was_stopped; /* by the user */
} ending;

static _Noreturn void run_child(const sb_trial_spec *spec, const sigset_t *mask) {
    sb_trial trial = sb_spec_trial(spec);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    dup2(sb_trial_is(&trial, "output", "show") ? STDERR_FILENO
                                               : open("/dev/null", O_WRONLY | O_CLOEXEC),
         STDOUT_FILENO);
    sb_program_become(spec);
}

static int64_t nanoseconds_of(struct timeval time) {
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * 1000;
}

/* A signal from the terminal reaches the program by itself. One from a process is passed on. */
static bool run_program(const sb_trial_spec *spec, sb_contention *contention, ending *end,
                        sb_error *error) {
    sigset_t awaited, old_mask;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &old_mask);
    int64_t started = sb_now();
    pid_t child = fork();
    if (child < 0)
        return SB_FAIL(error, "cannot fork: %s", strerror(errno));
    if (child == 0)
        run_child(spec, &old_mask);
    int status = 0;
    struct rusage used;
    while (wait4(child, &status, WNOHANG, &used) == 0) {
        siginfo_t caught;
        if (sigwaitinfo(&awaited, &caught) < 0 || caught.si_signo == SIGCHLD)
            continue;
        end->was_stopped = true;
        if (caught.si_code != SI_KERNEL)
            kill(child, caught.si_signo);
    }
    contention->wall_ns = sb_now() - started;
    contention->cpu_ns = nanoseconds_of(used.ru_utime) + nanoseconds_of(used.ru_stime);
    end->status = WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}

static bool prepare(sb_options *options, sb_trial_spec *spec, sb_tally_file *tally,
                    sb_error *error) {
    sb_plan_context context;
    if (!sb_program_begin(options, &context, spec, error) ||
        !sb_program_allow_keys(options->arguments, "contention",
                               "threads placement env input output", error) ||
        !sb_program_spec(options->arguments, &context, spec, error))
        return false;
    sb_trial trial = sb_spec_trial(spec);
    char obstacle[SB_INTERPOSER_TEXT_SIZE];
    if (sb_interposer_obstacle(sb_command_words(&trial, "program")->items[0], obstacle))
        return SB_FAIL(error, "%s", obstacle);
    int failure = sb_tally_open(tally, sizeof(sb_profile_file));
    if (failure)
        return SB_FAIL(error, "cannot make the profile: %s", strerror(-failure));
    sb_interposer_choice profiler = {.lock = SB_PRELOAD_PROFILE, .tally = tally};
    return sb_program_prepare(spec, &profiler, error);
}

int sb_command_contention(int argc, char **argv) {
    sb_options options;
    sb_trial_spec spec;
    sb_tally_file tally;
    sb_contention contention = {0};
    ending end = {0};
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_CONTENTION, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    if (!prepare(&options, &spec, &tally, &error) || !run_program(&spec, &contention, &end, &error))
        return sb_refuse(&error);
    bool failed = end.status != 0 && !end.was_stopped;
    if (failed)
        fprintf(stderr, "stealbench: the program ended with status %d\n", end.status);
    const char *missed = sb_interposer_missed(&tally);
    if (missed) {
        fprintf(stderr, "stealbench: %s\n", missed);
        return SB_EXIT_FAILED;
    }
    contention.file = (const sb_profile_file *)tally.counts;
    sb_contention_sum_up(&contention, options.json ? LISTED_IN_JSON : LISTED_IN_TEXT);
    if (options.json)
        sb_contention_print_json(&contention, end.status, stdout);
    else
        sb_contention_print(&contention, stdout);
    return failed ? SB_EXIT_FAILED : SB_EXIT_OK;
}
