#include "workloads/command/job.h"

#include "workloads/command/process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <sys/wait.h>
#include <unistd.h>

/* What the trial sends. The keeper answers INSPECT with a report, and sends a last one, marked
 * `ended`, when the job is over. */
enum { START = 's', INSPECT = 'i', STOP = 't' };

enum {
    SHOWN = 3,
    SOCKET = 4,
    SAMPLE_MS = 100,
    NOT_STARTED_STATUS = 127,
    PIPE_BYTES = 1 << 20,
    TRICKLE_BYTES = 1 << 15
};

static const int64_t grace_ns = 3000000000;

typedef struct {
    const sb_job_spec *spec;
    pid_t first; /* 0 once it is reaped */
    int64_t started, kill_at;
    int pipes[2][2];      /* for the job's standard output and error; -1 where it needs none */
    sb_job_report report; /* its usage is that of the reaped processes */
} keeper;

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static void take_cpus_of(pid_t process) {
    cpu_set_t cpus[SB_MAX_THREADS / CPU_SETSIZE];
    if (sched_getaffinity(process, sizeof cpus, cpus) == 0)
        sched_setaffinity(0, sizeof cpus, cpus);
}

/* The job gets a session of its own, so that it can neither signal its keeper's group nor be
 * stopped for touching the terminal. */
static _Noreturn void execute(const keeper *self, int error_pipe) {
    const sb_job_spec *spec = self->spec;
    for (int i = 0; i < 2; i++)
        if (self->pipes[i][1] >= 0)
            dup2(self->pipes[i][1], STDOUT_FILENO + i);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t i = 0; i < 2; i++)
        for (char *const *variable = spec->variables[i]; variable && *variable; variable++)
            putenv(*variable);
    execvp(spec->words[0], spec->words);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) > 0 ? NOT_STARTED_STATUS : EXIT_FAILURE);
}

/* The job writes to pipes, because a file would be emptied by a shell's `> /dev/stdout`. */
static bool open_pipes(keeper *self) {
    for (int i = self->spec->output < 0 && !self->spec->is_shown; i < 2; i++) {
        if (pipe2(self->pipes[i], O_CLOEXEC) != 0)
            return false;
        fcntl(self->pipes[i][0], F_SETFL, O_NONBLOCK);
        fcntl(self->pipes[i][0], F_SETPIPE_SZ, PIPE_BYTES);
    }
    return true;
}

/* A reader that pauses, as a pager does, must not hide the trial's death from the keeper. So each
 * write is one that cannot block. */
static void show(const char *bytes, ssize_t count) {
    struct pollfd ends[] = {{SHOWN, POLLOUT, 0}, {SOCKET, 0, 0}};
    for (ssize_t done = 0, written = 0; done < count && written >= 0; done += written) {
        if (poll(ends, 2, -1) < 0 || !ends[0].revents)
            return;
        written =
            write(SHOWN, bytes + done, (size_t)(count - done < PIPE_BUF ? count - done : PIPE_BUF));
    }
}

/* Empties the pipes into the keeper's own streams. Returns how many bytes they held. */
static ssize_t relay(keeper *self) {
    static char bytes[PIPE_BYTES];
    ssize_t total = 0;
    for (int i = 0; i < 2; i++) {
        ssize_t count = read(self->pipes[i][0], bytes, sizeof bytes);
        for (ssize_t done = 0, written = 0; done < count && written >= 0; done += written)
            if ((written = write(STDOUT_FILENO + i, bytes + done, (size_t)(count - done))) < 0)
                self->report.output_error = errno;
        if (count > 0 && lseek(STDOUT_FILENO + i, 0, SEEK_CUR) >> 30 >= SB_JOB_MOST_OUTPUT_GIB)
            self->report.output_error = EFBIG;
        if (self->spec->is_shown)
            show(bytes, count);
        total += larger(count, 0);
    }
    return total;
}

/* After a vfork, the kernel would count the keeper's memory towards the job's peak. */
static void start(keeper *self) {
    int errors[2];
    bool has_pipes = open_pipes(self);
    self->started = sb_now();
    if (!has_pipes || pipe2(errors, O_CLOEXEC) != 0 || (self->first = fork()) < 0) {
        self->report.start_error = errno;
        self->first = 0;
        return;
    }
    if (self->first == 0)
        execute(self, errors[1]);
    close(errors[1]);
    if (read(errors[0], &self->report.start_error, sizeof(int)) <= 0)
        self->report.start_error = 0;
    close(errors[0]);
}

static int64_t ns_of(struct timeval time) {
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * 1000;
}

/* Returns whether any process is left. */
static bool reap(keeper *self) {
    sb_usage *usage = &self->report.usage;
    struct rusage used;
    int status;
    pid_t reaped;
    while ((reaped = wait4(-1, &status, WNOHANG, &used)) > 0) {
        usage->cpu_ns += ns_of(used.ru_utime) + ns_of(used.ru_stime);
        usage->voluntary += used.ru_nvcsw;
        usage->involuntary += used.ru_nivcsw;
        usage->max_rss_kb = larger(usage->max_rss_kb, used.ru_maxrss);
        if (reaped == self->first) {
            self->report.wall_ns = sb_now() - self->started;
            self->report.status = status;
            self->first = 0;
        }
    }
    return reaped == 0;
}

/* The kernel knows the peak of each process, but not that of all together. Reading that slows a
 * large program, so it gets at most a fiftieth of the time. Returns when to sample again. */
