/*
 * Three processes: the caller, a keeper, and the child that runs the workload.
 *
 * The keeper exists because a caller that gets SIGKILL can clean up nothing. It sleeps until the
 * child ends, the time is up, or it gets SIGTERM, from the caller or from the kernel on the
 * caller's death. Then it kills the child's process group and reaps it, orphans included. It has a
 * group of its own, so that a signal to the caller's whole group does not take it along.
 */
#include "harness/trial/trial.h"

#include "harness/base/note.h"
#include "harness/trial/timed_loop.h"
#include "harness/trial/trial_child.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stealbench/base.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    sb_trial_findings findings; /* written by the child; the rest by the keeper */
    const char *const *words;   /* if set, the child becomes this program */
    int input;
    int fork_error;
    bool timed_out;
    int child_status;
} shared_state;

const char *sb_status_name(sb_status status) {
    static const char *const names[] = {"ok", "skipped", "timeout", "crashed", "wrong"};
    return names[status];
}

static void detach_from(pid_t parent, int signal_on_its_death) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, signal_on_its_death);
    if (getppid() != parent)
        _exit(1);
}

static _Noreturn void become_child(const sb_trial_spec *spec, shared_state *shared, pid_t keeper) {
    detach_from(keeper, SIGKILL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    signal(SIGTTOU, SIG_IGN); /* as a background group, it could be stopped for printing */
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is a write error, and no crash */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(shared->words ? shared->input : nothing, STDIN_FILENO);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        dup2(nothing, STDOUT_FILENO);
    if (!shared->words)
        sb_trial_child(spec, &shared->findings);
    execvp(shared->words[0], (char *const *)shared->words);
    _exit(127);
}

/* Leaves it unreaped, so that its number cannot go to another process before the kill. */
static bool has_ended(pid_t process) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

/* False if the deadline passed first. */
static bool await_end_or_stop(pid_t child, int64_t deadline, const sigset_t *wakers) {
    while (!has_ended(child)) {
        int64_t left = deadline - sb_now();
        if (left <= 0)
            return false;
        struct timespec limit = {.tv_sec = left / 1000000000, .tv_nsec = left % 1000000000};
        if (sigtimedwait(wakers, NULL, &limit) == SIGTERM)
            break;
    }
    return true;
}

static _Noreturn void become_keeper(const sb_trial_spec *spec, shared_state *shared, pid_t caller) {
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, SIGTERM);
    sigprocmask(SIG_BLOCK, &wakers, NULL);
    detach_from(caller, SIGTERM);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t keeper = getpid(), child = fork();
    if (child == 0)
        become_child(spec, shared, keeper);
    if (child < 0) {
        shared->fork_error = errno;
        _exit(0);
    }
    setpgid(child, child); /* the child may not have got that far by the time of the kill */
    shared->timed_out = !await_end_or_stop(child, sb_after(spec->timeout_ns), &wakers);
    kill(-child, SIGKILL);
    int status;
    for (pid_t reaped; (reaped = waitpid(-child, &status, 0)) > 0 || errno == EINTR;)
        if (reaped == child)
            shared->child_status = status;
    _exit(0);
}

/* SIGCHLD, and each request to stop that the caller does not ignore, as it may under nohup. */
static sigset_t signals_to_watch(void) {
    static const int requests[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < SB_COUNT(requests); i++) {
        struct sigaction action;
        if (sigaction(requests[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, requests[i]);
    }
    return watched;
}

/* Returns 0 or -EINTR. The interrupting signal is pending again afterwards. */
static int await_keeper(pid_t keeper, const sigset_t *watched, int *status) {
    int interruption = 0;
    while (waitpid(keeper, status, WNOHANG) == 0) {
        int number = sigwaitinfo(watched, NULL);
        if (number > 0 && number != SIGCHLD) {
            interruption = number;
            kill(keeper, SIGTERM);
        }
    }
    if (interruption)
        raise(interruption);
    return interruption ? -EINTR : 0;
}

static int run_keeper(const sb_trial_spec *spec, shared_state *shared) {
    /* An ignored SIGCHLD, which a program can inherit, would discard the exit status. */
    struct sigaction by_default = {.sa_handler = SIG_DFL}, old_action;
    sigset_t watched = signals_to_watch(), old_mask;
    sigaction(SIGCHLD, &by_default, &old_action);
    sigprocmask(SIG_BLOCK, &watched, &old_mask);

    fflush(NULL); /* or the child could write our buffers a second time */
    pid_t caller = getpid(), keeper = fork();
    if (keeper == 0)
        become_keeper(spec, shared, caller);
    int status = 0;
    int error = keeper < 0 ? -errno : await_keeper(keeper, &watched, &status);
    if (status != 0)
        shared->child_status = status;

    sigaction(SIGCHLD, &old_action, NULL);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    return error ? error : -shared->fork_error;
}

static void judge(const sb_trial_spec *spec, const shared_state *shared, sb_trial_row *row) {
    int status = shared->child_status;
    if (shared->findings.concluded && status == 0)
        return;
    row->status = shared->timed_out ? SB_STATUS_TIMEOUT : SB_STATUS_CRASHED;
    if (shared->timed_out) {
        SB_NOTE(row->note, "killed at the timeout of %gs", (double)spec->timeout_ns / 1e9);
    } else if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));
        SB_NOTE(row->note, "SIG%s (%s)", name ? name : "RT", strsignal(WTERMSIG(status)));
    } else {
        SB_NOTE(row->note, "exited early with status %d", WEXITSTATUS(status));
    }
}

static void complete_row(const sb_trial_spec *spec, const shared_state *shared, sb_trial_row *row) {
    *row = shared->findings.row;
    judge(spec, shared, row);
    sb_affinity_format(&shared->findings.ran_on, row->cpus, sizeof row->cpus);
    row->measured = row->status == SB_STATUS_OK;
    if (row->measured)
        return;
    row->wall_ns = row->cpu_ns = row->ctx_voluntary = row->ctx_involuntary = row->max_rss_kb = -1;
    row->counts = (sb_counts){0};
    for (size_t i = 0; i < SB_MAX_METRICS; i++)
        row->metrics[i] = NAN;
}

static shared_state *map_shared_state(void) {
    void *memory =
        mmap(NULL, sizeof(shared_state), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

int sb_trial_supervise(const char *const *words, int input, int64_t timeout_ns, int *status) {
    shared_state *shared = map_shared_state();
    if (!shared)
        return -errno;
    shared->words = words;
    shared->input = input;
    int error = run_keeper(&(sb_trial_spec){.timeout_ns = timeout_ns}, shared);
    if (!error && shared->timed_out)
        error = -ETIMEDOUT;
    *status = shared->child_status;
    munmap(shared, sizeof *shared);
    return error;
}

int sb_trial_execute(const sb_trial_spec *spec, sb_trial_row *row) {
    sb_timed_loop_prepare();
    shared_state *shared = map_shared_state();
    if (!shared)
        return -errno;
    int error = run_keeper(spec, shared);
    if (!error)
        complete_row(spec, shared, row);
    munmap(shared, sizeof *shared);
    return error;
}
