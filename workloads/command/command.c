/*
 * The user's own program. A trial runs it once, from start to end. With a `load` command it is a
 * server instead: it is started and awaited in set-up, and the window is one run of the load.
 *
 * The usage and the counters are the program's. The timed command, which is the program or its
 * load, gives the wall time and the output.
 */
#include "workloads/command/job.h"
#include "workloads/command/keys.h"
#include "workloads/command/printed.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READY_POLL_MS = 10, PORT_RELEASE_POLLS = 100, READY_SECONDS = 60, ERROR_END_SIZE = 180 };

/* A job, and the files that hold what it prints. */
typedef struct {
    const char *key;
    sb_job job;
    FILE *output, *errors; /* the first is NULL if nothing reads it */
} command;

typedef struct {
    command program, load;
    command *timed;
    bool interposed;
    sb_tally_file tally;
    sb_usage at_start, usage;
} state;

static const struct {
    const char *key, *metric;
} latencies[] = {{"p50_pattern", "p50_ns"}, {"p99_pattern", "p99_ns"}, {"p999_pattern", "p999_ns"}};
enum { LATENCIES = sizeof latencies / sizeof *latencies };

static bool must_agree(const sb_trial *trial) {
    return sb_trial_is(trial, "output", "same");
}

static bool reads_output(const sb_trial *trial) {
    bool reads = must_agree(trial) || sb_command_has(trial, "ops_pattern") ||
                 sb_command_has(trial, "rate_pattern");
    for (size_t i = 0; i < LATENCIES; i++)
        reads |= sb_command_has(trial, latencies[i].key);
    return reads;
}

static sb_outcome create(sb_trial *trial, command *self, const char *key, sb_job_spec spec) {
    const state *all = trial->state;
    bool keeps_output = self == all->timed && reads_output(trial);
    *self = (command){.key = key, .errors = tmpfile()};
    if (self->errors && keeps_output)
        self->output = tmpfile();
    if (!self->errors || (keeps_output && !self->output))
        return sb_trial_note(trial, SB_FAILED, "cannot make a temporary file: %s", strerror(errno));
    spec.words = sb_command_words(trial, key)->items;
    spec.errors = fileno(self->errors);
    spec.output = self->output ? fileno(self->output) : -1;
    spec.is_shown = sb_trial_is(trial, "output", "show");
    int error = sb_job_create(&self->job, &spec);
    return error ? sb_trial_note(trial, SB_FAILED, "cannot fork: %s", strerror(-error)) : SB_OK;
}

static void destroy(command *self) {
    sb_job_destroy(&self->job);
    if (self->output)
        fclose(self->output);
    if (self->errors)
        fclose(self->errors);
    self->output = self->errors = NULL;
}

static bool succeeded(const command *self) {
    const sb_job_report *report = &self->job.report;
    return !report->start_error && !report->output_error && !report->has_survivors &&
           report->status == 0;
}

/* Says how a job ended. `when` is empty, or starts with a space. */
static sb_outcome fail(sb_trial *trial, const command *self, const char *when) {
    const sb_job_report *report = &self->job.report;
    if (report->start_error)
        return sb_trial_note(trial, SB_FAILED, "cannot start the %s command '%s': %s", self->key,
                             sb_command_words(trial, self->key)->items[0],
                             strerror(report->start_error));
    if (report->has_survivors)
        return sb_trial_note(trial, SB_FAILED, "%s left a process running that cannot be killed",
                             self->key);
    if (report->output_error == EFBIG)
        return sb_trial_note(trial, SB_FAILED, "%s printed more than %d GiB", self->key,
                             SB_JOB_MOST_OUTPUT_GIB);
    if (report->output_error)
        return sb_trial_note(trial, SB_FAILED, "cannot keep the output of %s: %s", self->key,
                             strerror(report->output_error));
    char end[ERROR_END_SIZE];
    sb_printed_end(fileno(self->errors), trial, end, sizeof end);
    const char *colon = *end ? ": " : "";
    if (!WIFSIGNALED(report->status))
        return sb_trial_note(trial, SB_FAILED, "%s exited with status %d%s%s%s", self->key,
                             WEXITSTATUS(report->status), when, colon, end);
    const char *name = sigabbrev_np(WTERMSIG(report->status));
    return sb_trial_note(trial, SB_FAILED, "%s died of SIG%s%s%s%s", self->key, name ? name : "RT",
                         when, colon, end);
}

