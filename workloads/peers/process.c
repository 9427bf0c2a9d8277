#include "workloads/peers/process.h"

#include "workloads/peers/locations.h"

#include <stealbench/pool.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 64, MAX_CPUS = 8192, LINE_SIZE = 1024 };

typedef struct {
    char *items[MAX_ARGUMENTS + 1];
    size_t count;
} argument_list;

/* Running out of room or memory aborts: the row says `crashed`. */
__attribute__((format(printf, 2, 3))) static void add(argument_list *list, const char *format,
                                                      ...) {
    va_list values;
    va_start(values, format);
    if (list->count == MAX_ARGUMENTS || vasprintf(&list->items[list->count++], format, values) < 0)
        abort();
    va_end(values);
}

static void add_each(argument_list *list, const char *const *texts) {
    for (; *texts; texts++)
        add(list, "%s", *texts);
}

static void add_keys(argument_list *list, const sb_trial *trial) {
    for (const sb_param *const *param = trial->workload->params; *param; param++) {
        const char *key = (*param)->name;
        if ((*param)->kind == SB_PARAM_CHOICE)
            add(list, "%s=%s", key, sb_trial_choice(trial, key));
        else if ((*param)->kind == SB_PARAM_REAL)
            add(list, "%s=%.17g", key, sb_trial_real(trial, key));
        else
            add(list, "%s=%" PRId64, key, sb_trial_integer(trial, key));
    }
    add(list, "seed=%" PRId64, (int64_t)trial->seed);
    add(list, "work_steps_per_ns=%.17g", trial->work_steps_per_ns);
}

/* posix_spawn cannot set a parent-death signal. Instead the peer holds the read end of a pipe whose
 * write end we never close, and the kernel signals it when our death does. */
static bool tie_to_our_life(pid_t peer, int read_end) {
    return fcntl(read_end, F_SETOWN, peer) == 0 && fcntl(read_end, F_SETSIG, SIGKILL) == 0 &&
           fcntl(read_end, F_SETFL, O_ASYNC) == 0;
}

/* Returns 0 or an errno. A socket, unlike a pipe, can be written without risking SIGPIPE. */
static int spawn(sb_peer_process *peer, char *const *arguments) {
    int ends[2], lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, lifeline[0], lifeline[0]); /* keeps it open */
    peer->channel = fdopen(ends[0], "r");
    int error = ENOMEM;
    if (peer->channel)
        error = posix_spawn(&peer->trial->peer, arguments[0], &actions, NULL, arguments, environ);
    else
        close(ends[0]);
    if (!error && !tie_to_our_life(peer->trial->peer, lifeline[0]))
        error = errno;
    posix_spawn_file_actions_destroy(&actions);
    close(lifeline[0]);
    close(ends[1]);
    return error;
}

static int launch(sb_peer_process *peer, const char *const *extra_keys) {
    const sb_peer_program *program = peer->program;
    char path[PATH_MAX];
    const char *folder = sb_peers_folder(path);
    if (program->folder_variable && setenv(program->folder_variable, folder, 1) != 0)
        return errno;
    argument_list list = {0};
    add(&list, "%s/%s", folder, program->file);
    int64_t threads = sb_trial_integer(peer->trial, "threads"), cpus = sb_usable_cpus();
    if (program->arguments_for)
        add_each(&list, program->arguments_for((unsigned)(threads < cpus ? threads : cpus)));
    add_each(&list, program->arguments);
    add(&list, "%s.v2", peer->trial->workload->name);
    add_keys(&list, peer->trial);
    add(&list, "warm_up_ns=%" PRId64, program->warm_up_ns);
    add_each(&list, extra_keys);
    int error = spawn(peer, list.items);
    while (list.count > 0)
        free(list.items[--list.count]);
    return error;
}

static sb_outcome place(sb_peer_process *peer, int64_t index, pid_t thread) {
    sb_trial *trial = peer->trial;
    if (trial->cpu_count == 0)
        return SB_OK;
    cpu_set_t wanted[MAX_CPUS / CPU_SETSIZE] = {0}, actual[MAX_CPUS / CPU_SETSIZE];
    for (unsigned i = 0; i < trial->cpu_count; i++)
        if (index < 0 || index % trial->cpu_count == i)
            CPU_SET_S(trial->cpus[i], sizeof wanted, wanted);
    const char *why = NULL;
    if (sched_setaffinity(thread, sizeof wanted, wanted) != 0 ||
        sched_getaffinity(thread, sizeof actual, actual) != 0)
        why = errno == ESRCH && index < 0 ? NULL : strerror(errno); /* a spare may have ended */
    else if (!CPU_EQUAL_S(sizeof wanted, wanted, actual))
        why = "the kernel reports another affinity";
    return why ? sb_trial_note(trial, SB_FAILED, "cannot pin a thread of the %s peer: %s",
                               peer->program->name, why)
               : SB_OK;
}

/* What follows `word` at the start of the line, or NULL. */
static const char *after(const char *word, const char *line) {
    size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && line[length] == ' ' ? line + length + 1 : NULL;
}

/* Whether the line is `word` and exactly `count` integers. */
static bool has_integers(const char *line, const char *word, int count, int64_t *values) {
    const char *text = after(word, line);
    for (int i = 0; text && i < count; i++) {
        char *end;
        values[i] = strtoll(text, &end, 10);
        text = end == text ? NULL : end;
    }
    return text && !*text;
}