static int64_t sample(keeper *self) {
    sb_job_report *report = &self->report;
    int64_t start = sb_now();
    report->usage.max_rss_kb = sb_tree_raise_peak_kb(report->usage.max_rss_kb);
    return start + larger(SAMPLE_MS * INT64_C(1000000), 50 * (sb_now() - start));
}

/* False if the trial is gone. */
static bool answer(keeper *self) {
    char request;
    if (recv(SOCKET, &request, 1, 0) != 1)
        return false;
    if (request == STOP) {
        sample(self);
        sb_tree_signal(SIGTERM);
        self->kill_at = sb_now() + grace_ns;
        return true;
    }
    sb_job_report report = self->report;
    sb_usage living = sb_tree_usage();
    report.usage.cpu_ns += living.cpu_ns;
    report.usage.voluntary += living.voluntary;
    report.usage.involuntary += living.involuntary;
    return send(SOCKET, &report, sizeof report, MSG_NOSIGNAL) > 0;
}

/* After a trickle of output the pipes are left to fill for a millisecond, so that the job does not
 * pay for waking the keeper with each line. */
static void watch(keeper *self, int child_signals) {
    int64_t next_sample = sb_now() + SAMPLE_MS * INT64_C(1000000);
    bool rests = false;
    while (reap(self) && sb_now() < self->kill_at && !self->report.output_error) {
        if (!self->first && (!self->spec->is_server || self->report.status != 0)) {
            self->report.left_processes = true;
            return;
        }
        struct pollfd sources[] = {{SOCKET, POLLIN, 0},
                                   {child_signals, POLLIN, 0},
                                   {self->pipes[0][0], POLLIN, 0},
                                   {self->pipes[1][0], POLLIN, 0}};
        struct signalfd_siginfo ignored;
        poll(sources, rests ? 2 : 4, rests ? 1 : SAMPLE_MS);
        if ((sources[0].revents && !answer(self)) ||
            (sources[1].revents && read(child_signals, &ignored, sizeof ignored) < 0))
            return;
        ssize_t relayed = relay(self);
        rests = relayed > 0 && relayed < TRICKLE_BYTES;
        if (sb_now() >= next_sample)
            next_sample = sample(self);
    }
}

/* A process that has changed its user cannot be killed, so this gives up in the end. */
static void kill_all(keeper *self) {
    for (int64_t limit = sb_now() + grace_ns; reap(self) && sb_now() < limit; poll(NULL, 0, 1))
        sb_tree_signal(SIGKILL);
    self->report.has_survivors = reap(self) && !sb_tree_signal(SIGKILL);
}

/* Afterwards the keeper has the job's three streams, SHOWN, SOCKET, and no other descriptor. */
static bool arrange_descriptors(const sb_job_spec *spec, int socket) {
    int wanted[] = {spec->input, spec->output, spec->errors, STDERR_FILENO, socket};
    for (int i = 0; i <= SOCKET; i++)
        wanted[i] =
            fcntl(wanted[i] < 0 ? open("/dev/null", O_RDWR) : wanted[i], F_DUPFD, SOCKET + 1);
    for (int i = 0; i <= SOCKET; i++)
        if (wanted[i] < 0 || dup3(wanted[i], i, i >= SHOWN ? O_CLOEXEC : 0) < 0)
            return false;
    closefrom(SOCKET + 1);
    return true;
}

static _Noreturn void keep(const sb_job_spec *spec, int socket) {
    keeper self = {.spec = spec, .kill_at = INT64_MAX, .pipes = {{-1, -1}, {-1, -1}}};
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (spec->cpus_of)
        take_cpus_of(spec->cpus_of);
    char request;
    if (!arrange_descriptors(spec, socket) || recv(SOCKET, &request, 1, 0) != 1)
        _exit(EXIT_FAILURE);
    int child_signals = signalfd(-1, &signals, SFD_CLOEXEC);
    start(&self);
    watch(&self, child_signals);
    kill_all(&self);
    /* The job may have made its pipe larger. */
    while (relay(&self) >= PIPE_BYTES && !self.report.output_error && !self.report.has_survivors) {
    }
    self.report.ended = true;
    send(SOCKET, &self.report, sizeof self.report, MSG_NOSIGNAL);
    /* Closing a socket with an unread request would reset it, and lose the report. */
    while (recv(SOCKET, &request, 1, 0) > 0) {
    }
    _exit(EXIT_SUCCESS);
}

int sb_job_create(sb_job *job, const sb_job_spec *spec) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    pid_t id = fork();
    if (id == 0)
        keep(spec, ends[1]);
    int error = id < 0 ? -errno : 0;
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *job = (sb_job){.keeper = id, .socket = ends[0]};
    return error;
}

static void ask(const sb_job *job, char request) {
    if (!job->report.ended)
        send(job->socket, &request, 1, MSG_NOSIGNAL);
}

/* The death of a keeper kills the job's first process, and is reported as that. */
static void receive(sb_job *job) {
    if (!job->report.ended &&
        TEMP_FAILURE_RETRY(recv(job->socket, &job->report, sizeof job->report, 0)) <= 0)
        job->report = (sb_job_report){.ended = true, .status = W_EXITCODE(0, SIGKILL)};
}

void sb_job_start(sb_job *job) {
    ask(job, START);
}

void sb_job_inspect(sb_job *job) {
    ask(job, INSPECT);
    receive(job);
}

void sb_job_wait(sb_job *job) {
    receive(job);
}

void sb_job_stop(sb_job *job) {
    ask(job, STOP);
    receive(job);
}

void sb_job_destroy(sb_job *job) {
    if (!job->keeper)
        return;
    close(job->socket);
    waitpid(job->keeper, NULL, 0);
    job->keeper = 0;
}