/* The commands around the program may use all the CPUs of the study, the same in every arm. */
static sb_job_spec helper_spec(void) {
    return (sb_job_spec){.input = -1, .cpus_of = getppid()};
}

static sb_outcome run_helper(sb_trial *trial, command *self, const char *key) {
    sb_outcome outcome = create(trial, self, key, helper_spec());
    if (outcome == SB_OK) {
        sb_job_start(&self->job);
        sb_job_wait(&self->job);
    }
    return outcome;
}

static sb_outcome prepare(sb_trial *trial) {
    command helper;
    sb_outcome outcome = run_helper(trial, &helper, "prepare");
    if (outcome == SB_OK && !succeeded(&helper))
        outcome = fail(trial, &helper, "");
    destroy(&helper);
    return outcome;
}

/* The kernel's table is read, because a connection would be work for the server. A line has the
 * local address and port, the remote ones, and the state, all in hexadecimal. */
static bool listens(const char *table, int64_t port) {
    FILE *file = fopen(table, "re");
    if (!file)
        return false;
    char line[256], local[8], status[8];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = sscanf(line, "%*s %*[^:]:%7s %*s %7s", local, status) == 2 &&
                strtol(local, NULL, 16) == port && strtol(status, NULL, 16) == TCP_LISTEN;
    fclose(file);
    return found;
}

static bool port_is_taken(const sb_trial *trial) {
    int64_t port = sb_trial_integer(trial, "port");
    return port && (listens("/proc/net/tcp", port) || listens("/proc/net/tcp6", port));
}

/* The server of a trial that timed out may take a moment to die. */
static sb_outcome await_free_port(sb_trial *trial) {
    for (int polls = 0; port_is_taken(trial); poll(NULL, 0, READY_POLL_MS))
        if (++polls > PORT_RELEASE_POLLS)
            return sb_trial_note(trial, SB_FAILED, "another program listens on port %d already",
                                 (int)sb_trial_integer(trial, "port"));
    return SB_OK;
}

static sb_outcome ask_if_ready(sb_trial *trial, bool *is_ready) {
    *is_ready = !sb_trial_integer(trial, "port") || port_is_taken(trial);
    if (!*is_ready || !sb_command_has(trial, "ready"))
        return SB_OK;
    command helper;
    sb_outcome outcome = run_helper(trial, &helper, "ready");
    if (outcome == SB_OK && helper.job.report.start_error)
        outcome = fail(trial, &helper, "");
    *is_ready = succeeded(&helper);
    destroy(&helper);
    return outcome;
}

static sb_outcome start_server(sb_trial *trial, command *server) {
    sb_outcome outcome = await_free_port(trial);
    if (outcome == SB_OK)
        sb_job_start(&server->job);
    int64_t limit = sb_now() + READY_SECONDS * INT64_C(1000000000);
    for (bool is_ready = false; outcome == SB_OK && !is_ready;) {
        poll(NULL, 0, READY_POLL_MS);
        sb_job_inspect(&server->job);
        if (server->job.report.ended)
            return fail(trial, server, " before it was ready");
        if (sb_now() > limit)
            return sb_trial_note(trial, SB_FAILED, "program was not ready in %d s", READY_SECONDS);
        outcome = ask_if_ready(trial, &is_ready);
    }
    return outcome;
}

/* The interposer is added to what `env` preloads, so it must look its variables up among those. */
static bool find_interposer(const sb_trial *trial, const sb_interposer_choice *choice,
                            sb_interposer_variables *variables) {
    const sb_words *added = sb_command_words(trial, "env");
    char **own = environ;
    size_t count = 0;
    while (own[count])
        count++;
    char **merged = (char **)calloc(added->count + count + 1, sizeof *merged);
    if (!merged)
        return false;
    for (size_t i = 0; i < added->count + count; i++) /* getenv takes the first of a name */
        merged[i] = i < added->count ? added->items[added->count - 1 - i] : own[i - added->count];
    environ = merged;
    bool found = sb_interposer_environment(choice, variables);
    environ = own;
    free((void *)merged);
    return found;
}

