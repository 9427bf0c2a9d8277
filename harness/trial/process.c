#include "harness/trial/process.h"

#include "harness/base/note.h"
#include "harness/trial/awake_clock.h"
#include "workloads/loaded_plugin.h"
#include "workloads/text_value.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_STARTED_STATUS = 127, NS_PER_SECOND = 1000000000 };

void sb_reserve_standard_files(void) {
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0) /* `open` takes the lowest free number, which is this one */
            open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void sb_supervisor_enter(sb_supervisor *supervisor) {
    static const int stop_requests[] = {SIGINT, SIGTERM, SIGHUP};
    *supervisor = (sb_supervisor){0};
    sb_reserve_standard_files();
    sigemptyset(&supervisor->watched);
    sigaddset(&supervisor->watched, SIGCHLD);
    for (size_t i = 0; i < SB_COUNT(stop_requests); i++) {
        struct sigaction action; /* a request that is ignored, as under nohup, stays so */
        if (sigaction(stop_requests[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&supervisor->watched, stop_requests[i]);
    }
    /* An ignored SIGCHLD, which a program can inherit, would discard the exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &supervisor->old_action);
    sigprocmask(SIG_BLOCK, &supervisor->watched, &supervisor->old_mask);
    /* A trial's orphans become our children, so that we can wait until they are gone. */
    prctl(PR_GET_CHILD_SUBREAPER, &supervisor->was_subreaper);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int sb_supervisor_leave(sb_supervisor *supervisor) {
    prctl(PR_SET_CHILD_SUBREAPER, supervisor->was_subreaper);
    if (supervisor->interruption)
        raise(supervisor->interruption);
    sigaction(SIGCHLD, &supervisor->old_action, NULL);
    sigprocmask(SIG_SETMASK, &supervisor->old_mask, NULL);
    return supervisor->interruption ? -EINTR : 0;
}

/* A harness that gets SIGKILL can clean up nothing. But its death closes the lifeline's only write
 * end, and the kernel then sends the read end's signal to the whole group, stopped or not. */
static bool tie_group_to_lifeline(const int lifeline[2]) {
    int kept = fcntl(lifeline[0], F_DUPFD, STDERR_FILENO + 1); /* stays open across exec */
    return kept >= 0 && fcntl(kept, F_SETOWN, -getpid()) == 0 &&
           fcntl(kept, F_SETSIG, SIGKILL) == 0 && fcntl(kept, F_SETFL, O_ASYNC) == 0;
}

static _Noreturn void execute_self(sb_strings launcher, int segment) {
    sb_strings words = launcher;
    SB_APPEND(words, launcher.count ? realpath("/proc/self/exe", NULL) : program_invocation_name);
    SB_APPEND(words, SB_TRIAL_COMMAND);
    SB_APPEND(words, sb_format("%d", segment));
    SB_APPEND(words, NULL);
    /* The link leads to this very program, even if a build has replaced its file meanwhile. */
    execvp(launcher.count ? words.items[0] : "/proc/self/exe", (char *const *)words.items);
    _exit(NOT_STARTED_STATUS);
}

static _Noreturn void become_trial(sb_strings launcher, int segment, const int lifeline[2]) {
    if (setpgid(0, 0) != 0 || !tie_group_to_lifeline(lifeline))
        _exit(NOT_STARTED_STATUS);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    signal(SIGTTOU, SIG_IGN); /* as a background group, it could be stopped for printing */
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is a write error, and no crash */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execute_self(launcher, segment);
}

static void kill_and_reap(sb_process *process) {
    kill(-process->id, SIGKILL);
    int status;
    for (pid_t reaped; (reaped = waitpid(-process->id, &status, 0)) > 0 || errno == EINTR;)
        if (reaped == process->id)
            process->status = status;
    process->id = 0;
}

typedef enum { RUNNING, STOPPED, ENDED } process_state;

/* Leaves it unreaped, so that its number cannot go to another process before the kill. */
static process_state state_of(pid_t id) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)id, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0)
        return ENDED;
    return !info.si_pid ? RUNNING : info.si_code == CLD_STOPPED ? STOPPED : ENDED;
}

static bool is_at_this_request(const sb_exchange *exchange, const atomic_uint *number) {
    return atomic_load_explicit(number, memory_order_acquire) ==
           atomic_load_explicit(&exchange->asked, memory_order_relaxed);
}

/* Sleeps until some child changes its state, or for at most `limit_ns`. */
static void await_signal(sb_supervisor *supervisor, int64_t limit_ns) {
    struct timespec limit = {limit_ns / NS_PER_SECOND, limit_ns % NS_PER_SECOND};
    int number = sigtimedwait(&supervisor->watched, NULL, &limit);
    if (number > 0 && number != SIGCHLD)
        supervisor->interruption = number;
}

/* An answered request is charged by the trial's own clock, so that a harness that was suspended
 * meanwhile does not cause a timeout. */
static bool await_answer(sb_process *process) {
    const sb_exchange *exchange = process->exchange;
    int64_t start = sb_awake_now(), allowed_ns = process->spec->timeout_ns - process->used_ns;
    while (!process->supervisor->interruption && !process->timed_out) {
        process_state state = state_of(process->id);
        if (state == ENDED)
            break;
        if (state == STOPPED && is_at_this_request(exchange, &exchange->answered)) {
            process->used_ns += exchange->answer_ns;
            return true;
        }
        if (state == STOPPED && !is_at_this_request(exchange, &exchange->accepted))
            kill(-process->id, SIGCONT);
        int64_t left = allowed_ns - (sb_awake_now() - start);
        if (left > 0)
            await_signal(process->supervisor, left);
        else
            process->timed_out = true;
    }
    kill_and_reap(process);
    process->used_ns += sb_awake_now() - start;
    return false;
}