static bool take_metric(sb_trial *trial, const char *text) {
    for (const char *const *metric = trial->workload->metrics; *metric; metric++) {
        const char *number = after(*metric, text);
        if (!number)
            continue;
        char *end;
        sb_trial_report(trial, *metric, strtod(number, &end));
        return end != number && !*end;
    }
    return false;
}

static bool take_figure(sb_peer_process *peer, const char *line) {
    int64_t values[2];
    if (has_integers(line, "result", 1, values)) {
        peer->result = values[0];
    } else if (has_integers(line, "ops", 1, values)) {
        peer->trial->ops = (uint64_t)values[0];
    } else if (has_integers(line, "wall_ns", 1, values)) {
        peer->trial->peer_wall_ns = values[0];
    } else if (has_integers(line, "count", 2, values) && (uint64_t)values[0] < SB_MAX_THREADS) {
        peer->counts[values[0]] = (uint64_t)values[1];
    } else if (has_integers(line, "bucket", 2, values) &&
               (uint64_t)values[0] < SB_HISTOGRAM_BUCKETS) {
        peer->histogram.counts[values[0]] += (uint64_t)values[1];
        peer->histogram.samples += (uint64_t)values[1];
    } else if (has_integers(line, "cut_off", 1, values)) {
        sb_histogram_record(&peer->cut_off, values[0]);
    } else if (has_integers(line, "longest", 1, values)) {
        if ((uint64_t)values[0] > peer->histogram.max_ns)
            peer->histogram.max_ns = (uint64_t)values[0];
    } else {
        const char *metric = after("metric", line);
        return metric && take_metric(peer->trial, metric);
    }
    return true;
}

/* SB_OK if the answer goes on. */
static sb_outcome take_line(sb_peer_process *peer, const char *line) {
    static const char *const words[] = {
        [SB_OK] = "note", [SB_SKIPPED] = "skipped", [SB_WRONG] = "wrong", [SB_FAILED] = "failed"};
    for (sb_outcome outcome = SB_OK; outcome <= SB_FAILED; outcome++) {
        const char *text = after(words[outcome], line);
        if (text)
            return sb_trial_note(peer->trial, outcome, "%s", text);
    }
    int64_t values[2];
    if (has_integers(line, "place", 2, values) && values[1] > 0)
        return place(peer, values[0], (pid_t)values[1]);
    if (take_figure(peer, line))
        return SB_OK;
    return sb_trial_note(peer->trial, SB_FAILED, "the %s peer sent a bad line: %.80s",
                         peer->program->name, line);
}

/* Leaves it unreaped, so that its number stays its own until sb_peer_stop. */
static sb_outcome explain_end(sb_peer_process *peer) {
    siginfo_t end = {0};
    waitid(P_PID, (id_t)peer->trial->peer, &end, WEXITED | WNOWAIT);
    if (end.si_code == CLD_EXITED)
        return sb_trial_note(peer->trial, SB_FAILED,
                             "the %s peer exited with status %d: see standard error",
                             peer->program->name, end.si_status);
    return sb_trial_note(peer->trial, SB_FAILED, "the %s peer was ended by a signal: %s",
                         peer->program->name, strsignal(end.si_status));
}

static sb_outcome await_answer(sb_peer_process *peer) {
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, peer->channel)) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "done") == 0)
            return SB_OK;
        sb_outcome outcome = take_line(peer, line);
        if (outcome != SB_OK)
            return outcome;
    }
    return explain_end(peer);
}

static sb_outcome ask(sb_peer_process *peer, const char *command) {
    /* If this fails the peer has ended, and the reading says how. */
    send(fileno(peer->channel), command, strlen(command), MSG_NOSIGNAL);
    return await_answer(peer);
}

sb_outcome sb_peer_start(sb_peer_process **peer, sb_trial *trial, const sb_peer_program *program,
                         const char *const *extra_keys) {
    sb_peer_process *self = calloc(1, sizeof *self);
    if (!self)
        return sb_trial_note(trial, SB_FAILED, "out of memory");
    self->program = program;
    self->trial = trial;
    int error = launch(self, extra_keys);
    sb_outcome outcome;
    if (error == ENOENT)
        outcome =
            sb_trial_note(trial, SB_SKIPPED, "the %s peer is not built: run `%s`, which needs %s",
                          program->name, sb_peers_command(), program->needs);
    else if (error)
        outcome = sb_trial_note(trial, SB_FAILED, "cannot start the %s peer: %s", program->name,
                                strerror(error));
    else
        outcome = await_answer(self);
    if (outcome == SB_OK)
        *peer = self;
    else
        sb_peer_stop(self);
    return outcome;
}

sb_outcome sb_peer_begin(sb_peer_process *peer) {
    return ask(peer, "begin\n");
}

sb_outcome sb_peer_run(sb_peer_process *peer, uint64_t iterations) {
    char command[32];
    snprintf(command, sizeof command, "run %" PRIu64 "\n", iterations);
    return ask(peer, command);
}

sb_outcome sb_peer_end(sb_peer_process *peer) {
    return ask(peer, "end\n");
}

sb_outcome sb_peer_report(sb_peer_process *peer) {
    return ask(peer, "report\n");
}

void sb_peer_stop(sb_peer_process *peer) {
    if (peer->trial->peer) {
        kill(peer->trial->peer, SIGKILL);
        waitpid(peer->trial->peer, NULL, 0);
        peer->trial->peer = 0;
    }
    if (peer->channel)
        fclose(peer->channel);
    free(peer);
}