static sb_outcome interpose(sb_trial *trial, sb_interposer_variables *variables) {
    state *self = trial->state;
    int error = sb_tally_open(&self->tally, sizeof(sb_tally));
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot make a tally: %s", strerror(-error));
    self->interposed = true;
    sb_interposer_choice choice = sb_command_interposer(trial);
    choice.tally = &self->tally;
    if (!find_interposer(trial, &choice, variables))
        return sb_trial_note(trial, SB_FAILED, "the interposer or its plug-in is gone");
    return SB_OK;
}

static sb_outcome create_program(sb_trial *trial) {
    state *self = trial->state;
    sb_interposer_variables variables = {0};
    sb_job_spec spec = {.input = -1, .is_server = self->timed == &self->load};
    const char *input = sb_trial_text(trial, "input");
    if (*input && (spec.input = open(input, O_RDONLY | O_CLOEXEC)) < 0)
        return sb_trial_note(trial, SB_FAILED, "cannot read the input: %s", strerror(errno));
    sb_outcome outcome =
        sb_trial_is(trial, "lock", "native") ? SB_OK : interpose(trial, &variables);
    spec.variables[0] = sb_command_words(trial, "env")->items;
    spec.variables[1] = variables.variables;
    if (outcome == SB_OK)
        outcome = create(trial, &self->program, "program", spec);
    sb_interposer_variables_free(&variables);
    if (spec.input >= 0)
        close(spec.input);
    return outcome;
}

static void teardown(sb_trial *trial) {
    state *self = trial->state;
    destroy(&self->load);
    destroy(&self->program);
    if (self->interposed)
        sb_tally_close(&self->tally);
}

/* The load's keeper is forked before the counters are opened, so they do not follow it. */
static sb_outcome fork_bystanders(sb_trial *trial) {
    static state self;
    bool is_server = sb_command_has(trial, "load");
    self = (state){.timed = is_server ? &self.load : &self.program};
    trial->state = &self;
    return is_server ? create(trial, &self.load, "load", helper_spec()) : SB_OK;
}