/* False if the trial is skipped before it starts. */
static bool describe_trial(sb_exchange *exchange, const sb_trial_spec *spec, sb_trial_mode mode) {
    snprintf(exchange->workload, sizeof exchange->workload, "%s", spec->workload->name);
    if (sb_loaded_plugin())
        snprintf(exchange->plugin, sizeof exchange->plugin, "%s", sb_loaded_plugin_path());
    memcpy(exchange->values, spec->values, sizeof exchange->values);
    char *text = exchange->texts;
    for (size_t i = 0; spec->workload->params[i]; i++)
        if (spec->workload->params[i]->kind == SB_PARAM_TEXT)
            text = stpcpy(text, sb_text_of(spec->values[i])) + 1;
    exchange->seed = spec->seed;
    exchange->work_steps_per_ns = spec->work_steps_per_ns;
    exchange->mode = mode;
    if (spec->events)
        exchange->events = *spec->events;
    if (spec->folder) {
        snprintf(exchange->folder, sizeof exchange->folder, "%s", spec->folder);
        snprintf(exchange->side_stem, sizeof exchange->side_stem, "%s", spec->side_stem);
        snprintf(exchange->side_key, sizeof exchange->side_key, "%s", spec->side_key);
    }
    atomic_store_explicit(&exchange->asked, 1, memory_order_relaxed);
    int cpu_count = sb_spec_place(spec, exchange->cpus);
    if (cpu_count < 0) {
        SB_NOTE(exchange->row.note, "%s", sb_topology_why_no_siblings(spec->topology));
        exchange->row.status = SB_STATUS_SKIPPED;
        exchange->concluded = true;
        return false;
    }
    exchange->cpu_count = (unsigned)cpu_count;
    if (cpu_count && sb_topology_describe(spec->topology)->pretended)
        SB_NOTE(exchange->row.note, "topology pretended through HWLOC_* variables");
    return true;
}

static int spawn(sb_process *process, sb_strings launcher, int segment) {
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return -errno;
    process->lifeline = lifeline[1];
    pid_t id = fork();
    if (id == 0)
        become_trial(launcher, segment, lifeline);
    int error = id < 0 ? -errno : 0;
    close(lifeline[0]);
    if (error)
        return error;
    setpgid(id, id); /* the child may not have got that far by the time of a kill */
    process->id = id;
    await_answer(process);
    return 0;
}

int sb_process_start(sb_process *process, sb_supervisor *supervisor, const sb_trial_spec *spec,
                     sb_trial_mode mode, sb_strings launcher) {
    *process = (sb_process){.supervisor = supervisor, .spec = spec, .lifeline = -1};
    size_t size = sizeof(sb_exchange);
    for (size_t i = 0; spec->workload->params[i]; i++)
        if (spec->workload->params[i]->kind == SB_PARAM_TEXT)
            size += strlen(sb_text_of(spec->values[i])) + 1;
    int segment = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
    if (segment < 0)
        return -errno;
    void *memory = shmat(segment, NULL, 0);
    int error = (intptr_t)memory == -1 ? -errno : 0;
    shmctl(segment, IPC_RMID, NULL); /* it goes with its last user; Linux lets more attach */
    if (error)
        return error;
    process->exchange = memory;
    return describe_trial(process->exchange, spec, mode) ? spawn(process, launcher, segment) : 0;
}

bool sb_process_ask(sb_process *process, sb_request request) {
    if (!process->id || process->supervisor->interruption)
        return false;
    process->exchange->request = request;
    atomic_fetch_add_explicit(&process->exchange->asked, 1, memory_order_release);
    kill(-process->id, SIGCONT);
    return await_answer(process);
}

static void explain_abrupt_end(const sb_process *process, sb_trial_row *row) {
    int status = process->status;
    row->status = process->timed_out ? SB_STATUS_TIMEOUT : SB_STATUS_CRASHED;
    if (process->timed_out) {
        SB_NOTE(row->note, "killed at the timeout of %gs", (double)process->spec->timeout_ns / 1e9);
    } else if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));
        SB_NOTE(row->note, "SIG%s (%s)", name ? name : "RT", strsignal(WTERMSIG(status)));
    } else {
        SB_NOTE(row->note, "exited early with status %d", WEXITSTATUS(status));
    }
}

static void complete_row(const sb_process *process, sb_trial_row *row) {
    const sb_exchange *exchange = process->exchange;
    *row = exchange->row;
    if (!exchange->concluded || process->status != 0)
        explain_abrupt_end(process, row);
    sb_affinity_format(&exchange->ran_on, row->cpus, sizeof row->cpus);
    row->cost_ns = process->used_ns;
    row->measured = row->status == SB_STATUS_OK;
    memset((void *)row->counts.remarks, 0, sizeof row->counts.remarks); /* the trial's addresses */
    if (row->measured)
        return;
    row->wall_ns = row->cpu_ns = row->ctx_voluntary = row->ctx_involuntary = row->max_rss_kb = -1;
    row->counts = (sb_counts){0};
    for (size_t i = 0; i < SB_MAX_METRICS; i++)
        row->metrics[i] = NAN;
}

void sb_process_close(sb_process *process, sb_trial_row *row) {
    if (process->id)
        kill_and_reap(process);
    if (process->lifeline >= 0)
        close(process->lifeline);
    if (!process->exchange)
        return;
    complete_row(process, row);
    shmdt(process->exchange);
}