static sb_outcome setup(sb_trial *trial) {
    state *self = trial->state;
    trial->place_thread(trial, SB_WHOLE_PLACEMENT);
    sb_outcome outcome = sb_command_has(trial, "prepare") ? prepare(trial) : SB_OK;
    if (outcome == SB_OK)
        outcome = create_program(trial);
    if (outcome == SB_OK && self->timed == &self->load)
        outcome = start_server(trial, &self->program);
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static void begin(sb_trial *trial) {
    state *self = trial->state;
    if (self->timed == &self->load) {
        sb_job_inspect(&self->program.job);
        self->at_start = self->program.job.report.usage;
    }
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    sb_job *job = &((state *)trial->state)->timed->job;
    sb_job_start(job);
    sb_job_wait(job);
    trial->peer_wall_ns = job->report.wall_ns;
    return SB_OK;
}

static int64_t growth(int64_t before, int64_t after) {
    return after > before ? after - before : 0;
}

/* The switches of a thread that has ended are known only once its process is reaped, so those of a
 * server are read after it has stopped. */
static sb_outcome stop_server(sb_trial *trial) {
    state *self = trial->state;
    sb_job *server = &self->program.job;
    sb_job_inspect(server);
    if (server->report.ended && !succeeded(&self->program))
        return fail(trial, &self->program, " under load");
    int64_t cpu_ns = growth(self->at_start.cpu_ns, server->report.usage.cpu_ns);
    sb_job_stop(server);
    if (server->report.has_survivors)
        return fail(trial, &self->program, "");
    const sb_usage *last = &server->report.usage;
    self->usage =
        (sb_usage){cpu_ns, growth(self->at_start.voluntary, last->voluntary),
                   growth(self->at_start.involuntary, last->involuntary), last->max_rss_kb};
    return SB_OK;
}

/* A number may be on either stream. It stays NAN if there is no such pattern. */
static sb_outcome find(sb_trial *trial, const char *key, sb_number_kind kind, double *number) {
    const command *timed = ((const state *)trial->state)->timed;
    sb_number_query query = {kind, sb_trial_text(trial, key), 0};
    if (!sb_trial_is(trial, "latency_unit", "auto"))
        query.unit_ns = pow(1000, (double)sb_trial_integer(trial, "latency_unit"));
    *number = NAN;
    if (!*query.pattern)
        return SB_OK;
    const char *fault = sb_printed_number(fileno(timed->output), &query, number);
    if (!fault && isnan(*number))
        fault = sb_printed_number(fileno(timed->errors), &query, number);
    if (!fault && isnan(*number))
        fault = "finds no number in the last MiB of the output (see output=show)";
    return fault ? sb_trial_note(trial, SB_WRONG, "%s %s", key, fault) : SB_OK;
}

static sb_outcome read_metrics(sb_trial *trial) {
    double count, rate, latency;
    if (find(trial, "ops_pattern", SB_NUMBER_COUNT, &count) != SB_OK ||
        find(trial, "rate_pattern", SB_NUMBER_RATE, &rate) != SB_OK)
        return SB_WRONG;
    double ops = !isnan(rate) ? rate * (double)trial->peer_wall_ns / 1e9 : isnan(count) ? 1 : count;
    /* At a rate under one a day, the scaled times could overflow. */
    if (ops <= 0 || ops > 0x1p53 || rate < 1.0 / 86400)
        return sb_trial_note(trial, SB_WRONG, "the output tells of %g operations", ops);
    trial->ops = (uint64_t)fmax(round(ops), 1);
    trial->totals_scale = (double)trial->ops / ops;
    for (size_t i = 0; i < LATENCIES; i++) {
        if (find(trial, latencies[i].key, SB_NUMBER_LATENCY, &latency) != SB_OK)
            return SB_WRONG;
        sb_trial_report(trial, latencies[i].metric, latency);
    }
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    state *self = trial->state;
    self->usage = self->program.job.report.usage;
    trial->usage = &self->usage;
    if (self->timed == &self->load && stop_server(trial) != SB_OK)
        return SB_FAILED;
    if (!succeeded(self->timed))
        return fail(trial, self->timed, "");
    const char *missed = self->interposed ? sb_interposer_missed(&self->tally) : NULL;
    if (missed)
        return sb_trial_note(trial, SB_SKIPPED, "%s", missed);
    if (self->interposed && self->tally.counts->left_to_glibc)
        sb_trial_note(trial, SB_OK,
                      "process-shared, robust and priority mutexes stayed with glibc");
    if (self->timed->job.report.left_processes)
        sb_trial_note(trial, SB_OK, "%s left processes behind, which were killed",
                      self->timed->key);
    if (sb_printed_contains(fileno(self->program.errors), "OPENMP DISPLAY ENVIRONMENT BEGIN"))
        sb_trial_note(trial, SB_OK, SB_OPENMP_NOTE);
    if (must_agree(trial))
        trial->result = sb_printed_digest(fileno(self->timed->output));
    return read_metrics(trial);
}

const sb_workload sb_workload_command = {
    .name = "command",
    .summary = "your own program, or your server under your load command",
    .op = "run or request",
    .params = sb_command_params,
    .metrics = (const char *const[]){"p50_ns", "p99_ns", "p999_ns", NULL},
    .once = true,
    .counts_from_exec = true,
    .least_timeout_ns = 600 * INT64_C(1000000000),
    .check = sb_command_check,
    .ignores = sb_command_ignores,
    .must_agree = must_agree,
    .print_commands = sb_command_print,
    .fork_bystanders = fork_bystanders,
    .setup = setup,
    .begin = begin,
    .run = run,
    .verify = verify,
    .teardown = teardown,
};
